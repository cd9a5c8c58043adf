//! Expands a script once for each variant, and finds out which lines belong to the run phase.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;

use super::mentions::{Role, Words};
use crate::features::Features;
use crate::outcome::Line;
use crate::script::{Expander, Script, ScriptError, TestPaths};
use crate::suite::{Config, RUN_KEY, Substitution, Variant};

/// Private-use characters that the keys leave behind, so that we see them through any DEFINE or
/// substitution that uses them.
const RAN_ON_VARIANT: char = '\u{10fff0}';
const RAN_ONCE: char = '\u{10fff1}';
const RAN_ON_ALL: char = '\u{10fff2}';
const MARKS: [char; 3] = [RAN_ON_VARIANT, RAN_ONCE, RAN_ON_ALL];

/// One RUN line of the test.
pub struct VariantLine {
    /// The line as each variant would run it for itself.
    pub texts: Vec<Line>,
    /// The line as it runs once for all.
    pub shared_text: Line,
    /// Whether `%{run}` or a `%if` makes the line each variant's own. The files that it names can
    /// do so too, which only shows when it runs.
    pub is_per_variant: bool,
    /// The temporary files that first appear here, if this is a run line.
    pub outputs: Vec<String>,
    pub device: Device,
    pub in_run_phase: bool,
}

/// Whose slots a line needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Device {
    None,
    Own,
    All,
}

pub fn expand(
    config: &Config,
    script: &Script,
    paths: &TestPaths,
    variants: &[&Variant],
) -> Result<Vec<VariantLine>, ScriptError> {
    let build_features: Features =
        variants.iter().flat_map(|variant| variant.build_features.iter().cloned()).collect();
    let shared_values = joined_values(config, variants);
    // For each variant, the script with that variant's values and with the joined ones.
    let mut scripts = Vec::new();
    for variant in variants {
        let with = |values: &BTreeMap<String, String>, features: &Features| {
            let substitutions = with_values(config, values);
            Expander::new(&substitutions, Some(paths), config.recursion_limit)?
                .expand_script(&script.steps, features)
        };
        scripts.push((
            with(&variant.substitutions, &variant.features)?,
            with(&shared_values, &(&variant.features | &build_features))?,
        ));
    }

    let mut flow = Flow { temp_name: paths.temp_name(), ..Flow::default() };
    let line_count = scripts.first().map_or(0, |(own, _)| own.len());
    let lines = (0..line_count).map(|index| {
        let has = |mark| scripts.iter().any(|(own, _)| own[index].command.contains(mark));
        let device = [(RAN_ON_VARIANT, Device::Own), (RAN_ON_ALL, Device::All)]
            .into_iter()
            .find(|(mark, _)| has(*mark));
        let device = device.map_or(Device::None, |(_, device)| device);
        let texts: Vec<Line> = scripts.iter().map(|(own, _)| unmarked(&own[index])).collect();
        let shared_text = unmarked(&scripts[0].1[index]);
        let is_per_variant = device == Device::Own
            || scripts.iter().any(|(_, shared)| unmarked(&shared[index]) != shared_text);
        let (in_run_phase, outputs) = flow.follow(&texts, MARKS.into_iter().any(has));
        VariantLine { texts, shared_text, is_per_variant, outputs, device, in_run_phase }
    });
    Ok(lines.collect())
}

/// Follows a script's files from line to line, to find the lines that read what a run wrote.
#[derive(Default)]
struct Flow {
    temp_name: String,
    has_run: bool,
    built: HashSet<String>,
    from_runs: HashSet<String>,
}

impl Flow {
    /// Whether the next line is in the run phase, and if so its new temporary files.
    fn follow(&mut self, texts: &[Line], is_marked: bool) -> (bool, Vec<String>) {
        let all: Vec<Words> =
            texts.iter().map(|line| Words::of(&line.command, &self.temp_name)).collect();
        let words = || all.iter().flat_map(|words| &words.0);
        let inputs = || words().filter(|word| word.role == Role::Argument);
        // A check of a file that no build line has named must be waiting for the program to write it.
        let awaits_output = self.has_run
            && all.iter().any(Words::is_check)
            && words().all(|word| word.text != "-o")
            && inputs().any(|word| word.is_temporary && !self.built.contains(&word.text));
        let in_run_phase =
            is_marked || awaits_output || inputs().any(|word| self.from_runs.contains(&word.text));
        self.has_run |= in_run_phase;

        let mut outputs = Vec::new();
        for word in words().filter(|word| {
            word.role != Role::Cleared && (word.is_temporary || word.role != Role::Argument)
        }) {
            let is_new = !self.built.contains(&word.text);
            if !in_run_phase {
                if word.role == Role::Overwritten {
                    self.from_runs.remove(&word.text);
                }
                self.built.insert(word.text.clone());
            } else if is_new || word.role != Role::Argument {
                let is_first = self.from_runs.insert(word.text.clone()) && is_new;
                outputs.extend(
                    (is_first && word.is_temporary && word.role != Role::AppendedTo)
                        .then(|| word.text.clone()),
                );
            }
        }
        (in_run_phase, outputs)
    }
}

/// What the variants' keys stand for on a line that they share: each distinct value, joined.
fn joined_values(config: &Config, variants: &[&Variant]) -> BTreeMap<String, String> {
    let mut values: BTreeMap<&String, IndexSet<&str>> = BTreeMap::new();
    for (key, value) in variants.iter().flat_map(|variant| &variant.substitutions) {
        values
            .entry(key)
            .or_default()
            .extend(Some(value.as_str()).filter(|value| !value.is_empty()));
    }
    let separator = |key| config.extras.variants.separators.get(key).map_or(" ", String::as_str);
    values
        .into_iter()
        .map(|(key, values)| (key.clone(), Vec::from_iter(values).join(separator(key))))
        .collect()
}

fn with_values(config: &Config, values: &BTreeMap<String, String>) -> Vec<Substitution> {
    let mut substitutions = config.substitutions.clone();
    let mut change = |key: &str, edit: &dyn Fn(&mut String)| {
        let pattern = Substitution::literal(key, "").pattern;
        substitutions
            .iter_mut()
            .filter(|rule| rule.pattern == pattern)
            .for_each(|rule| edit(&mut rule.replacement));
    };
    for (key, value) in values {
        change(key, &|replacement| replacement.clone_from(value));
    }
    let variants = &config.extras.variants;
    change(RUN_KEY, &|replacement| replacement.insert(0, RAN_ON_VARIANT));
    for (keys, mark) in
        [(&variants.run_phase_keys, RAN_ONCE), (&variants.all_variants_keys, RAN_ON_ALL)]
    {
        keys.iter().for_each(|key| change(key, &|replacement| replacement.insert(0, mark)));
    }
    substitutions
}

fn unmarked(line: &Line) -> Line {
    Line { origin: line.origin.clone(), command: line.command.replace(MARKS, "").trim_end().into() }
}
