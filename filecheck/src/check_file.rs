//! A parsed check file.

use std::io::{self, Read};
use std::ops::Range;

use crate::checker;
use crate::cursor::Cursor;
use crate::defines::{self, Defines};
use crate::directive::{Directive, Found, Kind, Scanner};
use crate::error::{Error, ErrorKind};
use crate::options::Options;
use crate::pattern::{Pattern, PatternParser, Patterns, Piece};
use crate::problem::{Parsed, Problem, bytes, refuse};
use crate::render::{Source, Sources};
use crate::report::Report;
use crate::search::Tuning;
use crate::text::Text;
use crate::variables::Declaration;

const IMPLICIT_PREFIX: &str = "IMPLICIT-CHECK";
const IMPLICIT_FLAG: &str = "-implicit-check-not='";

/// A check file, parsed once and then applied to any number of inputs, from any thread.
#[derive(Debug)]
pub struct CheckFile {
    pub(crate) name: Vec<u8>,
    pub(crate) options: Options,
    /// The file, and after it the command-line text that messages may quote.
    pub(crate) text: Text,
    layout: Layout,
    pub(crate) contents: Contents,
}

/// Where the parts of `CheckFile::text` are.
#[derive(Debug)]
struct Layout {
    file: Range<usize>,
    listing: Range<usize>,
    defines: Vec<Range<usize>>,
    implicit: Vec<Range<usize>>,
}

#[derive(Debug)]
pub(crate) struct Contents {
    pub implicit: Vec<Check>,
    /// The last is no `CHECK-DAG` or `CHECK-NOT`.
    pub checks: Vec<Check>,
    pub patterns: Patterns,
    pub variables: Vec<Declaration>,
    pub defines: Defines,
    /// Errors that do not stop the check.
    pub warnings: Vec<Problem>,
    pub saw_unknown_suffix: bool,
}

#[derive(Debug)]
pub(crate) struct Check {
    pub kind: Kind,
    pub is_literal: bool,
    /// An index into the check prefixes, or past them for an implicit check.
    prefix: u32,
    /// The value of `@LINE`, or zero for an implicit check.
    pub line: u32,
    /// Where the pattern starts.
    at: u32,
    pub pattern: Pattern,
}

impl Check {
    fn new(found: &Found, pattern: Pattern) -> Self {
        let Found { kind, is_literal, .. } = *found;
        let [prefix, line, at] = [found.prefix, found.line, found.pattern.at].map(|n| n as u32);
        Self { kind, is_literal, prefix, line, at, pattern }
    }

    pub fn at(&self) -> usize {
        self.at as usize
    }

    /// Whether it is matched in order, and ends the `CHECK-DAG`s and `CHECK-NOT`s before it.
    pub fn is_ordered(&self) -> bool {
        !matches!(self.kind, Kind::Dag | Kind::Not)
    }
}

impl CheckFile {
    /// Parses `text`. `name` is what messages call it.
    pub fn parse(name: &str, text: impl AsRef<[u8]>, options: &Options) -> Result<Self, Error> {
        Self::validate(options)?;
        Self::read(name.as_bytes(), &mut text.as_ref(), options, &|| false)
    }

    /// Checks `input`. `name` is what messages call it. A check that fails is a [`Report`] too.
    pub fn check(&self, name: &str, input: impl AsRef<[u8]>) -> Result<Report<'_>, Error> {
        self.check_reader(name.as_bytes(), &mut input.as_ref(), Tuning::default(), &|| false)
    }

    pub(crate) fn validate(options: &Options) -> Result<(), Error> {
        options
            .validate()
            .map_err(|problems| Error::new(ErrorKind::Invalid, &problems, &Sources::default()))
    }

    /// The options must be valid.
    pub(crate) fn read(
        name: &[u8],
        reader: &mut dyn Read,
        options: &Options,
        interrupted: &dyn Fn() -> bool,
    ) -> Result<Self, Error> {
        let unreadable = |error| Error::unreadable("check", name, &error);
        let mut text =
            Text::read(reader, options.strict_whitespace, interrupted).map_err(unreadable)?;
        let layout = Layout::append_options(&mut text, options).map_err(unreadable)?;
        let mut problems = Vec::new();
        match Contents::parse(&text, &layout, options, &mut problems) {
            Ok(contents) => {
                Ok(Self { name: name.to_vec(), options: options.clone(), text, layout, contents })
            }
            Err(errors) => {
                problems.extend(errors);
                Err(Error::new(ErrorKind::Invalid, &problems, &layout.sources(name, &text)))
            }
        }
    }

    pub(crate) fn check_reader(
        &self,
        name: &[u8],
        reader: &mut dyn Read,
        tuning: Tuning,
        interrupted: &dyn Fn() -> bool,
    ) -> Result<Report<'_>, Error> {
        let input = Text::read(reader, self.options.strict_whitespace, interrupted)
            .map_err(|error| Error::unreadable("input", name, &error))?;
        if input.is_empty() && !self.options.allow_empty {
            let message = bytes!["FileCheck error: '", name, "' is empty."];
            return Err(Error::unlocated(ErrorKind::EmptyInput, message));
        }
        let findings = checker::run(self, &input, tuning, interrupted)?;
        Ok(Report { file: self, input_name: name.to_vec(), input, findings })
    }

    pub(crate) fn sources(&self) -> Sources<'_> {
        self.layout.sources(&self.name, &self.text)
    }

    pub(crate) fn prefix(&self, check: &Check) -> &str {
        self.options
            .effective_check_prefixes()
            .get(check.prefix as usize)
            .unwrap_or(&IMPLICIT_PREFIX)
    }

    pub(crate) fn directive(&self, check: &Check) -> Directive {
        Directive {
            prefix: self.prefix(check).to_owned(),
            kind: check.kind,
            line: check.line as usize,
        }
    }
}

