//! The names of variables, and what is known of each while a check file is parsed.

use rustc_hash::FxHashMap;

use crate::cursor::Cursor;
use crate::numeric::Format;
use crate::problem::{Manner, Parsed, Problem, Span, bytes, refuse_spaced};

/// An index into the variables. A string and a numeric variable of one name share it.
pub(crate) type Variable = u32;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Name<'t> {
    pub text: &'t [u8],
    pub at: usize,
}

impl<'t> Name<'t> {
    /// Takes a name, or leaves the cursor where it is.
    pub fn parse(cursor: &mut Cursor<'t>) -> Parsed<Self> {
        let at = cursor.at;
        let sigil = match cursor.rest() {
            [] => return refuse_spaced(at, "empty variable name"),
            [b'@'] => return refuse_spaced(at + 1, "empty pseudo variable name"),
            [b'$'] => return refuse_spaced(at + 1, "empty global variable name"),
            [first, ..] => usize::from(matches!(first, b'@' | b'$')),
        };
        if !matches!(cursor.rest()[sigil], b'_' | b'a'..=b'z' | b'A'..=b'Z') {
            return refuse_spaced(at, "invalid variable name");
        }
        cursor.advance(sigil);
        cursor.take_while(|byte| byte == b'_' || byte.is_ascii_alphanumeric());
        Ok(Self { text: cursor.slice(at..cursor.at), at })
    }

    /// Whether it starts with `@`, as `@LINE` does.
    pub fn is_pseudo(self) -> bool {
        self.text[0] == b'@'
    }

    pub fn span(self) -> Span {
        (self.at..self.at + self.text.len()).into()
    }
}

#[derive(Debug)]
pub(crate) struct Declaration {
    pub name: Span,
    pub is_string: bool,
    /// Set by the first numeric definition or use.
    pub numeric: Option<NumericDeclaration>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct NumericDeclaration {
    pub format: Format,
    pub defined_on: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Variables<'t> {
    by_name: FxHashMap<&'t [u8], Variable>,
    pub declarations: Vec<Declaration>,
}

impl<'t> Variables<'t> {
    pub fn look_up(&mut self, name: Name<'t>) -> (Variable, &mut Declaration) {
        let variable = *self.by_name.entry(name.text).or_insert_with(|| {
            self.declarations.push(Declaration {
                name: name.span(),
                is_string: false,
                numeric: None,
            });
            (self.declarations.len() - 1) as Variable
        });
        (variable, &mut self.declarations[variable as usize])
    }

    pub fn declare_string(&mut self, name: Name<'t>, manner: Manner) -> Parsed<Variable> {
        let (variable, declaration) = self.look_up(name);
        if declaration.numeric.is_some() {
            let message = bytes!["numeric variable with name '", name.text, "' already exists"];
            return Err(vec![Problem::new(name.at, message, manner)]);
        }
        declaration.is_string = true;
        Ok(variable)
    }

    pub fn declare_numeric(&mut self, variable: Variable, format: Format, line: Option<usize>) {
        let declaration = &mut self.declarations[variable as usize];
        declaration.numeric.get_or_insert(NumericDeclaration { format, defined_on: line });
    }
}
