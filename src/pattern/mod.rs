//! Python regular expressions, as found in substitutions, feature expressions and filters.
//!
//! A suite has hundreds and a test uses few, so each is compiled only when a text contains the
//! literal that it requires.

mod translate;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};

use fancy_regex::{Regex, RegexBuilder};

use crate::text::python_repr;
use translate::{Translation, control_character, translate};

/// Room for a filter that joins thousands of test names.
const COMPILED_SIZE_LIMIT: usize = 256 << 20;

#[derive(Clone, Debug, thiserror::Error)]
#[error("invalid regular expression: {}, {reason}", python_repr(.pattern))]
pub struct PatternError {
    pattern: String,
    reason: String,
}

pub struct Pattern {
    source: String,
    translation: Translation,
    compiled: OnceLock<Result<Regex, PatternError>>,
}

impl Pattern {
    /// The pattern for `source`, shared by all its users so that it is compiled at most once.
    pub fn get(source: &str) -> Result<&'static Self, PatternError> {
        static KNOWN: LazyLock<RwLock<HashMap<&str, &Pattern>>> = LazyLock::new(RwLock::default);
        if let Some(known) = KNOWN.read().unwrap_or_else(PoisonError::into_inner).get(source) {
            return Ok(known);
        }
        let translation =
            translate(source).map_err(|reason| PatternError { pattern: source.into(), reason })?;
        let pattern: &Self = Box::leak(Box::new(Self {
            source: source.into(),
            translation,
            compiled: OnceLock::new(),
        }));
        let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        Ok(known.entry(&pattern.source).or_insert(pattern))
    }

    /// Like `get`, but finds every syntax error now.
    pub fn checked(source: &str) -> Result<&'static Self, PatternError> {
        let pattern = Self::get(source)?;
        if !pattern.translation.is_literal {
            pattern.regex()?;
        }
        Ok(pattern)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn is_found_in(&self, text: &str) -> Result<bool, PatternError> {
        if !text.contains(&self.translation.required) {
            return Ok(false);
        }
        Ok(self.translation.is_literal
            || self.regex()?.is_match(text).map_err(|e| self.error(e))?)
    }

    /// Replaces every match, as `re.sub` does. The replacement is literal unless `expands_groups`.
    pub fn replace_all<'t>(
        &self,
        text: &'t str,
        replacement: &str,
        expands_groups: bool,
    ) -> Result<Cow<'t, str>, PatternError> {
        if !text.contains(&self.translation.required) {
            return Ok(text.into());
        }
        if self.translation.is_literal && !expands_groups {
            return Ok(text.replace(&self.translation.required, replacement).into());
        }
        let regex = self.regex()?;
        let mut replaced = String::new();
        let mut copied = None;
        let mut from = 0;
        while from <= text.len() {
            let found = regex.captures_from_pos(text, from).map_err(|e| self.error(e))?;
            let Some((whole, groups)) = found.and_then(|groups| Some((groups.get(0)?, groups)))
            else {
                break;
            };
            replaced.push_str(&text[copied.unwrap_or(0)..whole.start()]);
            if expands_groups {
                let group = |name: &str| match name.parse() {
                    Ok(number) if number < groups.len() => Some(groups.get(number)),
                    _ => regex.capture_names().any(|n| n == Some(name)).then(|| groups.name(name)),
                };
                let group_text = |name: &str| Some(group(name)?.map_or("", |m| m.as_str()));
                expand_template(replacement, group_text, &mut replaced)
                    .map_err(|reason| self.error(reason))?;
            } else {
                replaced.push_str(replacement);
            }
            copied = Some(whole.end());
            from = whole.end();
            if whole.range().is_empty() {
                from += text[from..].chars().next().map_or(1, char::len_utf8);
            }
        }
        Ok(copied.map_or(text.into(), |end| (replaced + &text[end..]).into()))
    }

    fn regex(&self) -> Result<&Regex, PatternError> {
        let compile = || {
            RegexBuilder::new(&self.translation.regex)
                .delegate_size_limit(COMPILED_SIZE_LIMIT)
                .build()
                .map_err(|error| self.error(error))
        };
        self.compiled.get_or_init(compile).as_ref().map_err(Clone::clone)
    }

    fn error(&self, reason: impl ToString) -> PatternError {
        PatternError { pattern: self.source.clone(), reason: reason.to_string() }
    }
}

impl std::fmt::Debug for Pattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.source.fmt(out)
    }
}

/// Appends a Python replacement template, with `\1`, `\g<name>` and `\n` filled in.
fn expand_template<'t>(
    mut template: &str,
    group: impl Fn(&str) -> Option<&'t str>,
    out: &mut String,
) -> Result<(), String> {
    while let Some((before, escape)) = template.split_once('\\') {
        out.push_str(before);
        let digits = escape.bytes().take(2).take_while(u8::is_ascii_digit).count();
        let reference = match escape.strip_prefix("g<") {
            Some(named) => named.split_once('>'),
            None => (digits > 0).then(|| escape.split_at(digits)),
        };
        if let Some((name, rest)) = reference {
            out.push_str(group(name).ok_or_else(|| format!("invalid group reference {name}"))?);
            template = rest;
            continue;
        }
        let letter = escape.chars().next().ok_or("bad escape (end of replacement)")?;
        match control_character(letter) {
            Some(control) => out.push(control),
            None if letter == '\\' => out.push(letter),
            None if letter.is_ascii_alphabetic() => return Err(format!("bad escape \\{letter}")),
            None => out.extend(['\\', letter]),
        }
        template = &escape[letter.len_utf8()..];
    }
    out.push_str(template);
    Ok(())
}
