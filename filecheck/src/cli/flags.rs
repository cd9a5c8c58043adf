//! Parses FileCheck's flags, with the spellings and messages of LLVM's option library.

use bstr::ByteSlice;
use rapidfuzz::distance::levenshtein;

use super::UsageError;
use crate::cursor::Cursor;
use crate::numeric::parse_integer;
use crate::options::{Options, Verbosity};
use crate::problem::bytes;
use crate::render::{Dump, DumpFilter};

#[derive(Debug, Clone, Default)]
pub(super) struct Flags {
    pub options: Options,
    pub check_file: Vec<u8>,
    pub input_file: Option<Vec<u8>>,
    pub color: Option<bool>,
    pub dump: Option<Dump>,
    pub dump_filter: Option<DumpFilter>,
    pub dump_context: Option<usize>,
    /// Text to print instead of checking anything.
    pub about: Option<&'static str>,
    verbose: bool,
    very_verbose: bool,
}

/// A setter returns what is wrong with the value, if anything.
type Setter = fn(&mut Flags, &[u8]) -> Result<(), Vec<u8>>;

#[derive(Clone, Copy)]
enum Action {
    Switch(fn(&mut Flags, bool)),
    Value(Setter),
    /// `-D`, whose value follows with nothing between.
    Define,
    Print(&'static str),
}

const HELP: Action = Action::Print(include_str!("help.txt"));
const VERSION: &str = concat!(
    "fastlit filecheck ",
    env!("CARGO_PKG_VERSION"),
    " (compatible with FileCheck 22.1.8)\n"
);
/// For the options of every LLVM tool, which change nothing that FileCheck does.
const IGNORED_SWITCH: Action = Action::Switch(|_, _| {});
const IGNORED_VALUE: Action = Action::Value(|_, _| Ok(()));

/// Of two flags that are equally like a misspelling, the earlier is suggested.
const FLAGS: &[(&str, Action)] = &[
    ("h", HELP),
    ("v", Action::Switch(|flags, on| flags.verbose = on)),
    ("D", Action::Define),
    ("vv", Action::Switch(|flags, on| flags.very_verbose = on)),
    ("help", HELP),
    ("help-hidden", HELP),
    ("help-list", HELP),
    ("help-list-hidden", HELP),
    ("version", Action::Print(VERSION)),
    ("color", Action::Switch(|flags, on| flags.color = Some(on))),
    (
        "allow-deprecated-dag-overlap",
        Action::Switch(|flags, on| flags.options.allow_deprecated_dag_overlap = on),
    ),
    ("allow-empty", Action::Switch(|flags, on| flags.options.allow_empty = on)),
    ("allow-unused-prefixes", Action::Switch(|flags, on| flags.options.allow_unused_prefixes = on)),
    ("enable-var-scope", Action::Switch(|flags, on| flags.options.enable_var_scope = on)),
    ("ignore-case", Action::Switch(|flags, on| flags.options.ignore_case = on)),
    ("match-full-lines", Action::Switch(|flags, on| flags.options.match_full_lines = on)),
    ("strict-whitespace", Action::Switch(|flags, on| flags.options.strict_whitespace = on)),
    ("check-prefix", Action::Value(|flags, value| add(&mut flags.options.check_prefixes, [value]))),
    (
        "check-prefixes",
        Action::Value(|flags, value| add(&mut flags.options.check_prefixes, value.split_str(","))),
    ),
    (
        "comment-prefixes",
        Action::Value(|flags, value| {
            add(&mut flags.options.comment_prefixes, value.split_str(","))
        }),
    ),
    ("dump-input", Action::Value(Flags::set_dump)),
    ("dump-input-context", Action::Value(Flags::set_dump_context)),
    ("dump-input-filter", Action::Value(Flags::set_dump_filter)),
    ("implicit-check-not", Action::Value(Flags::add_implicit_check_not)),
    ("input-file", Action::Value(Flags::set_input_file)),
    ("crash-diagnostics-dir", IGNORED_VALUE),
    ("disable-symbolication", IGNORED_SWITCH),
    ("info-output-file", IGNORED_VALUE),
    ("print-all-options", IGNORED_SWITCH),
    ("print-options", IGNORED_SWITCH),
    ("rng-seed", IGNORED_VALUE),
    ("sort-timers", IGNORED_SWITCH),
    ("stats", IGNORED_SWITCH),
    ("stats-json", IGNORED_SWITCH),
    ("track-memory", IGNORED_SWITCH),
];

fn add<'v>(
    prefixes: &mut Vec<String>,
    values: impl IntoIterator<Item = &'v [u8]>,
) -> Result<(), Vec<u8>> {
    prefixes.extend(values.into_iter().map(|value| value.to_str_lossy().into_owned()));
    Ok(())
}

