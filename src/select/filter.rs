//! `--filter`, `--filter-out` and `--filter-out-file`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::files::read_text;
use crate::outcome::TestName;
use crate::pattern::{Pattern, PatternError};

#[derive(Default)]
pub struct Filter {
    include: Option<&'static Pattern>,
    exclude: Vec<&'static Pattern>,
}

impl Filter {
    pub fn new(
        include: Option<&str>,
        exclude: Option<&str>,
        exclude_files: &[PathBuf],
    ) -> Result<Self> {
        let mut filter = Self {
            include: include.map(any_case).transpose().context("argument --filter")?,
            exclude: Vec::from_iter(
                exclude.map(any_case).transpose().context("argument --filter-out")?,
            ),
        };
        for file in exclude_files {
            let text = read_text(file)?;
            let lines =
                text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim()).enumerate();
            // A rule or a heading's underline would match names by accident.
            let is_regex =
                |line: &str| !line.starts_with('#') && line.contains(char::is_alphanumeric);
            let regexes: Vec<(usize, &str)> = lines.filter(|(_, line)| is_regex(line)).collect();
            if regexes.is_empty() {
                continue;
            }
            let joined: Vec<String> =
                regexes.iter().map(|(_, regex)| format!("(?:{regex})")).collect();
            let together = any_case(&joined.join("|"));
            for (index, regex) in regexes {
                // Compiling them one by one is slow, so that only serves to find a bad line.
                let alone =
                    if together.is_ok() { Pattern::get(regex) } else { Pattern::checked(regex) };
                alone.with_context(|| format!("{}:{}", file.display(), index + 1))?;
            }
            filter.exclude.push(together?);
        }
        Ok(filter)
    }

    pub fn admits_all(&self) -> bool {
        self.include.is_none() && self.exclude.is_empty()
    }

    /// A pattern may match the name with its labels, or without them as it would under lit.
    pub fn admits(&self, name: &TestName) -> Result<bool> {
        let labelled = name.to_string();
        let plain = &labelled[..labelled.len() - name.labels().len()];
        let matches = |pattern: &Pattern| -> Result<bool> {
            Ok(pattern.is_found_in(plain)?
                || (plain != labelled && pattern.is_found_in(&labelled)?))
        };
        for pattern in &self.exclude {
            if matches(pattern)? {
                return Ok(false);
            }
        }
        self.include.map_or(Ok(true), matches)
    }
}

fn any_case(regex: &str) -> Result<&'static Pattern, PatternError> {
    Pattern::get(regex)?;
    Pattern::checked(&format!("(?i){regex}"))
}
