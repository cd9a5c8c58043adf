//! Variables defined with `-D`.

use std::ops::Range;

use bstr::ByteSlice;
use num_bigint::BigInt;

use crate::cursor::Cursor;
use crate::numeric::{Fault, NumericBlock};
use crate::problem::{Manner, Parsed, Problem, Span, bytes, refuse_spaced};
use crate::variables::{Name, Variables};

/// The values that variables start with, by variable.
#[derive(Debug, Default)]
pub(crate) struct Defines {
    pub strings: Vec<Option<Span>>,
    pub numbers: Vec<Option<BigInt>>,
}

/// Writes the definitions as the text that messages about them quote, and says where each is.
pub(crate) fn listing(defines: &[Vec<u8>]) -> (Vec<u8>, Vec<Range<usize>>) {
    let (mut text, mut ranges) = (Vec::new(), Vec::new());
    for (index, define) in defines.iter().enumerate() {
        text.extend(format!("Global define #{}: ", index + 1).bytes());
        text.extend(define);
        let end = if define.starts_with(b"#") {
            text.extend(bytes![" (parsed as: [[", define.replacen("=", ":", 1)]);
            "]])\n"
        } else {
            "\n"
        };
        ranges.push(text.len() - define.len()..text.len());
        text.extend(end.bytes());
    }
    (text, ranges)
}

impl Defines {
    pub fn parse<'t>(
        definitions: impl Iterator<Item = Cursor<'t>>,
        variables: &mut Variables<'t>,
    ) -> Parsed<Self> {
        let mut defines = Self::default();
        let mut problems = Vec::new();
        for mut cursor in definitions {
            let result = if cursor.eat(b"#") {
                defines.number(cursor, variables)
            } else {
                defines.string(cursor, variables)
            };
            problems.extend(result.err().unwrap_or_default());
        }
        if problems.is_empty() { Ok(defines) } else { Err(problems) }
    }

    /// Of two definitions, the last holds.
    fn number<'t>(&mut self, cursor: Cursor<'t>, variables: &mut Variables<'t>) -> Parsed<()> {
        let block = NumericBlock::parse(cursor, false, None, variables)?;
        let (Some(variable), Some(expression)) = (block.defines, block.expression) else {
            return refuse_spaced(cursor.at, "a numeric definition needs a name and an expression");
        };
        let describe = |fault| match fault {
            Fault::Undefined(name) => {
                Problem::unlocated(bytes!["undefined variable: ", cursor.slice(name.range())])
            }
            Fault::Overflow => Problem::unlocated("overflow error"),
        };
        let value = expression.evaluate(&self.numbers, None);
        let value = value.map_err(|faults| faults.into_iter().map(describe).collect::<Vec<_>>())?;
        variables.declare_numeric(variable, block.format, None);
        self.numbers.resize(variables.declarations.len(), None);
        self.numbers[variable as usize] = Some(value);
        Ok(())
    }

    /// Of two definitions, the first holds.
    fn string<'t>(&mut self, mut cursor: Cursor<'t>, variables: &mut Variables<'t>) -> Parsed<()> {
        let written = cursor.split_off(cursor.rest().find_byte(b'=').unwrap_or(0));
        cursor.eat(b"=");
        let mut after_name = written;
        let name = Name::parse(&mut after_name)?;
        if name.is_pseudo() || !after_name.is_empty() {
            let message =
                bytes!["invalid name in string variable definition '", written.rest(), "'"];
            return refuse_spaced(name.at, message);
        }
        let variable = variables.declare_string(name, Manner::BlankLineAfter)?;
        self.strings.resize(variables.declarations.len(), None);
        self.strings[variable as usize].get_or_insert(cursor.range().into());
        Ok(())
    }
}
