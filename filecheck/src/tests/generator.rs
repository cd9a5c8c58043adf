//! Random check files, flags and inputs. A check file is written together with an input meant to
//! pass it, and then either may be damaged.

use std::collections::BTreeMap;

use bstr::BString;
use fastrand::Rng;

use super::Case;
use super::regexes::{Sampled, pick, regex};

const WORDS: &[&str] = &[
    "a",
    "b",
    "ab",
    "abc",
    "ba",
    "Bc",
    "add",
    "mov",
    "r1",
    "r12",
    "%x",
    "=",
    ", ",
    " ",
    " ",
    "  ",
    "\t",
    "(",
    ")",
    "[",
    "{ ",
    "*",
    "|",
    "\\",
    "\"",
    "$",
    "0",
    "17",
    "é",
    "call void @f",
];
const NAMES: &[&str] = &["A", "B", "REG", "$G", "_t1"];
const NUMERIC_NAMES: &[(&str, &str)] =
    &[("N", ""), ("M", "%u,"), ("$K", "%d,"), ("H", "%x,"), ("U", "%#.4X,"), ("P", "%.3d, ")];
const SWITCHES: &[&str] = &[
    "allow-deprecated-dag-overlap",
    "allow-empty",
    "allow-unused-prefixes",
    "color",
    "enable-var-scope",
    "ignore-case",
    "match-full-lines",
    "strict-whitespace",
    "v",
    "vv",
];
const ODD_FLAGS: &[&str] = &[
    "-vvv",
    "-v=0",
    "-vDA=b",
    "--color=false",
    "--color=2",
    "--ignore-case=",
    "--check-prefix=COM",
    "--check-prefixes=CHECK,,X",
    "--check-prefix=a.b",
    "--check-prefix",
    "--comment-prefixes=NOTE,CHECK-X",
    "--dump-input=sometimes",
    "--dump-input-context=0x2",
    "--dump-input-context=-1",
    "--dump-inpt=never",
    "--input-file=-",
    "--input-file=missing",
    "--implicit-check-not=",
    "-D",
    "-DA",
    "-D=1",
    "-D1A=2",
    "-DA+1=2",
    "-D@A=1",
    "-DN=1",
    "-D#A=1",
    "-D#N=M",
    "-D#%x,H=div(1,0)",
    "-D#%q,N=1",
    "-D#N 1=2",
    "--",
    "second.txt",
    "--help=1",
    "--strict-whitespaces",
];
/// What damages a check file.
const SYNTAX: &[&str] = &[
    "{{",
    "}}",
    "[[",
    "]]",
    "[[#",
    "[",
    "]",
    "(",
    ")",
    "{",
    "}",
    "{1}",
    "{2,1}",
    "{300}",
    ",",
    ":",
    "=",
    "==",
    "%",
    "#",
    ".",
    "+",
    "-",
    "*",
    "?",
    "|",
    "^",
    "$",
    "@",
    "\\",
    "\\2",
    " ",
    "\n",
    "\r",
    "\r\n",
    "\0",
    "_",
    "0",
    "0x",
    "09",
    "0b1",
    "x",
    "N",
    "A",
    "@LINE",
    "max(",
    "[:",
    ":]",
    "[.",
    "[=a=]",
    "[z-a]",
    "-NOT",
    "-DAG",
    "-COUNT-",
    "{LITERAL}",
    "{ LITERAL, LITERAL }",
    "CHECK",
    "CHECK:",
    "COM:",
    "RUN: ",
    "é",
];
const NOISE: &[&str] =
    &["a", "b", "c", "1", " ", "\t", "\n", "\n", "\r", "\r\n", "\0", "X", "-", "0x", "é"];

pub fn generate(seed: u64) -> Case {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        case: Case::default(),
        prefixes: vec!["CHECK"],
        covers_lines: false,
        strings: BTreeMap::new(),
        numbers: BTreeMap::new(),
        line: 0,
    };
    generator.flags();
    if generator.one_in(4) {
        generator.dissection();
    } else {
        for index in 0..generator.rng.usize(1..8) {
            generator.directive(index == 0);
        }
        generator.case.input.push(b'\n');
    }
    generator.damage();
    generator.case
}

