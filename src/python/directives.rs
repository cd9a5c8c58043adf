//! The engine calls that read a test's directives and expand its substitutions.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::memory::{Memory, Shared};
use super::wire::{self, OsText};
use crate::script::{
    Action, Condition, Expander, KEYWORDS, Scanner, Script, ScriptError, Step, TestPaths,
};
use crate::suite::{Features, Substitution};
use crate::threads::lock;

#[derive(Deserialize)]
pub struct Scan {
    file: OsText,
    keywords: Vec<String>,
}

impl Scan {
    /// The lines up to the first bad one, and what is wrong with that. The caller may stop sooner.
    pub fn answer(self) -> Result<Value, String> {
        let source = read(self.file)?;
        let mut lines = Vec::new();
        let problem = scanner_for(self.keywords).scan(&source).find_map(|found| {
            found.map(|found| lines.push(json!((found.line, found.keyword, found.text)))).err()
        });
        Ok(json!((lines, problem.map(|problem| problem.0))))
    }
}

#[derive(Deserialize)]
pub struct ParseScript {
    file: OsText,
    /// The format's own keywords, whose lines Python parses.
    keywords: Vec<String>,
    needs_run_line: bool,
}

impl ParseScript {
    pub fn answer(self) -> Result<Value, String> {
        let mut keywords = Vec::from(KEYWORDS.map(String::from));
        for keyword in &self.keywords {
            if keywords.contains(keyword) {
                return Err(format!("Parser for keyword '{keyword}' already exists"));
            }
            keywords.push(keyword.clone());
        }
        let (source, scanner) = (read(self.file)?, scanner_for(keywords));
        let (mut others, mut has_end) = (Vec::new(), false);
        let ours = scanner.scan(&source).filter(|found| {
            let Ok(found) = found else { return true };
            has_end |= found.keyword == "END." && found.text.trim().is_empty();
            let index = self.keywords.iter().position(|keyword| keyword == found.keyword);
            others.extend(index.map(|index| (index, found.line, found.text)));
            index.is_none()
        });
        let script = Script::from_occurrences(&source, ours, self.needs_run_line)
            .map_err(|error| error.0)?;
        let texts = |conditions: &[Condition]| -> Value {
            conditions.iter().map(|condition| condition.expression.text()).collect()
        };
        Ok(json!({
            "steps": script.steps.iter().map(describe).collect::<Value>(),
            "others": others,
            "values": {
                "XFAIL:": texts(&script.xfails),
                "REQUIRES:": texts(&script.requires),
                "UNSUPPORTED:": texts(&script.unsupported),
                "ALLOW_RETRIES:": script.allowed_retries.as_slice(),
                "END.": has_end,
            },
        }))
    }
}

fn describe(step: &Step) -> Value {
    let text = match &step.action {
        Action::Run(command) => command.clone(),
        Action::Define { name, value } | Action::Redefine { name, value } => {
            format!("{name} = {value}")
        }
    };
    json!((step.first_line, step.last_line, step.keyword(), text))
}

fn read(file: OsText) -> Result<Vec<u8>, String> {
    let path = PathBuf::from(file);
    fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// Building a scanner costs more than scanning a test, and a format asks for the same each time.
fn scanner_for(keywords: Vec<String>) -> Arc<Scanner> {
    static BUILT: LazyLock<Mutex<HashMap<Vec<String>, Arc<Scanner>>>> =
        LazyLock::new(Mutex::default);
    let mut built = lock(&BUILT);
    built.entry(keywords).or_insert_with_key(|keywords| Scanner::new(keywords).into()).clone()
}

#[derive(Deserialize)]
pub struct BuiltInSubstitutions {
    source: OsText,
    temp_dir: OsText,
    temp_base: OsText,
    forward_slashes: bool,
}

impl BuiltInSubstitutions {
    pub fn answer(self, memory: &mut Memory) -> IndexMap<&'static str, String> {
        let paths = TestPaths {
            source: self.source.into(),
            temp_dir: self.temp_dir.into(),
            temp_base: self.temp_base.into(),
            forward_slashes: self.forward_slashes,
        };
        memory.paths.insert(paths).substitutions().collect()
    }
}

#[derive(Deserialize)]
pub struct Expand {
    steps: Vec<(u32, u32, Action)>,
    substitutions: Shared<wire::Substitutions>,
    /// Given if the built-in substitutions come next, just as we last made them: what follows those.
    after_built_ins: Option<wire::Substitutions>,
    features: Shared<Features>,
    recursion_limit: Option<u32>,
}

impl Expand {
    pub fn answer(self, memory: &mut Memory) -> Result<Vec<String>, String> {
        let first = memory.substitutions.get(self.substitutions)?;
        let features = memory.features.get(self.features)?;
        let paths = memory.paths.as_ref().filter(|_| self.after_built_ins.is_some());
        let last: Vec<Substitution> = self.after_built_ins.map(Into::into).unwrap_or_default();
        let step = |(first_line, last_line, action)| Step { first_line, last_line, action };
        let steps: Vec<_> = self.steps.into_iter().map(step).collect();
        let expand = || -> Result<_, ScriptError> {
            let mut expander = Expander::new(first, paths, self.recursion_limit)?;
            expander.append(&last)?;
            steps.iter().filter_map(|step| expander.follow(step, features).transpose()).collect()
        };
        expand().map_err(|ScriptError(why)| why)
    }
}
