//! Parses numeric blocks.

use std::ops::Range;

use bstr::ByteSlice;

use super::NumericBlock;
use super::expression::{Expression, Operation, Term};
use super::format::{Format, parse_digits, parse_integer};
use crate::cursor::Cursor;
use crate::limits::MAX_NESTING;
use crate::problem::{Parsed, bytes, refuse_spaced};
use crate::variables::{Name, NumericDeclaration, Variable, Variables};

const MISSING_OPERAND: &str = "missing operand in expression";

impl NumericBlock {
    /// A legacy block is `[[@LINE+1]]`, with no `#`. The caller declares what the block defines.
    pub fn parse<'t>(
        mut cursor: Cursor<'t>,
        is_legacy: bool,
        line: Option<usize>,
        variables: &mut Variables<'t>,
    ) -> Parsed<Self> {
        let text = cursor.range().into();
        let (mut format, mut is_explicit) = (Format::default(), false);
        if let Some(end) = cursor.rest().find_byteset(b",(")
            && cursor.rest()[end] == b','
        {
            (format, is_explicit) = Format::parse(cursor.split_off(end))?;
            cursor.advance(1);
        }
        let definition = cursor.rest().find_byte(b':').map(|end| cursor.split_off(end));
        cursor.eat(b":");
        cursor.skip_blanks();
        let has_constraint = cursor.eat(b"==");
        cursor.skip_blanks();
        cursor.trim_end();

        let mut expression = None;
        if !cursor.is_empty() {
            let mut parser = Parser { cursor, line, variables, terms: Vec::new(), depth: 0 };
            let whole = if is_legacy { parser.legacy()? } else { parser.whole(has_constraint)? };
            if !is_explicit {
                format = whole.format?.unwrap_or(format);
            }
            expression = Some(Expression(parser.terms));
        } else if has_constraint {
            return refuse_spaced(
                cursor.at,
                "empty numeric expression should not have a constraint",
            );
        }
        let defines =
            definition.map(|name| defined_variable(name, format, variables)).transpose()?;
        Ok(Self { text, format, defines, expression })
    }
}

fn defined_variable<'t>(
    mut cursor: Cursor<'t>,
    format: Format,
    variables: &mut Variables<'t>,
) -> Parsed<Variable> {
    cursor.skip_blanks();
    let name = Name::parse(&mut cursor)?;
    cursor.skip_blanks();
    let (variable, declaration) = variables.look_up(name);
    if name.is_pseudo() {
        refuse_spaced(name.at, "definition of pseudo numeric variable unsupported")
    } else if declaration.is_string {
        refuse_spaced(name.at, bytes!["string variable with name '", name.text, "' already exists"])
    } else if !cursor.is_empty() {
        refuse_spaced(cursor.at, "unexpected characters after numeric variable name")
    } else if declaration.numeric.is_some_and(|earlier| earlier.format != format) {
        refuse_spaced(cursor.at, "format different from previous variable definition")
    } else {
        Ok(variable)
    }
}

/// What the parser needs to know of a subexpression, whose terms it has written.
struct Operand {
    /// What a message quotes for it. For an operation in parentheses LLVM starts at the operator,
    /// and for a call it quotes what follows.
    quote: Range<usize>,
    /// The format of its variables. A conflict matters only if the block gives no format.
    format: Parsed<Option<Format>>,
}

struct Parser<'t, 'v> {
    cursor: Cursor<'t>,
    line: Option<usize>,
    variables: &'v mut Variables<'t>,
    terms: Vec<Term>,
    depth: usize,
}

