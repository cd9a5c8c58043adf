//! Boolean expressions over features: `linux && !(gpu || target={{.*-msvc}})`.

use std::collections::BTreeSet;

use crate::pattern::Pattern;
use crate::text::python_repr;

pub type Features = BTreeSet<String>;

/// For expressions and for `%if`. It keeps recursion well inside a worker's stack.
pub const NESTING_LIMIT: usize = 200;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}\nin expression: {}", python_repr(.text))]
pub struct ExpressionError {
    reason: String,
    text: String,
}

/// The names of this operating system, for the conditions in `lit.yaml` and in list files.
pub fn system_features() -> Features {
    let name = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    [name.to_owned(), format!("system-{name}")].into()
}

#[derive(Clone, Debug)]
pub struct Expression {
    text: String,
    root: Node,
}

#[derive(Clone, Debug)]
enum Node {
    Term(Term),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
}

/// A feature's name, in which `{{...}}` stands for a regular expression.
#[derive(Clone, Debug)]
pub struct Term {
    pub text: String,
    pattern: Option<&'static Pattern>,
}

impl Term {
    fn parse(text: &str) -> Result<Self, String> {
        let mut pattern = None;
        if text.contains("{{") {
            let mut regex = String::from(r"\A");
            let mut rest = text;
            while let Some(start) = rest.find("{{") {
                let end = start + braced_len(&rest[start..]).expect("the tokenizer found its end");
                let (name, braced) = (regex::escape(&rest[..start]), &rest[start + 2..end - 2]);
                regex += &format!("{name}(?:{braced})");
                rest = &rest[end..];
            }
            regex += &format!(r"{}\Z", regex::escape(rest));
            pattern = Some(Pattern::checked(&regex).map_err(|error| error.to_string())?);
        }
        Ok(Self { text: text.into(), pattern })
    }

    pub fn is_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    /// Whether the term names one of `features`, or `true`, which is always present.
    pub fn is_in(&self, features: &Features) -> bool {
        match self.pattern {
            None => self.text == "true" || features.contains(&self.text),
            Some(pattern) => (features.iter().map(String::as_str).chain(["true"]))
                .any(|feature| pattern.is_found_in(feature).unwrap_or(false)),
        }
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, ExpressionError> {
        let parse_root = || {
            let mut parser = Parser { token: None, rest: text, depth: 0 };
            parser.advance()?;
            let root = parser.any()?;
            parser.expect(None).map(|()| root)
        };
        match parse_root() {
            Ok(root) => Ok(Self { text: text.into(), root }),
            Err(reason) => Err(ExpressionError { reason, text: text.into() }),
        }
    }

    /// The `*` of `XFAIL: *`.
    pub fn always() -> Self {
        Self { text: "*".into(), root: Node::All(Vec::new()) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn holds(&self, features: &Features) -> bool {
        self.judge(&|term| Some(term.is_in(features))) == Some(true)
    }

    /// Evaluates in Kleene's three-valued logic, where `None` is unknown.
    pub fn judge(&self, value_of: &dyn Fn(&Term) -> Option<bool>) -> Option<bool> {
        self.root.judge(value_of)
    }

    pub fn terms(&self) -> Vec<&Term> {
        let (mut terms, mut pending) = (Vec::new(), vec![&self.root]);
        while let Some(node) = pending.pop() {
            match node {
                Node::Term(term) => terms.push(term),
                Node::Not(inner) => pending.push(inner),
                Node::All(parts) | Node::Any(parts) => pending.extend(parts.iter().rev()),
            }
        }
        terms
    }
}

impl Node {
    fn judge(&self, value_of: &dyn Fn(&Term) -> Option<bool>) -> Option<bool> {
        let (parts, decisive) = match self {
            Self::Term(term) => return value_of(term),
            Self::Not(inner) => return inner.judge(value_of).map(|value| !value),
            Self::All(parts) => (parts, false),
            Self::Any(parts) => (parts, true),
        };
        let mut result = Some(!decisive);
        for part in parts {
            match part.judge(value_of) {
                Some(value) if value == decisive => return Some(decisive),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }
}

const OPERATORS: [&str; 5] = ["(", ")", "&&", "||", "!"];

struct Parser<'a> {
    /// None at the end of the expression.
    token: Option<&'a str>,
    rest: &'a str,
    depth: usize,
}

impl Parser<'_> {
    fn any(&mut self) -> Result<Node, String> {
        self.joined("||", Self::all).map(Node::Any)
    }

    fn all(&mut self) -> Result<Node, String> {
        self.joined("&&", Self::operand).map(Node::All)
    }

    fn joined(
        &mut self,
        operator: &str,
        part: fn(&mut Self) -> Result<Node, String>,
    ) -> Result<Vec<Node>, String> {
        let mut parts = vec![part(self)?];
        while self.token == Some(operator) {
            self.advance()?;
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn operand(&mut self) -> Result<Node, String> {
        let Some(token) = self.token.filter(|token| !matches!(*token, ")" | "&&" | "||")) else {
            let have = describe(self.token);
            return Err(format!("expected: '!', '(', '{{{{', or identifier\nhave: {have}"));
        };
        if self.depth > NESTING_LIMIT {
            return Err(format!("the expression is nested more than {NESTING_LIMIT} deep"));
        }
        self.advance()?;
        self.depth += 1;
        let node = match token {
            "!" => Node::Not(Box::new(self.operand()?)),
            "(" => {
                let inner = self.any()?;
                self.expect(Some(")"))?;
                inner
            }
            _ => Node::Term(Term::parse(token)?),
        };
        self.depth -= 1;
        Ok(node)
    }

    fn expect(&mut self, wanted: Option<&str>) -> Result<(), String> {
        if self.token != wanted {
            return Err(format!("expected: {}\nhave: {}", describe(wanted), describe(self.token)));
        }
        self.advance()
    }

    fn advance(&mut self) -> Result<(), String> {
        let text = self.rest.trim_start();
        let operator = OPERATORS.iter().find(|operator| text.starts_with(**operator));
        let (token, rest) = text.split_at(operator.map_or_else(|| term_len(text), |op| op.len()));
        if token.is_empty() && !self.rest.is_empty() {
            return Err(format!("couldn't parse text: {}", python_repr(self.rest)));
        }
        self.token = Some(token).filter(|token| !token.is_empty());
        self.rest = rest.trim_start();
        Ok(())
    }
}

fn describe(token: Option<&str>) -> String {
    token.map_or_else(|| "<end of expression>".into(), python_repr)
}

fn term_len(text: &str) -> usize {
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c));
        match braced_len(rest) {
            Some(len) => rest = &rest[len..],
            None => return text.len() - rest.len(),
        }
    }
}

/// The length of the `{{regex}}` that `text` starts with. The regex is never empty.
fn braced_len(text: &str) -> Option<usize> {
    let inside = text.strip_prefix("{{")?;
    let first = inside.chars().next()?.len_utf8();
    Some(2 + first + inside[first..].find("}}")? + 2)
}
