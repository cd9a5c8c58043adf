//! Reads a config file and the files and presets that it extends.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::schema::Layer;
use crate::files::read_text;
use crate::paths::normalize;
use crate::text::{nearest, suggestion};

const PRESETS: [(&str, &str); 1] = [("sycl", include_str!("../../config/sycl.yaml"))];
/// How many files one config may consist of. It ends cycles too.
const FILE_LIMIT: usize = 64;

pub struct Source {
    /// As messages name it.
    name: String,
    text: String,
    /// What relative paths in it start from.
    pub folder: PathBuf,
    pub layer: Layer,
}

/// The sources of the config in `file`, in the order that they apply: `file` itself is last.
pub fn read_with_bases(file: &Path) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    let mut pending = vec![Source::from_file(file)?];
    while let Some(source) = pending.pop() {
        if sources.len() + pending.len() >= FILE_LIMIT {
            bail!(
                "{}: `extends` goes in a circle, or through over {FILE_LIMIT} files",
                source.name
            );
        }
        for base in &source.layer.extends.0 {
            pending.push(source.base(base).with_context(|| source.place_of(base))?);
        }
        sources.push(source);
    }
    sources.reverse();
    Ok(sources)
}

impl Source {
    fn from_file(file: &Path) -> Result<Self> {
        let folder = file.parent().unwrap_or(file).to_owned();
        Self::parse(file.display().to_string(), read_text(file)?, folder)
    }

    fn parse(name: String, text: String, folder: PathBuf) -> Result<Self> {
        if let Some(index) = text.lines().position(starts_a_value_with_not) {
            bail!(
                "{name}:{}: quote a value that starts with '!', or YAML takes it for a tag",
                index + 1
            );
        }
        match serde_yaml::from_str::<Option<Layer>>(&text) {
            Ok(layer) => Ok(Self { name, text, folder, layer: layer.unwrap_or_default() }),
            Err(error) => {
                let line = error.location().map_or(1, |location| location.line());
                Err(anyhow!("{name}:{line}: {}", explain(&error.to_string())))
            }
        }
    }

    fn base(&self, name: &str) -> Result<Self> {
        let file = normalize(&self.folder, Path::new(name));
        if file.is_file() {
            return Self::from_file(&file);
        }
        let bare = name.trim_start_matches("config/").trim_end_matches(".yaml");
        let Some((preset, text)) = PRESETS.into_iter().find(|(preset, _)| *preset == bare) else {
            let hint = suggestion(bare, PRESETS.map(|(preset, _)| preset));
            bail!("'{name}' is neither a file nor a preset; {hint}");
        };
        Self::parse(format!("preset {preset}"), text.into(), self.folder.clone())
    }

    /// `file:line` of the first line that holds `text`, for errors found after parsing.
    pub fn place_of(&self, text: &str) -> String {
        let holds = |line: &str| !line.trim_start().starts_with('#') && line.contains(text);
        match self.text.lines().position(holds) {
            Some(index) => format!("{}:{}", self.name, index + 1),
            None => self.name.clone(),
        }
    }
}

/// YAML would drop the `!` of an unquoted `if: ! linux` without a word.
fn starts_a_value_with_not(line: &str) -> bool {
    let unquoted = line.split(['"', '\'', '#']).next().unwrap_or(line).replace(' ', "");
    unquoted.starts_with("-!")
        || ["if:!", "requires:!", "requires:[!"].iter().any(|start| unquoted.contains(start))
}

/// Shortens serde's list of every valid key to the likely one, and explains a common slip.
fn explain(message: &str) -> String {
    if let Some((problem, expected)) = message.split_once(", expected one of ")
        && let Some(typed) = problem.rsplit('`').nth(1)
        && let Some(key) = nearest(typed, expected.split('`').skip(1).step_by(2))
    {
        return format!("{problem}; did you mean `{key}`?");
    }
    if message.contains("cannot start any token") || message.contains("scanning a directive") {
        return format!("{message} (indent with spaces, and quote text that starts with % or @)");
    }
    if message.contains("command: invalid type: string") {
        return format!("{message} (write a command as a list of words: [program, argument])");
    }
    if message.contains("unknown field `<<`") {
        return "merge keys (<<) are not supported; use an alias for each value, or `extends`"
            .into();
    }
    message.into()
}