impl<'t> Parser<'t, '_> {
    fn whole(&mut self, has_constraint: bool) -> Parsed<Operand> {
        let start = self.cursor.at;
        let first = self.operand(!has_constraint)?;
        self.operations(first, Some(start), b"")
    }

    /// `@LINE`, and at most one decimal offset.
    fn legacy(&mut self) -> Parsed<Operand> {
        if self.cursor.peek() == Some(b'(') {
            return refuse_spaced(self.cursor.at, "parenthesized expression not permitted here");
        }
        let name = Name::parse(&mut self.cursor)?;
        if self.cursor.peek() == Some(b'(') {
            return refuse_spaced(name.at, "unexpected function call");
        }
        let line = self.variable(name)?;
        if self.cursor.is_empty() {
            return Ok(line);
        }
        let operation = self.operator()?;
        let offset = self.cursor.at;
        if self.cursor.peek() == Some(b'(') {
            return refuse_spaced(offset, "parenthesized expression not permitted here");
        }
        let is_negative = self.cursor.eat(b"-");
        if !matches!(self.cursor.peek(), Some(b'0'..=b'9')) {
            return refuse_spaced(offset, "invalid operand format");
        }
        let magnitude = parse_digits(&mut self.cursor, 10);
        self.terms.push(Term::Literal(if is_negative { -magnitude } else { magnitude }));
        self.terms.push(Term::Apply(operation));
        match self.cursor.rest() {
            [] => Ok(line),
            rest => refuse_spaced(
                self.cursor.at,
                bytes!["unexpected characters at end of expression '", rest, "'"],
            ),
        }
    }

    /// Applies `+` and `-` from left to right, up to the end or one of `terminators`.
    fn operations(
        &mut self,
        mut left: Operand,
        start: Option<usize>,
        terminators: &[u8],
    ) -> Parsed<Operand> {
        loop {
            self.cursor.skip_blanks();
            if self.cursor.peek().is_none_or(|byte| terminators.contains(&byte)) {
                return Ok(left);
            }
            let start = start.unwrap_or(self.cursor.at);
            let operation = self.operator()?;
            let right = self.operand(false)?;
            left = self.combine(left, operation, right, start..self.cursor.at);
        }
    }

    fn operator(&mut self) -> Parsed<Operation> {
        let operation = match self.cursor.rest()[0] {
            b'+' => Operation::Add,
            b'-' => Operation::Subtract,
            other => {
                return refuse_spaced(
                    self.cursor.at,
                    bytes!["unsupported operation '", [other], "'"],
                );
            }
        };
        self.cursor.advance(1);
        self.cursor.skip_blanks();
        if self.cursor.is_empty() {
            refuse_spaced(self.cursor.at, MISSING_OPERAND)
        } else {
            Ok(operation)
        }
    }

    fn operand(&mut self, could_be_constraint: bool) -> Parsed<Operand> {
        let start = self.cursor.at;
        if self.cursor.eat(b"(") {
            return self.nested(Self::parenthesized);
        }
        if let Ok(name) = Name::parse(&mut self.cursor) {
            let mut ahead = self.cursor;
            ahead.skip_blanks();
            if !ahead.eat(b"(") {
                return self.variable(name);
            }
            self.cursor = ahead;
            return self.nested(|this| this.call(name));
        }
        let is_negative = self.cursor.eat(b"-");
        match parse_integer(&mut self.cursor) {
            Some(magnitude) => {
                self.terms.push(Term::Literal(if is_negative { -magnitude } else { magnitude }));
                Ok(Operand { quote: start..self.cursor.at, format: Ok(None) })
            }
            None if could_be_constraint => {
                refuse_spaced(start, "invalid matching constraint or operand format")
            }
            None => refuse_spaced(start, "invalid operand format"),
        }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<Operand>) -> Parsed<Operand> {
        if self.depth == MAX_NESTING {
            return refuse_spaced(
                self.cursor.at,
                format!("parentheses nest more than {MAX_NESTING} deep"),
            );
        }
        self.cursor.skip_blanks();
        self.depth += 1;
        let operand = parse(self);
        self.depth -= 1;
        operand
    }

    fn parenthesized(&mut self) -> Parsed<Operand> {
        if self.cursor.is_empty() {
            return refuse_spaced(self.cursor.at, MISSING_OPERAND);
        }
        let first = self.operand(false)?;
        let inside = self.operations(first, None, b")")?;
        if self.cursor.eat(b")") {
            Ok(inside)
        } else {
            refuse_spaced(self.cursor.at, "missing ')' at end of nested expression")
        }
    }

    fn call(&mut self, name: Name) -> Parsed<Operand> {
        let operation = match name.text {
            b"add" => Operation::Add,
            b"sub" => Operation::Subtract,
            b"mul" => Operation::Multiply,
            b"div" => Operation::Divide,
            b"max" => Operation::Max,
            b"min" => Operation::Min,
            other => {
                return refuse_spaced(name.at, bytes!["call to undefined function '", other, "'"]);
            }
        };
        let mut arguments = Vec::new();
        loop {
            let start = self.cursor.at;
            match self.cursor.peek() {
                None => break,
                Some(b')') if arguments.is_empty() => break,
                Some(b',' | b')') => return refuse_spaced(start, "missing argument"),
                Some(_) => {}
            }
            let first = self.operand(false)?;
            arguments.push(self.operations(first, Some(start), b",)")?);
            if !self.cursor.eat(b",") {
                break;
            }
            self.cursor.skip_blanks();
        }
        if !self.cursor.eat(b")") {
            return refuse_spaced(self.cursor.at, "missing ')' at end of call expression");
        }
        match <[Operand; 2]>::try_from(arguments) {
            Ok([left, right]) => Ok(self.combine(left, operation, right, self.cursor.range())),
            Err(given) => {
                let complaint = format!("' takes 2 arguments but {} given", given.len());
                refuse_spaced(name.at, bytes!["function '", name.text, complaint])
            }
        }
    }

    fn variable(&mut self, name: Name<'t>) -> Parsed<Operand> {
        let mut format = Format::default();
        if name.text == b"@LINE" {
            self.terms.push(Term::Line(name.span()));
        } else if name.is_pseudo() {
            return refuse_spaced(
                name.at,
                bytes!["invalid pseudo numeric variable '", name.text, "'"],
            );
        } else {
            let (variable, declaration) = self.variables.look_up(name);
            let numeric =
                declaration.numeric.get_or_insert(NumericDeclaration { format, defined_on: None });
            if self.line.is_some() && numeric.defined_on == self.line {
                let complaint = "' defined earlier in the same CHECK directive";
                return refuse_spaced(name.at, bytes!["numeric variable '", name.text, complaint]);
            }
            format = numeric.format;
            self.terms.push(Term::Variable(variable, name.span()));
        }
        Ok(Operand { quote: name.span().range(), format: Ok(Some(format)) })
    }

    fn combine(
        &mut self,
        left: Operand,
        operation: Operation,
        right: Operand,
        quote: Range<usize>,
    ) -> Operand {
        self.terms.push(Term::Apply(operation));
        let format = match (left.format, right.format) {
            (Ok(Some(one)), Ok(Some(other))) if one != other => {
                let describe = |quote, format: Format| {
                    bytes!["'", self.cursor.slice(quote), "' (", format.name(), ")"]
                };
                let message = bytes![
                    "implicit format conflict between ",
                    describe(left.quote, one),
                    " and ",
                    describe(right.quote, other),
                    ", need an explicit format specifier",
                ];
                refuse_spaced(quote.start, message)
            }
            (Ok(one), Ok(other)) => Ok(one.or(other)),
            (one, other) => {
                Err([one, other].into_iter().filter_map(Result::err).flatten().collect())
            }
        };
        Operand { quote, format }
    }
}
