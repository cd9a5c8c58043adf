//! Applies substitutions to command lines: in order, each to the result of the one before.

use std::borrow::Cow;

use super::paths::{BUILT_INS, BuiltIn};
use super::{Action, ScriptError, Step, TestPaths, conditional};
use crate::outcome::Line;
use crate::pattern::Pattern;
use crate::suite::{Features, Substitution};

/// Stands for `%%` until the end. Configs' patterns can see it, so it is spelled as lit's is.
const HIDDEN_PERCENT: &str = "#_MARKER_#";
const LINE_SIZE_LIMIT: usize = 16 << 20;
const ROUND_LIMIT: u32 = 1000;

/// The substitutions in force at one point of a script.
#[derive(Clone)]
pub struct Expander<'a> {
    rules: Vec<Rule<'a>>,
    recursion_limit: Option<u32>,
}

#[derive(Clone, Copy)]
enum Rule<'a> {
    Configured(&'static Pattern, &'a Substitution),
    Defined { name: &'a str, value: &'a str },
    BuiltIn(&'static BuiltIn, &'a TestPaths),
}

impl<'a> Expander<'a> {
    /// The built-in substitutions for `paths`, if given, come after `substitutions`.
    pub fn new(
        substitutions: impl IntoIterator<Item = &'a Substitution>,
        paths: Option<&'a TestPaths>,
        recursion_limit: Option<u32>,
    ) -> Result<Self, ScriptError> {
        let mut expander = Self { rules: Vec::new(), recursion_limit };
        expander.append(substitutions)?;
        if let Some(paths) = paths {
            expander.rules.extend(BUILT_INS.iter().map(|built_in| Rule::BuiltIn(built_in, paths)));
        }
        Ok(expander)
    }

    /// Adds substitutions that apply after all the others.
    pub fn append(
        &mut self,
        substitutions: impl IntoIterator<Item = &'a Substitution>,
    ) -> Result<(), ScriptError> {
        for substitution in substitutions {
            self.rules.push(Rule::Configured(Pattern::get(&substitution.pattern)?, substitution));
        }
        Ok(())
    }

    /// Follows a script: the lines that its RUN steps become.
    pub fn expand_script(
        mut self,
        steps: impl IntoIterator<Item = &'a Step>,
        features: &Features,
    ) -> Result<Vec<Line>, ScriptError> {
        let steps = steps.into_iter().filter_map(|step| self.follow(step, features).transpose());
        steps.map(|marked| Ok(unmark(&marked?))).collect()
    }

    /// Expands a RUN step, whose mark stays; or lets a DEFINE or REDEFINE step take effect.
    pub fn follow(
        &mut self,
        step: &'a Step,
        features: &Features,
    ) -> Result<Option<String>, ScriptError> {
        match &step.action {
            Action::Run(command) => self.expand(command, features).map(Some).map_err(|error| {
                if step.first_line == 0 {
                    return error;
                }
                ScriptError::in_directive(error, step.keyword(), step.first_line)
            }),
            Action::Define { name, value } | Action::Redefine { name, value } => {
                self.define(step, name, value).map(|()| None).map_err(ScriptError)
            }
        }
    }

    fn expand(&self, command: &str, features: &Features) -> Result<String, ScriptError> {
        let mut text = self.round(command, features, true)?;
        if let Some(limit) = self.recursion_limit.map(|limit| limit.min(ROUND_LIMIT)) {
            let (mut changed, mut rounds) = (text != command, 0);
            while changed {
                if rounds == limit {
                    return Err(ScriptError(format!(
                        "Recursive substitution of '{command}' did not complete in the provided \
                         recursion limit ({limit})"
                    )));
                }
                let next = self.round(&text, features, false)?;
                (changed, text, rounds) = (next != text, next, rounds + 1);
            }
        }
        Ok(if text.contains(HIDDEN_PERCENT) { text.replace(HIDDEN_PERCENT, "%") } else { text })
    }

