//! Rewrites a Python regular expression in the syntax of Rust's regex crates.

use std::fmt::Write;
use std::str::Chars;

pub struct Translation {
    pub regex: String,
    /// The longest text that every match contains; may be empty.
    pub required: String,
    /// Whether the pattern matches `required` and nothing else.
    pub is_literal: bool,
}

pub fn translate(python: &str) -> Result<Translation, String> {
    let mut translator = Translator {
        rest: python.chars(),
        regex: String::new(),
        depth: 0,
        run: String::new(),
        longest_run: String::new(),
        is_literal: true,
        runs_are_required: true,
    };
    while let Some(c) = translator.rest.next() {
        translator.element(c)?;
    }
    if translator.depth > 0 {
        return Err("missing ), unterminated subpattern".into());
    }
    let is_literal = translator.is_literal;
    translator.end_run();
    let required = if translator.runs_are_required { translator.longest_run } else { "".into() };
    Ok(Translation {
        regex: translator.regex,
        is_literal: is_literal && !required.is_empty(),
        required,
    })
}

struct Translator<'a> {
    rest: Chars<'a>,
    regex: String,
    depth: usize,
    /// The literal characters just seen outside any group.
    run: String,
    longest_run: String,
    is_literal: bool,
    /// False after a top-level `|`, or a flag that changes what literals match.
    runs_are_required: bool,
}

enum Escape {
    Literal(char),
    Syntax(String),
}

impl Translator<'_> {
    fn element(&mut self, c: char) -> Result<(), String> {
        match c {
            '\\' => match self.escape(false)? {
                Escape::Literal(c) => self.literal(c, true),
                Escape::Syntax(text) => self.syntax(&text),
            },
            '[' => self.class()?,
            '(' => self.open_group()?,
            ')' => {
                self.depth = self.depth.checked_sub(1).ok_or("unbalanced parenthesis")?;
                self.syntax(")");
            }
            '|' => {
                self.runs_are_required &= self.depth > 0;
                self.syntax("|");
            }
            '*' | '+' | '?' => self.quantifier(&c.to_string())?,
            '{' => match self.counted_repetition() {
                Some(bounds) => self.quantifier(&bounds)?,
                None => self.literal(c, true),
            },
            '.' | '^' | '$' => self.syntax(&c.to_string()),
            _ => self.literal(c, c == '}' || c == ']'),
        }
        Ok(())
    }

    fn literal(&mut self, c: char, needs_escape: bool) {
        if self.depth == 0 {
            self.run.push(c);
        }
        if needs_escape { push_escaped(&mut self.regex, c) } else { self.regex.push(c) }
    }

    fn syntax(&mut self, text: &str) {
        self.end_run();
        self.regex.push_str(text);
    }

    fn quantifier(&mut self, text: &str) -> Result<(), String> {
        if self.regex.is_empty() {
            return Err("nothing to repeat".into());
        }
        self.run.pop();
        self.syntax(text);
        Ok(())
    }

    fn end_run(&mut self) {
        self.is_literal = false;
        if self.run.len() > self.longest_run.len() {
            std::mem::swap(&mut self.run, &mut self.longest_run);
        }
        self.run.clear();
    }

    /// Reads `m,n}` after a brace. Any other brace is a literal in Python, as in `%{cxx}`.
    fn counted_repetition(&mut self) -> Option<String> {
        let (bounds, rest) = self.rest.as_str().split_once('}')?;
        let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
        if bounds.is_empty() || !least.bytes().chain(most.bytes()).all(|b| b.is_ascii_digit()) {
            return None;
        }
        self.rest = rest.chars();
        Some(format!("{{{}{bounds}}}", if least.is_empty() { "0" } else { "" }))
    }

    fn open_group(&mut self) -> Result<(), String> {
        let Some(extension) = self.rest.as_str().strip_prefix('?') else {
            self.depth += 1;
            self.syntax("(");
            return Ok(());
        };
        if extension.starts_with('#') {
            self.rest = extension.split_once(')').ok_or("unterminated comment")?.1.chars();
            return Ok(());
        }
        let rest = extension.trim_start_matches(|c| "aiLmsux-".contains(c));
        let flags = extension[..extension.len() - rest.len()].replace(['a', 'L', 'u'], "");
        self.runs_are_required &= !flags.contains(['i', 'x']);
        if let Some(after) = rest.strip_prefix(')').filter(|_| flags.is_empty()) {
            self.rest = after.chars();
        } else {
            self.rest = rest.chars();
            self.depth += 1;
            self.syntax(&format!("(?{flags}"));
        }
        Ok(())
    }

    /// Rust's classes nest and have set operators; in Python's those characters are literal.
    fn class(&mut self) -> Result<(), String> {
        let mut class = String::from("[");
        if let Some(rest) = self.rest.as_str().strip_prefix('^') {
            self.rest = rest.chars();
            class.push('^');
        }
        let (mut is_first, mut can_start_range, mut ends_range) = (true, false, false);
        loop {
            let item = match self.rest.next().ok_or("unterminated character set")? {
                ']' if !is_first => break,
                '-' if can_start_range && !self.rest.as_str().starts_with(']') => {
                    class.push('-');
                    (can_start_range, ends_range) = (false, true);
                    continue;
                }
                '\\' => self.escape(true)?,
                c => Escape::Literal(c),
            };
            can_start_range = matches!(item, Escape::Literal(_)) && !ends_range;
            (is_first, ends_range) = (false, false);
            match item {
                Escape::Literal(c) => push_escaped(&mut class, c),
                Escape::Syntax(text) => class.push_str(&text),
            }
        }
        class.push(']');
        self.syntax(&class);
        Ok(())
    }

    fn escape(&mut self, in_class: bool) -> Result<Escape, String> {
        let from_letter = self.rest.clone();
        let letter = self.rest.next().ok_or("bad escape (end of pattern)")?;
        let starts_octal = letter == '0'
            || (in_class && letter.is_digit(8))
            || from_letter.clone().take(3).filter(|c| c.is_digit(8)).count() == 3;
        let literal = match letter {
            _ if starts_octal => {
                self.rest = from_letter;
                self.code_point(8, 1, 3)
            }
            'b' if in_class => Some('\x08'),
            'Z' | 'z' if !in_class => return Ok(Escape::Syntax(r"\z".into())),
            'A' | 'b' | 'B' | 'd' | 'D' | 's' | 'S' | 'w' | 'W' | '1'..='9' => {
                return Ok(Escape::Syntax(format!("\\{letter}")));
            }
            'x' => self.code_point(16, 2, 2),
            'u' => self.code_point(16, 4, 4),
            'U' => self.code_point(16, 8, 8),
            _ if letter.is_ascii_alphabetic() => control_character(letter),
            _ => Some(letter),
        };
        literal.map(Escape::Literal).ok_or_else(|| format!("bad escape \\{letter}"))
    }

    fn code_point(&mut self, radix: u32, least: usize, most: usize) -> Option<char> {
        let rest = self.rest.as_str();
        let count = rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        self.rest = rest[count..].chars();
        let code = u32::from_str_radix(&rest[..count], radix).ok().filter(|_| count >= least)?;
        char::from_u32(code)
    }
}

/// What `\n` and its like stand for.
pub fn control_character(letter: char) -> Option<char> {
    let position = "afnrtv".find(letter)?;
    Some(char::from(b"\x07\x0c\n\r\t\x0b"[position]))
}

fn push_escaped(regex: &mut String, c: char) {
    if c.is_alphanumeric() {
        regex.push(c);
    } else {
        let _ = write!(regex, "\\x{{{:x}}}", u32::from(c));
    }
}
