//! Expands a script once for each variant, and finds out which lines belong to the run phase.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;

use super::mentions::Words;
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
#[derive(PartialEq)]
pub struct VariantLine {
    /// The line as each variant would run it.
    pub texts: Vec<Line>,
    /// Whether `%{run}` or a `%if` makes the line each variant's own. The files that it names can
    /// do so too, which only shows when it runs.
    pub is_per_variant: bool,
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

    let temp_name = paths.temp_name();
    let mut first_seen: HashSet<String> = HashSet::new();
    let mut run_phase_files: HashSet<String> = HashSet::new();
    let line_count = scripts.first().map_or(0, |(own, _)| own.len());
    let lines = (0..line_count).map(|index| {
        let has = |mark| scripts.iter().any(|(own, _)| own[index].command.contains(mark));
        let device = [(RAN_ON_VARIANT, Device::Own), (RAN_ON_ALL, Device::All)]
            .into_iter()
            .find(|(mark, _)| has(*mark));
        let device = device.map_or(Device::None, |(_, device)| device);
        let texts: Vec<Line> = (scripts.iter())
            .map(|(own, shared)| {
                unmarked(if device == Device::Own { &own[index] } else { &shared[index] })
            })
            .collect();

        // A file that is first named on a run line is that line's output, and reading it is part
        // of the run phase too.
        let files: Vec<String> =
            texts.iter().flat_map(|line| Words::of(&line.command, &temp_name).outputs()).collect();
        let names_run_output = texts.iter().any(|line| {
            Words::of(&line.command, &temp_name).inputs().any(|word| run_phase_files.contains(word))
        });
        let in_run_phase = MARKS.into_iter().any(has) || names_run_output;
        for file in files {
            if first_seen.insert(file.clone()) && in_run_phase {
                run_phase_files.insert(file);
            }
        }
        let is_per_variant = device == Device::Own || texts.iter().any(|text| *text != texts[0]);
        VariantLine { texts, is_per_variant, device, in_run_phase }
    });
    Ok(lines.collect())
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