struct Generator {
    rng: Rng,
    case: Case,
    prefixes: Vec<&'static str>,
    covers_lines: bool,
    /// The values that variables are meant to have.
    strings: BTreeMap<&'static str, String>,
    numbers: BTreeMap<&'static str, i128>,
    line: i128,
}

impl Generator {
    fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        pick(&mut self.rng, items)
    }

    fn flag(&mut self, name: &str, value: Option<&str>) {
        let flag = format!("{}{name}", self.pick(&["-", "--"]));
        match value {
            None => self.case.flags.push(flag),
            Some(value) if self.rng.bool() => self.case.flags.push(format!("{flag}={value}")),
            Some(value) => self.case.flags.extend([flag, value.to_owned()]),
        }
    }

    fn flags(&mut self) {
        for switch in SWITCHES {
            if self.one_in(7) {
                self.flag(switch, None);
                self.covers_lines |= *switch == "match-full-lines";
            }
        }
        for (name, values) in [
            ("dump-input", &["never", "never", "fail", "always", "always"][..]),
            ("dump-input-filter", &["error", "annotation", "annotation-full", "all"]),
            ("dump-input-context", &["0", "0", "1", "2", "100"]),
        ] {
            while self.one_in(3) {
                let value = self.pick(values);
                self.flag(name, Some(value));
            }
        }
        while self.one_in(8) {
            let pattern =
                self.pick(&["zz", "mov", "{{c+1|zz}}", "[[A]]z", "z[[#@LINE]]", " r{{[0-9]}} "]);
            self.flag("implicit-check-not", Some(pattern));
        }
        if self.one_in(8) {
            self.prefixes = vec!["CHECK", self.pick(&["X", "CHECK-X", "CHECK2", "CH"])];
            self.flag("check-prefixes", Some(&self.prefixes.join(",")));
        }
        if self.one_in(6) {
            let (name, value) = (self.pick(NAMES), self.pick(WORDS));
            self.case.flags.push(format!("-D{name}={value}"));
            self.strings.insert(name, value.to_owned());
        }
        if self.one_in(6) {
            let ((name, format), value) = (self.pick(NUMERIC_NAMES), self.expression(2));
            self.case.flags.push(format!("-D#{format}{name}={}", value.0));
            self.numbers.insert(name, value.1);
        }
        if self.one_in(30) {
            let flag = self.pick(ODD_FLAGS);
            self.case.flags.push(flag.to_owned());
        }
        if self.one_in(30) {
            let options =
                self.pick(&["", "-vv  --color", "'-DA=x y' -dump-input \"al\"ways", "-DB=\\\\\\ "]);
            self.case.filecheck_opts = Some(options.to_owned());
        }
    }

    /// One line of captures, on text that it can match in many ways, with the captures printed.
    fn dissection(&mut self) {
        let mut whole = Sampled::default();
        let depth = self.rng.usize(..3);
        for name in &NAMES[..self.rng.usize(1..5)] {
            let Sampled { pattern, sample } = regex(&mut self.rng, depth);
            self.strings.insert(name, sample.clone());
            let block = if self.one_in(4) {
                format!("{{{{{pattern}}}}}")
            } else {
                format!("[[{name}:{pattern}]]")
            };
            whole.push(Sampled::new(block, sample));
            if self.one_in(10) {
                whole.push(Sampled::new("[[A]]", &self.strings["A"]));
            }
        }
        self.case.flags.extend(["-v", "--dump-input=always"].map(String::from));
        let suffix = self.pick(&["", "", "-COUNT-2"]);
        self.write(suffix, &whole.pattern);
        for _ in 0..self.rng.usize(1..4) {
            let mut text = BString::from(&*whole.sample);
            while self.rng.bool() {
                self.mutate(&mut text, &NOISE[..7]);
            }
            self.case.input.extend(text.iter());
        }
    }

    fn write(&mut self, suffix: &str, pattern: &str) {
        let lead = self.pick(&["", "", "// ", "; ", "\t#"]);
        let prefix = pick(&mut self.rng, &self.prefixes);
        let gap = if self.covers_lines { "" } else { self.pick(&[" ", " ", "", " \t"]) };
        self.case.check.extend(format!("{lead}{prefix}{suffix}:{gap}{pattern}\n").bytes());
        self.line += 1;
    }

    fn emit(&mut self, separator: &str, sample: &str) {
        self.case.input.extend(separator.bytes().chain(sample.bytes()));
    }

    fn directive(&mut self, is_first: bool) {
        let kind = self.rng.u8(if is_first { 6 } else { 0 }..20);
        if kind >= 6 {
            while self.one_in(3) {
                let filler = self.words();
                self.emit("\n", &filler);
            }
        }
        let Sampled { pattern, sample } =
            if (5..9).contains(&kind) { self.fixed() } else { self.pattern() };
        match kind {
            0..4 => self.write("-NEXT", &pattern),
            4 => {
                self.write("-SAME", &pattern);
                return self.emit(" ", &sample);
            }
            5 => {
                self.write("-EMPTY", "");
                return self.emit("\n", "");
            }
            6 | 7 => self.write("-LABEL", &pattern),
            8 => self.write("{LITERAL}", &pattern),
            9 | 10 => return self.write("-NOT", &pattern),
            11 => {
                let count = self.rng.usize(1..4);
                self.write(&format!("-COUNT-{count}"), &pattern);
                (1..count).for_each(|_| self.emit("\n", &sample));
            }
            12..15 => return self.dag_group(Sampled { pattern, sample }),
            15 => {
                let line =
                    self.pick(&["COM: CHECK: z", "RUN: x", "CHECK-ELSE: z", "", "XCHECK: z"]);
                self.case.check.extend(line.bytes().chain(*b"\n"));
                self.line += 1;
                return;
            }
            _ => self.write("", &pattern),
        }
        self.emit("\n", &sample);
    }

    fn dag_group(&mut self, mut next: Sampled) {
        let mut samples = Vec::new();
        for _ in 0..self.rng.usize(1..6) {
            self.write("-DAG", &next.pattern);
            samples.push(next.sample.clone());
            if !self.one_in(3) {
                next = self.pattern();
            }
        }
        self.rng.shuffle(&mut samples);
        samples.iter().for_each(|sample| self.emit("\n", sample));
    }

    fn words(&mut self) -> String {
        (0..self.rng.usize(1..4)).map(|_| self.pick(WORDS)).collect()
    }

    fn fixed(&mut self) -> Sampled {
        let text = format!("{}{}", self.pick(&["f", "g", "a", "<"]), self.words());
        Sampled::new(&*text, &*text)
    }

    fn pattern(&mut self) -> Sampled {
        let mut whole = Sampled::default();
        for _ in 0..self.rng.usize(1..5) {
            let piece = match self.rng.u8(..12) {
                0 | 1 => {
                    let depth = self.rng.usize(..2);
                    let Sampled { pattern, sample } = regex(&mut self.rng, depth);
                    Sampled::new(format!("{{{{{pattern}}}}}"), sample)
                }
                2 | 3 => {
                    let (name, depth) = (self.pick(NAMES), self.rng.usize(..2));
                    let Sampled { pattern, sample } = regex(&mut self.rng, depth);
                    self.strings.insert(name, sample.clone());
                    Sampled::new(format!("<[[{name}:{pattern}]]>"), format!("<{sample}>"))
                }
                4 | 5 => {
                    let name = self.pick(NAMES);
                    match self
                        .strings
                        .get(name)
                        .cloned()
                        .or_else(|| self.one_in(30).then(String::new))
                    {
                        Some(value) => Sampled::new(format!("[[{name}]]"), value),
                        None => self.fixed(),
                    }
                }
                6 | 7 => self.number(),
                _ => self.fixed(),
            };
            whole.push(piece);
        }
        whole
    }

    fn number(&mut self) -> Sampled {
        let (name, format) = self.pick(NUMERIC_NAMES);
        let (expression, mut value) = self.expression(2);
        let block = match self.rng.u8(..8) {
            0 => {
                let offset = self.rng.i128(-1..3);
                return Sampled::new(
                    format!("[[@LINE{offset:+}]]"),
                    (self.line + 1 + offset).to_string(),
                );
            }
            1 => return Sampled::new(format!("[[#{expression}]]"), value.to_string()),
            2 => format!("{format}{name}: == {expression}"),
            3 | 4 => format!("{format}{expression}"),
            other => {
                value = value.saturating_abs();
                if other == 5 { format.to_owned() } else { format!("{format}{name}:") }
            }
        };
        if block.contains(':') {
            self.numbers.insert(name, value);
        }
        let sample = match name {
            "H" => format!("{value:x}"),
            "U" => format!("0x{value:04X}"),
            "P" => format!("{value:00$}", 3 + usize::from(value < 0)),
            _ => value.to_string(),
        };
        Sampled::new(format!("=[[#{block}]];"), format!("={sample};"))
    }

    /// Past 128 bits the value is wrong, and the message of the failure shows the right one.
    fn expression(&mut self, depth: usize) -> (String, i128) {
        if depth == 0 || self.rng.bool() {
            let (name, _) = self.pick(NUMERIC_NAMES);
            if let Some(value) =
                self.numbers.get(name).copied().or_else(|| self.one_in(60).then_some(0))
            {
                return (name.to_owned(), value);
            }
            let bits = self.pick(&[2, 4, 4, 4, 8, 8, 64, 100]);
            let value = self.rng.i128(0..=1 << bits);
            return match self.rng.u8(..16) {
                0 => (format!("{value:#x}"), value),
                1 => (format!("0{value:o}"), value),
                2 => (format!("-{value}"), -value),
                3 if self.line > 0 => ("@LINE".to_owned(), self.line + 1),
                _ => (value.to_string(), value),
            };
        }
        let ((left, one), (right, other)) =
            (self.expression(depth - 1), self.expression(depth - 1));
        match self.rng.u8(..9) {
            0 | 1 => (format!("{left} + {right}"), one.wrapping_add(other)),
            2 => (format!("{left}-({right})"), one.wrapping_sub(other)),
            3 => (format!("( {left}+{right} )"), one.wrapping_add(other)),
            4 => (format!("mul({left},{right})"), one.wrapping_mul(other)),
            5 => (format!("div({left}, {right})"), one.checked_div(other).unwrap_or(0)),
            6 => (format!("max ({left} , {right})"), one.max(other)),
            7 => (format!("min({left},{right})"), one.min(other)),
            _ => (format!("add({left},{right})"), one.wrapping_add(other)),
        }
    }

    fn mutate(&mut self, text: &mut BString, insertions: &[&str]) {
        let start = self.rng.usize(..=text.len());
        let end = text.len().min(start + self.pick(&[0, 0, 0, 1, 1, 2, 5]));
        let insertion = if start == end || self.rng.bool() { self.pick(insertions) } else { "" };
        text.splice(start..end, insertion.bytes());
    }

    fn damage(&mut self) {
        let mut case = std::mem::take(&mut self.case);
        while self.one_in(4) {
            self.mutate(&mut case.check, SYNTAX);
        }
        while self.one_in(4) {
            self.mutate(&mut case.input, NOISE);
        }
        for text in [&mut case.check, &mut case.input] {
            match self.rng.u8(..100) {
                0 | 1 => *text = text[..self.rng.usize(..=text.len())].into(),
                2..8 => drop(text.pop()),
                8..11 => *text = bstr::ByteSlice::replace(&text[..], "\n", "\r\n").into(),
                _ => {}
            }
        }
        self.case = case;
    }
}