impl Layout {
    fn append_options(text: &mut Text, options: &Options) -> io::Result<Self> {
        let file = 0..text.len();
        // The byte between two parts keeps the end of one apart from the start of the next.
        let mut append = |part: &[u8]| {
            text.push(b"\0")?;
            text.push(part)?;
            io::Result::Ok(text.len() - part.len()..text.len())
        };
        let (listing, defines) = defines::listing(&options.defines);
        let listing = append(&listing)?;
        let defines = defines
            .iter()
            .map(|range| listing.start + range.start..listing.start + range.end)
            .collect();
        let patterns = options.implicit_check_not.iter();
        let implicit = patterns
            .map(|pattern| append(&bytes![IMPLICIT_FLAG, pattern, "'"]))
            .collect::<io::Result<_>>()?;
        // A byte of text can make two pieces, which are counted in 32 bits.
        if i32::try_from(text.len()).is_err() {
            return Err(io::Error::other("a check file may have at most 2 GiB"));
        }
        Ok(Self { file, listing, defines, implicit })
    }

    fn sources<'a>(&self, name: &'a [u8], text: &'a [u8]) -> Sources<'a> {
        let named = [(name, &self.file), (b"Global defines", &self.listing)];
        let implicit = self.implicit.iter().map(|range| (&b"command line"[..], range));
        let parts = named.into_iter().chain(implicit);
        Sources(
            parts
                .map(|(name, range)| (range.start, Source::new(name, &text[range.clone()])))
                .collect(),
        )
    }
}

impl Contents {
    fn parse(
        text: &[u8],
        layout: &Layout,
        options: &Options,
        warnings: &mut Vec<Problem>,
    ) -> Parsed<Self> {
        let mut parser = PatternParser::new(options);
        let definitions = layout.defines.iter().map(|range| Cursor::new(text, range.clone()));
        let defines = Defines::parse(definitions, &mut parser.variables)?;
        let prefixes = options.effective_check_prefixes();

        let mut implicit = Vec::new();
        for range in &layout.implicit {
            let cursor = Cursor::new(text, range.start + IMPLICIT_FLAG.len()..range.end - 1);
            let pattern = match parser.parse(cursor, IMPLICIT_PREFIX, Kind::Not, false, None) {
                // LLVM goes on after any error here, and so can pass without having made the check.
                // That is harmless only for an empty pattern, which asks for none.
                Err(problems) if cursor.rest().trim_ascii().is_empty() => {
                    warnings.extend(problems);
                    Pattern::Pieces((0..0).into())
                }
                result => result?,
            };
            implicit.push(Check {
                kind: Kind::Not,
                is_literal: false,
                prefix: u32::MAX,
                line: 0,
                at: cursor.at as u32,
                pattern,
            });
        }

        let mut checks: Vec<Check> = Vec::new();
        let mut is_used = vec![false; prefixes.len()];
        let mut has_ordered = false;
        let mut scanner = Scanner::new(&text[layout.file.clone()], options);
        for found in &mut scanner {
            let found = found?;
            let prefix = prefixes[found.prefix];
            let pattern = parser.parse(
                found.pattern,
                prefix,
                found.kind,
                found.is_literal,
                Some(found.line),
            )?;
            let patterns = &parser.patterns;
            let has_variable =
                |&piece| matches!(piece, Piece::Define { .. }) || patterns.is_substitution(piece);
            match found.kind {
                Kind::Label if patterns.pieces(pattern).iter().any(has_variable) => {
                    return refuse(
                        found.start,
                        format!("found '{prefix}-LABEL:' with variable definition or use"),
                    );
                }
                Kind::Next | Kind::Same | Kind::Empty if !has_ordered => {
                    let suffix = found.kind.suffix();
                    return refuse(
                        found.start,
                        format!("found '{prefix}{suffix}' without previous '{prefix}: line"),
                    );
                }
                _ => {}
            }
            let check = Check::new(&found, pattern);
            is_used[found.prefix] = true;
            has_ordered |= check.is_ordered();
            checks.push(check);
        }

        if implicit.is_empty() || !options.check_prefixes.is_empty() {
            require_use(&prefixes, &is_used, options.allow_unused_prefixes)?;
        }
        if !implicit.is_empty() || checks.last().is_some_and(|last| !last.is_ordered()) {
            let at = scanner.at as u32;
            checks.push(Check {
                kind: Kind::Plain,
                is_literal: false,
                prefix: 0,
                line: 0,
                at,
                pattern: Pattern::End,
            });
        }
        Ok(Self {
            implicit,
            checks,
            patterns: parser.patterns,
            variables: parser.variables.declarations,
            defines,
            warnings: std::mem::take(warnings),
            saw_unknown_suffix: scanner.saw_unknown_suffix,
        })
    }
}

fn require_use(prefixes: &[&str], is_used: &[bool], allow_unused: bool) -> Parsed<()> {
    let unused = prefixes.iter().zip(is_used).filter(|(_, is_used)| !**is_used);
    let mut unused: Vec<_> = unused.map(|(prefix, _)| *prefix).collect();
    if unused.is_empty() || allow_unused && unused.len() < prefixes.len() {
        return Ok(());
    }
    unused.sort_unstable();
    let noun = if unused.len() > 1 { "prefixes" } else { "prefix" };
    let list = unused.join(":', '");
    Err(vec![Problem::unlocated(format!("error: no check strings found with {noun} '{list}:'"))])
}
