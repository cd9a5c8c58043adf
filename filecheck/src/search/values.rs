//! The values of variables during a check.

use std::borrow::Cow;

use num_bigint::BigInt;

use crate::check_file::CheckFile;
use crate::numeric::Fault;
use crate::pattern::Piece;
use crate::problem::{Manner, Problem, Span, bytes};
use crate::variables::Variable;

/// The text of a substitution, or why it has none.
type Value<'a> = Result<Cow<'a, [u8]>, Vec<Problem>>;

pub(crate) struct Values<'a> {
    file: &'a CheckFile,
    strings: Vec<Option<&'a [u8]>>,
    /// Grows on demand, as most files have no numeric variables.
    numbers: Vec<Option<BigInt>>,
    /// `@LINE`. As in LLVM, an implicit check sees that of the last directive with a substitution.
    pub line: Option<usize>,
    /// The variables that got a value since the last `forget_locals`.
    assigned: Vec<Variable>,
    has_forgotten: bool,
}

impl<'a> Values<'a> {
    pub fn new(file: &'a CheckFile) -> Self {
        let defines = &file.contents.defines;
        let text = |span: Span| &file.text[span.range()];
        let mut strings: Vec<_> = defines.strings.iter().map(|span| span.map(text)).collect();
        let assigned = (0..strings.len().max(defines.numbers.len()) as Variable).collect();
        strings.resize(file.contents.variables.len(), None);
        Self {
            file,
            strings,
            numbers: defines.numbers.clone(),
            line: None,
            assigned,
            has_forgotten: false,
        }
    }

    pub fn set_string(&mut self, variable: Variable, value: &'a [u8]) {
        if self.strings[variable as usize].replace(value).is_none() {
            self.assigned.push(variable);
        }
    }

    pub fn set_number(&mut self, variable: Variable, value: BigInt) {
        self.numbers.resize(self.strings.len(), None);
        if self.numbers[variable as usize].replace(value).is_none() {
            self.assigned.push(variable);
        }
    }

    pub fn forget_locals(&mut self) {
        // LLVM forgets `@LINE` only the first time.
        if !std::mem::replace(&mut self.has_forgotten, true) {
            self.line = None;
        }
        for variable in self.assigned.drain(..).map(|variable| variable as usize) {
            if self.file.text[self.file.contents.variables[variable].name.start()] != b'$' {
                self.strings[variable] = None;
                if let Some(number) = self.numbers.get_mut(variable) {
                    *number = None;
                }
            }
        }
    }

    /// For a piece that is a substitution, how it is written and its value.
    #[inline]
    pub fn substitute(&self, piece: Piece) -> Option<(Span, Value<'a>)> {
        let (written, value) = match piece {
            Piece::Use { variable, name } => {
                let value = self.strings[variable as usize].map(Cow::Borrowed);
                (name, value.ok_or_else(|| vec![Fault::Undefined(name)]))
            }
            Piece::Number { block, .. } => {
                let block = self.file.contents.patterns.number(block);
                let value = block.expression.as_ref()?.evaluate(&self.numbers, self.line);
                let write = |value| block.format.write(&value).ok_or_else(|| vec![Fault::Overflow]);
                (block.text, value.and_then(write).map(Cow::Owned))
            }
            _ => return None,
        };
        Some((
            written,
            value.map_err(|faults| {
                faults.iter().map(|&fault| self.describe(fault, written)).collect()
            }),
        ))
    }

    fn describe(&self, fault: Fault, substitution: Span) -> Problem {
        let (at, message) = match fault {
            Fault::Undefined(name) => {
                (name, bytes!["undefined variable: ", self.file.text[name.range()]])
            }
            Fault::Overflow => (
                substitution,
                "unable to substitute variable or numeric expression: overflow error".into(),
            ),
        };
        Problem::new(at.start(), message, Manner::Plain)
    }
}
