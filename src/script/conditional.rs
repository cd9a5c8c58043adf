//! `%if feature %{ text %} %else %{ text %}`.

use std::borrow::Cow;

use super::ScriptError;
use crate::features::{Expression, Features, NESTING_LIMIT};

const IF: &str = "%if ";

/// Replaces each conditional in `text` by the branch that `features` select.
pub fn resolve<'t>(text: &'t str, features: &Features) -> Result<Cow<'t, str>, ScriptError> {
    if !text.contains(IF) {
        return Ok(text.into());
    }
    Resolver { rest: text, features }.text(0).map(Cow::Owned)
}

struct Resolver<'a> {
    rest: &'a str,
    features: &'a Features,
}

impl<'a> Resolver<'a> {
    /// Reads to the end of the line or, inside a branch, up to its `%}`.
    fn text(&mut self, depth: usize) -> Result<String, ScriptError> {
        let mut resolved = String::new();
        loop {
            let rest = self.rest;
            let stop = rest.match_indices('%').map(|(index, _)| index).find(|&index| {
                rest[index..].starts_with(IF) || (depth > 0 && rest[index..].starts_with("%}"))
            });
            let (plain, from_stop) = rest.split_at(stop.unwrap_or(rest.len()));
            resolved += plain;
            self.rest = from_stop;
            let Some(conditional) = from_stop.strip_prefix(IF) else { return Ok(resolved) };
            resolved += &self.conditional(conditional, depth + 1)?;
        }
    }

    fn conditional(&mut self, after_if: &'a str, depth: usize) -> Result<String, ScriptError> {
        if depth > NESTING_LIMIT {
            return Err(ScriptError(format!("%if is nested more than {NESTING_LIMIT} deep")));
        }
        let (condition, body) = after_if.split_once("%{").ok_or_else(|| missing("%{", "%if"))?;
        let when_true = self.branch(body, "%if", depth)?;
        let mut when_false = String::new();
        if let Some(after_else) = self.rest.trim_start().strip_prefix("%else") {
            let body = after_else.trim_start().strip_prefix("%{");
            when_false =
                self.branch(body.ok_or_else(|| missing("%{", "%else"))?, "%else", depth)?;
        }
        Ok(if Expression::parse(condition)?.holds(self.features) { when_true } else { when_false })
    }

    fn branch(&mut self, body: &'a str, of: &str, depth: usize) -> Result<String, ScriptError> {
        self.rest = body;
        let text = self.text(depth)?;
        self.rest = self.rest.strip_prefix("%}").ok_or_else(|| missing("%}", of))?;
        Ok(text)
    }
}

fn missing(token: &str, after: &str) -> ScriptError {
    ScriptError(format!("'{token}' is missing for {after} substitution"))
}