impl Flags {
    pub fn parse(program: &[u8], words: &[Vec<u8>]) -> Result<Self, UsageError> {
        let mut parser = Parser {
            program,
            words: words.iter(),
            flags: Self::default(),
            errors: Vec::new(),
            saw_unknown: false,
        };
        parser.all();
        let Parser { mut flags, errors, saw_unknown, .. } = parser;
        flags.options.verbosity = match (flags.very_verbose, flags.verbose) {
            (true, _) => Verbosity::Searches,
            (_, true) => Verbosity::Matches,
            _ => Verbosity::Failures,
        };
        match (saw_unknown, errors.is_empty()) {
            (true, _) => Err(UsageError::UnknownFlag(errors)),
            (_, false) => Err(UsageError::Invalid(errors)),
            _ => Ok(flags),
        }
    }

    /// Of several values for a `--dump-input*` flag, the one that prints the most holds.
    fn set_dump(&mut self, value: &[u8]) -> Result<(), Vec<u8>> {
        let dump = match value {
            b"never" => Dump::Never,
            b"fail" => Dump::Fail,
            b"always" => Dump::Always,
            b"help" => {
                self.about = Some(include_str!("dump_help.txt"));
                return Ok(());
            }
            _ => return Err(unknown_choice(value)),
        };
        self.dump = self.dump.max(Some(dump));
        Ok(())
    }

    fn set_dump_filter(&mut self, value: &[u8]) -> Result<(), Vec<u8>> {
        let filter = match value {
            b"error" => DumpFilter::Error,
            b"annotation" => DumpFilter::Annotation,
            b"annotation-full" => DumpFilter::AnnotationFull,
            b"all" => DumpFilter::All,
            _ => return Err(unknown_choice(value)),
        };
        self.dump_filter = self.dump_filter.max(Some(filter));
        Ok(())
    }

    fn set_dump_context(&mut self, value: &[u8]) -> Result<(), Vec<u8>> {
        let mut cursor = Cursor::new(value, 0..value.len());
        let lines = parse_integer(&mut cursor)
            .filter(|_| cursor.is_empty())
            .and_then(|n| u32::try_from(n).ok());
        let lines =
            lines.ok_or_else(|| bytes!["'", value, "' value invalid for uint argument!"])?;
        self.dump_context = self.dump_context.max(Some(lines as usize));
        Ok(())
    }

    fn add_implicit_check_not(&mut self, value: &[u8]) -> Result<(), Vec<u8>> {
        self.options.implicit_check_not.push(value.to_vec());
        Ok(())
    }

    fn set_input_file(&mut self, value: &[u8]) -> Result<(), Vec<u8>> {
        self.input_file = Some(value.to_vec());
        Ok(())
    }
}

fn unknown_choice(value: &[u8]) -> Vec<u8> {
    bytes!["Cannot find option named '", value, "'!"]
}

fn look_up(name: &[u8]) -> Option<(&'static str, Action)> {
    FLAGS.iter().find(|(known, _)| known.as_bytes() == name).copied()
}

fn split_value(flag: &[u8]) -> (&[u8], Option<&[u8]>) {
    flag.split_once_str("=").map_or((flag, None), |(name, value)| (name, Some(value)))
}

fn with_dashes(flag: &[u8]) -> Vec<u8> {
    bytes![if flag.len() == 1 { "-" } else { "--" }, flag]
}