    fn round(
        &self,
        command: &str,
        features: &Features,
        is_first: bool,
    ) -> Result<String, ScriptError> {
        let text = hide_percents(command.to_owned());
        let mut text = hide_percents(conditional::resolve(&text, features)?.into_owned());
        let mut has_percent = text.contains('%');
        for rule in &self.rules {
            let can_apply = match rule {
                Rule::Configured(_, substitution) => is_first || !substitution.applies_once,
                _ => has_percent,
            };
            if !can_apply {
                continue;
            }
            if let Cow::Owned(replaced) = rule.apply(&text)? {
                text = hide_percents(replaced);
                has_percent = text.contains('%');
            }
        }
        Ok(text.trim().to_owned())
    }

    fn define(&mut self, step: &Step, name: &'a str, value: &'a str) -> Result<(), String> {
        let similar: Vec<usize> =
            (0..self.rules.len()).filter(|&index| self.rules[index].key().contains(name)).collect();
        let directive = format!("'{}' directive {}", step.keyword(), step.location());
        let rule = Rule::Defined { name, value };
        let problem = match (&step.action, similar.as_slice()) {
            (Action::Define { .. }, []) => {
                self.rules.insert(0, rule);
                return Ok(());
            }
            (Action::Define { .. }, _) => format!(
                "Substitution whose pattern contains '{name}' is already defined before {directive}"
            ),
            (_, &[index]) if self.rules[index].key() == name => {
                self.rules[index] = rule;
                return Ok(());
            }
            (_, []) => format!("No substitution for '{name}' is defined before {directive}"),
            (_, [_]) => format!(
                "Existing substitution whose pattern contains '{name}' does not have the pattern \
                 specified by {directive}\nExpected pattern: {name}"
            ),
            _ => format!(
                "Multiple substitutions whose patterns contain '{name}' are defined before {directive}"
            ),
        };
        let listed = similar.iter().map(|&index| self.rules[index].key());
        Err(listed.fold(problem, |message, key| message + "\nExisting pattern: " + key))
    }
}

impl Rule<'_> {
    fn key(&self) -> &str {
        match self {
            Self::Configured(pattern, _) => pattern.source(),
            Self::Defined { name, .. } => name,
            Self::BuiltIn(built_in, _) => &built_in.key,
        }
    }

    fn apply<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, ScriptError> {
        let value: Cow<'_, str> = match *self {
            Self::Configured(pattern, rule) => {
                let replaced = pattern.replace_all(text, &rule.replacement, rule.expands_groups)?;
                return within_limit(replaced.len()).map(|()| replaced);
            }
            _ if !text.contains(self.key()) => return Ok(text.into()),
            Self::Defined { value, .. } => value.into(),
            Self::BuiltIn(built_in, paths) => {
                (built_in.value)(paths, &mut Default::default()).into()
            }
        };
        within_limit(text.len() + text.matches(self.key()).count() * value.len())?;
        Ok(text.replace(self.key(), &value).into())
    }
}

fn within_limit(size: usize) -> Result<(), ScriptError> {
    if size > LINE_SIZE_LIMIT {
        let limit = LINE_SIZE_LIMIT >> 20;
        return Err(ScriptError(format!("substitutions make the line longer than {limit} MiB")));
    }
    Ok(())
}

fn hide_percents(text: String) -> String {
    if text.contains("%%") { text.replace("%%", HIDDEN_PERCENT) } else { text }
}

/// Splits `%dbg(origin) command`. A line can lack the mark, or lose it to a substitution.
pub fn unmark(marked: &str) -> Line {
    let parts = marked.strip_prefix("%dbg(").and_then(|rest| rest.split_once(')'));
    let parts = parts.filter(|(origin, _)| !origin.contains(['\'', '"']));
    let (origin, command) = parts.unwrap_or((Line::UNMARKED, marked));
    Line { origin: origin.into(), command: command.into() }
}
