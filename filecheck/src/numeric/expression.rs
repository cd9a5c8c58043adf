//! Evaluates numeric expressions, on integers of any size.

use num_bigint::BigInt;

use crate::limits::MAX_NUMBER_BITS;
use crate::problem::Span;
use crate::variables::Variable;

#[derive(Debug, Clone, Copy)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Max,
    Min,
}

#[derive(Debug)]
pub(super) enum Term {
    Literal(BigInt),
    Variable(Variable, Span),
    Line(Span),
    Apply(Operation),
}

/// Terms in postfix order, so that a long expression needs no deep recursion.
#[derive(Debug)]
pub(crate) struct Expression(pub(super) Vec<Term>);

/// Why a substitution has no value.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fault {
    Undefined(Span),
    /// Also a division by zero.
    Overflow,
}

impl Expression {
    pub fn evaluate(
        &self,
        values: &[Option<BigInt>],
        line: Option<usize>,
    ) -> Result<BigInt, Vec<Fault>> {
        let mut faults = Vec::new();
        let mut stack = Vec::new();
        for term in &self.0 {
            let (value, fault) = match *term {
                Term::Literal(ref value) => (Some(value.clone()), None),
                Term::Variable(variable, name) => {
                    (values.get(variable as usize).cloned().flatten(), Some(Fault::Undefined(name)))
                }
                Term::Line(name) => (line.map(BigInt::from), Some(Fault::Undefined(name))),
                Term::Apply(operation) => match (stack.pop().flatten(), stack.pop().flatten()) {
                    (Some(right), Some(left)) => {
                        (operation.apply(left, right), Some(Fault::Overflow))
                    }
                    _ => (None, None),
                },
            };
            faults.extend(fault.filter(|_| value.is_none()));
            stack.push(value);
        }
        stack.pop().flatten().ok_or(faults)
    }
}

impl Operation {
    fn apply(self, left: BigInt, right: BigInt) -> Option<BigInt> {
        match self {
            Self::Add => Some(left + right),
            Self::Subtract => Some(left - right),
            Self::Multiply => (left.bits() + right.bits() <= MAX_NUMBER_BITS).then(|| left * right),
            Self::Divide => left.checked_div(&right),
            Self::Max => Some(left.max(right)),
            Self::Min => Some(left.min(right)),
        }
    }
}
