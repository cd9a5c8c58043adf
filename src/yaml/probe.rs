//! Runs a config's probes, and reads features from their output.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::schema::{Probe, Scan, Take};
use crate::features::Features;
use crate::outcome::Ending;
use crate::process::{self, Stderr};
use crate::suite::Environment;

/// A wedged driver hangs the tools that list devices.
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Prober<'a> {
    pub environment: &'a Environment,
    pub folder: &'a Path,
}

impl Prober<'_> {
    pub fn features(self, probe: &Probe) -> Result<Features> {
        let output = match self.output(&probe.command) {
            Ok(output) => output,
            Err(_) if !probe.features.0.is_empty() => return Ok(Features::new()),
            Err(error) => return Err(error),
        };
        let mut features: Features = probe.features.0.iter().cloned().collect();
        for scan in &probe.scan {
            let texts = captures(&scan.regex, &output)?;
            ensure!(
                !scan.required || !texts.is_empty(),
                "`{}` printed no line that matches '{}'. It printed:\n{}",
                probe.command.join(" "),
                scan.regex,
                output.trim_end()
            );
            features
                .extend(taken(scan, &texts).iter().map(|text| scan.feature.replace("{}", text)));
        }
        Ok(features)
    }

    pub fn output(self, command: &[String]) -> Result<String> {
        let (program, args) = command.split_first().context("a probe's command is empty")?;
        let args: Vec<OsString> = args.iter().map(Into::into).collect();
        let (program, shown) = (Path::new(program), command.join(" "));
        let (limit, stderr) = (Some(TIME_LIMIT), Stderr::WithStdout);
        let ran =
            process::run_captured(program, &args, self.environment, self.folder, limit, stderr)
                .with_context(|| format!("cannot run `{shown}`"))?;
        let output = ran.stdout.text().replace("\r\n", "\n");
        match ran.ending {
            _ if ran.timed_out => bail!("`{shown}` did not end in {} s", TIME_LIMIT.as_secs()),
            Ending::Exited(0) => Ok(output),
            _ => bail!("`{shown}` failed. It printed:\n{}", output.trim_end()),
        }
    }
}

/// For each line that matches, the first group, or the whole match if there is none.
pub fn captures<'a>(regex: &str, output: &'a str) -> Result<Vec<&'a str>> {
    let regex = Regex::new(regex)?;
    let matches = output.lines().filter_map(|line| regex.captures(line));
    Ok(matches
        .filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.as_str().trim()))
        .collect())
}

fn taken(scan: &Scan, texts: &[&str]) -> Vec<String> {
    let slug = |text: &&str| {
        let words =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("-").to_lowercase()
    };
    let is_common =
        |word: &&str| texts.iter().all(|text| text.split_whitespace().any(|w| w == *word));
    match scan.take {
        Take::Text => texts.iter().map(ToString::to_string).collect(),
        Take::Slug => texts.iter().map(slug).collect(),
        Take::CommonWords => {
            let words = texts.first().into_iter().flat_map(|text| text.split_whitespace());
            words.filter(is_common).map(str::to_owned).collect()
        }
    }
}
