//! Finds features and substitutions that do not exist.
//!
//! A config has only the features of this machine, so an unknown name is not wrong in itself. One
//! that hardly any test uses, and that is one slip from a name that is well known, is.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use strsim::osa_distance;

use super::{Reading, Remark};
use crate::features::Term;
use crate::script::TestPaths;
use crate::text::nearest;

/// What `lit.llvm` gives some machines and not others.
const LLVM_FEATURES: &str = "asserts shell zlib zstd native linux windows darwin system-linux \
    system-windows system-darwin system-aix system-freebsd system-netbsd system-openbsd \
    system-solaris system-zos system-cygwin asan msan tsan ubsan hwasan lsan true false";
/// A name that this many tests use is taken to be right.
const COMMON: usize = 3;
const SHORTEST: usize = 4;

pub struct Vocabulary<'a> {
    features: Names<'a>,
    substitutions: Names<'a>,
}

#[derive(Default)]
struct Names<'a> {
    declared: BTreeSet<&'a str>,
    /// How many tests use each name.
    used: BTreeMap<&'a str, usize>,
}

impl<'a> Vocabulary<'a> {
    pub fn of(readings: &'a [Reading<'_>]) -> Self {
        let (mut features, mut substitutions) = (Names::default(), Names::default());
        features.declared.extend(LLVM_FEATURES.split(' '));
        let paths = TestPaths::new(Default::default(), "".as_ref(), false);
        substitutions.declared.extend(paths.substitutions().map(|(key, _)| key));
        let mut configs = HashSet::new();
        for reading in readings {
            let config = &reading.test.config;
            if configs.insert(Arc::as_ptr(config)) {
                let variants = config.extras.variants.selected.iter();
                let sets =
                    variants.flat_map(|variant| [&variant.features, &variant.build_features]);
                features
                    .declared
                    .extend(sets.chain([&config.features]).flatten().map(String::as_str));
                substitutions
                    .declared
                    .extend(config.substitutions.iter().map(|rule| &*rule.pattern));
            }
            features.count(terms(reading).map(|(_, term)| &*term.text));
            substitutions
                .count(reading.commands.unknown_substitutions.iter().map(|(_, name)| &**name));
        }
        substitutions.declared.retain(|key| key.starts_with("%{"));
        Self { features, substitutions }
    }

    pub fn near_misses(&self, reading: &Reading<'_>) -> Vec<Remark> {
        let features = terms(reading).filter_map(|(line, Term { text, .. })| {
            let meant = self.features.meant_by(text, &[])?;
            Some((line, format!("no feature is named '{text}'; did you mean '{meant}'?")))
        });
        let commands = &reading.commands;
        let mut seen = HashSet::new();
        let unknown = commands.unknown_substitutions.iter().filter(|(_, name)| seen.insert(name));
        let substitutions = unknown.filter_map(|(line, name)| {
            let own = || commands.defined.iter().map(String::as_str);
            if own()
                .chain(reading.test.config.substitutions.iter().map(|rule| &*rule.pattern))
                .any(|key| key == name)
            {
                let why =
                    "it is used before it is defined, or in a substitution that is expanded later";
                return commands
                    .is_settled
                    .then(|| (*line, format!("'{name}' is not expanded: {why}")));
            }
            let meant = if commands.is_settled {
                nearest(name, own().chain(self.substitutions.declared.iter().copied()))
                    .filter(|meant| meant != name)
            } else {
                Some(self.substitutions.meant_by(name, &commands.defined)?)
            };
            let hint = meant.map(|meant| format!("; did you mean '{meant}'?")).unwrap_or_default();
            Some((*line, format!("no substitution is named '{name}'{hint}")))
        });
        features.chain(substitutions).collect()
    }
}

fn terms<'a>(reading: &'a Reading<'_>) -> impl Iterator<Item = (u32, &'a Term)> {
    reading.script.conditions().flat_map(|condition| {
        let plain = condition.expression.terms().into_iter().filter(|term| !term.is_pattern());
        plain.map(|term| (condition.line, term))
    })
}

impl<'a> Names<'a> {
    fn count(&mut self, names: impl Iterator<Item = &'a str>) {
        BTreeSet::from_iter(names)
            .into_iter()
            .for_each(|name| *self.used.entry(name).or_default() += 1);
    }

    fn meant_by<'b>(&'b self, name: &str, own: &'b [String]) -> Option<&'b str> {
        let uses = self.used.get(name).copied().unwrap_or(0);
        if self.declared.contains(name) || name.len() < SHORTEST {
            return None;
        }
        let common =
            self.used.iter().filter(|(_, count)| **count >= COMMON * uses).map(|(name, _)| *name);
        let declared = self.declared.iter().copied().filter(|_| uses < COMMON);
        let mut known = own.iter().map(String::as_str).chain(declared).chain(common);
        known.find(|known| is_slip(name, known))
    }
}

/// Names that differ in their digits, as `sg-16` and `sg-32` do, are different names.
fn is_slip(written: &str, known: &str) -> bool {
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let digits = |name: &str| String::from_iter(name.chars().filter(char::is_ascii_digit));
    let is_other_letter = written.len() == known.len()
        && written.len() <= SHORTEST
        && strsim::hamming(written, known) == Ok(1);
    written != known
        && known.len() >= SHORTEST
        && written.len().abs_diff(known.len()) <= 1
        && !is_other_letter
        && digits(written) == digits(known)
        && osa_distance(&plain(written), &plain(known)) <= 1
}