struct Parser<'w> {
    program: &'w [u8],
    words: std::slice::Iter<'w, Vec<u8>>,
    flags: Flags,
    errors: Vec<u8>,
    saw_unknown: bool,
}

impl<'w> Parser<'w> {
    fn all(&mut self) {
        let mut positionals = Vec::new();
        while let Some(word) = self.words.next() {
            match &word[..] {
                b"--" => positionals.extend(&mut self.words),
                [b'-', b'-', flag @ ..] | [b'-', flag @ ..] if !flag.is_empty() => {
                    self.flag(word, flag)
                }
                _ => positionals.push(word),
            }
        }
        match positionals[..] {
            [] => {}
            [check_file] => self.flags.check_file.clone_from(check_file),
            _ => self.complain(bytes![
                "Too many positional arguments specified!\nCan specify at most 1 positional arguments: See: ",
                self.program,
                " --help",
            ]),
        }
    }

    fn flag(&mut self, word: &[u8], mut flag: &'w [u8]) {
        let (name, value) = split_value(flag);
        if let Some((name, action)) = look_up(name).filter(|_| name != b"D") {
            return self.apply(name, action, value);
        }
        // Flags of one letter may be joined, as in `-vDX=1`.
        while let Some((name, action)) = flag.get(..1).and_then(look_up) {
            flag = &flag[1..];
            match (action, flag) {
                (_, []) => return self.apply(name, action, None),
                (Action::Define, value) | (_, [b'=', value @ ..]) => {
                    return self.apply(name, action, Some(value));
                }
                _ => self.apply(name, action, None),
            }
        }
        self.unknown(word, flag);
    }

    fn apply(&mut self, name: &str, action: Action, value: Option<&'w [u8]>) {
        let value = match action {
            Action::Value(_) => value.or_else(|| self.words.next().map(Vec::as_slice)),
            _ => value,
        };
        let complaint = match (action, value) {
            (Action::Switch(set), None | Some(b"" | b"1" | b"true" | b"True" | b"TRUE")) => {
                return set(&mut self.flags, true);
            }
            (Action::Switch(set), Some(b"0" | b"false" | b"False" | b"FALSE")) => {
                return set(&mut self.flags, false);
            }
            (Action::Switch(_), Some(value)) => {
                bytes!["'", value, "' is invalid value for boolean argument! Try 0 or 1"]
            }
            (Action::Value(_) | Action::Define, None) => "requires a value!".into(),
            (Action::Define, Some(value)) => {
                return self.flags.options.defines.push(value.to_vec());
            }
            (Action::Value(set), Some(value)) => match set(&mut self.flags, value) {
                Ok(()) => return,
                Err(complaint) => complaint,
            },
            (Action::Print(_), Some(value)) => {
                bytes!["does not allow a value! '", value, "' specified."]
            }
            (Action::Print(text), None) => {
                self.flags.about = Some(text);
                self.words = [].iter();
                return;
            }
        };
        self.complain(bytes!["for the ", with_dashes(name.as_bytes()), " option: ", complaint]);
    }

    fn unknown(&mut self, word: &[u8], flag: &[u8]) {
        self.saw_unknown = true;
        self.complain(bytes![
            "Unknown command line argument '",
            word,
            "'.  Try: '",
            self.program,
            " --help'"
        ]);
        let compared =
            |action| if let Action::Print(_) = action { (flag, None) } else { split_value(flag) };
        let distance = |(known, action): &&(&str, Action)| {
            levenshtein::distance(known.bytes(), compared(*action).0.iter().copied())
        };
        if let Some(&(nearest, action)) = FLAGS.iter().min_by_key(distance) {
            let suggestion = match compared(action).1 {
                None | Some([]) => nearest.into(),
                Some(value) => bytes![nearest, "=", value],
            };
            self.complain(bytes!["Did you mean '", with_dashes(&suggestion), "'?"]);
        }
    }

    fn complain(&mut self, message: Vec<u8>) {
        let file_name = self.program.rsplit(|&byte| std::path::is_separator(byte.into())).next();
        self.errors.extend(bytes![file_name.unwrap_or_default(), ": ", message, "\n"]);
    }
}
