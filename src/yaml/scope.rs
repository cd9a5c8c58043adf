//! Parameters and tools: what `${name}` and `if:` can refer to.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::schema::{Param, ParamKind};
use crate::features::Features;
use crate::text::suggestion;

#[derive(Clone, Default)]
pub struct Scope {
    values: BTreeMap<String, String>,
    /// True in conditions, beside the features. Tests do not see them.
    pub facts: Features,
    pub params: BTreeMap<String, String>,
}

impl Scope {
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.values.insert(name.into(), value.to_string());
    }

    /// A tool's name holds in conditions if it was found; if not, its value is empty.
    pub fn set_tool(&mut self, name: &str, path: Option<String>) {
        if path.is_some() {
            self.facts.insert(name.into());
        } else {
            self.facts.remove(name);
        }
        self.set(name, path.unwrap_or_default());
    }

    /// `name=value` holds in conditions, and so does `name` unless it is off, zero or empty.
    pub fn set_param(
        &mut self,
        name: &str,
        param: &Param,
        given: Option<&String>,
    ) -> Result<ParamKind> {
        let default = self.interpolate(param.default.as_deref().unwrap_or_default())?;
        let text = given.unwrap_or(&default);
        let choices = &param.choices.0;
        let looks_boolean =
            choices.is_empty() && matches!(&*default.to_lowercase(), "true" | "false");
        let inferred = if looks_boolean { ParamKind::Bool } else { ParamKind::String };
        let kind = param.kind.unwrap_or(inferred);
        let (value, is_on) = match kind {
            ParamKind::Bool => {
                // `--param name` alone gives an empty value, and means on.
                let is_on = if text.is_empty() {
                    given.is_some()
                } else {
                    boolean(&format!("parameter '{name}'"), text)?
                };
                (is_on.to_string(), is_on)
            }
            ParamKind::Int if text.is_empty() && given.is_none() => ("0".into(), false),
            ParamKind::Int => match text.parse::<i64>() {
                Ok(number) => (number.to_string(), number != 0),
                Err(_) => bail!("parameter '{name}' takes a whole number, not '{text}'"),
            },
            ParamKind::String if choices.is_empty() || choices.contains(text) => {
                (text.clone(), !text.is_empty())
            }
            ParamKind::String => {
                let hint = suggestion(text, choices.iter().map(String::as_str));
                bail!("parameter '{name}' cannot be '{text}'; {hint}")
            }
        };
        self.facts.insert(format!("{name}={value}"));
        self.facts.extend(is_on.then(|| name.to_owned()));
        self.params.insert(name.into(), value.clone());
        self.set(name, value);
        Ok(kind)
    }

    /// Fills in `${name}`, `${name.dir}` and `${env.NAME}`. `$${` is a literal `${`.
    pub fn interpolate(&self, mut text: &str) -> Result<String> {
        let mut filled = String::new();
        while let Some((before, after)) = text.split_once("${") {
            filled += before;
            if before.ends_with('$') {
                filled.push('{');
                text = after;
                continue;
            }
            let (name, rest) = after.split_once('}').context("'${' has no closing brace")?;
            filled += &self.value_of(name)?;
            text = rest;
        }
        Ok(filled + text)
    }

    fn value_of(&self, name: &str) -> Result<String> {
        if let Some(value) = self.values.get(name) {
            Ok(value.clone())
        } else if let Some(variable) = name.strip_prefix("env.") {
            Ok(std::env::var_os(variable).unwrap_or_default().display().to_string())
        } else if let Some(path) = name.strip_suffix(".dir") {
            let path = std::path::PathBuf::from(self.value_of(path)?);
            Ok(path.parent().unwrap_or(&path).display().to_string())
        } else if std::env::var_os(name).is_some() {
            bail!("'${{{name}}}' is no parameter or tool; did you mean '${{env.{name}}}'?")
        } else {
            let hint = suggestion(name, self.values.keys().map(String::as_str));
            bail!("'${{{name}}}' is no parameter or tool (write '$${{' for a plain '${{'); {hint}")
        }
    }
}

pub fn boolean(what: &str, text: &str) -> Result<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "on" | "yes" => Ok(true),
        "false" | "0" | "off" | "no" => Ok(false),
        _ => bail!("{what} is a boolean (true, false, on, off, 1, 0), not '{text}'"),
    }
}
