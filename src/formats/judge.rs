//! Applies REQUIRES, UNSUPPORTED and XFAIL, and what the command line says, to one variant.

use crate::features::{Expression, Features, Term};
use crate::outcome::{Outcome, Verdict};
use crate::script::{Condition, Script};
use crate::select::{Expected, Reason};
use crate::suite::Config;

pub struct Judge<'a> {
    pub config: &'a Config,
    pub features: &'a Features,
    pub script: &'a Script,
    pub expected: &'a Expected,
}

impl Judge<'_> {
    /// The verdict of a test that must not run.
    pub fn refusal(&self) -> Option<(Verdict, Outcome)> {
        if self.expected.exclude_xfail && self.expects_failure() {
            return Some((Verdict::Excluded, Outcome::from_text("excluding XFAIL tests")));
        }
        let missing = self.missing_from(self.features);
        let mut present = self.matching(expressions(&self.script.unsupported), self.features, true);
        let listed = self.expected.unsupported.as_ref();
        present.splice(0..0, listed.map(|_| "lit-unsupported-marker".into()));
        let limits = &self.config.limit_to_features;

        let outcome = if !missing.is_empty() {
            let text =
                format!("Test requires the following unavailable features: {}", missing.join(", "));
            Outcome { missing_features: missing, ..Outcome::from_text(text) }
        } else if !present.is_empty() && !self.expected.unsupported_not {
            let text = format!(
                "Test does not support the following features and/or targets: {}",
                present.join(", ")
            );
            Outcome {
                notes: Vec::from_iter(listed.and_then(Reason::note)),
                ..Outcome::from_text(text)
            }
        } else if !limits.is_empty() && self.missing_from(&(self.features - limits)).is_empty() {
            Outcome::from_text(format!(
                "Test does not require any of the features specified in limit_to_features: {}",
                Vec::from_iter(limits.iter().map(String::as_str)).join(", ")
            ))
        } else {
            return None;
        };
        Some((Verdict::Unsupported, outcome))
    }

    pub fn expects_failure(&self) -> bool {
        !self.expected.xfail_not
            && (self.expected.xfail.is_some()
                || expressions(&self.script.xfails).any(|xfail| xfail.holds(self.features)))
    }

    /// Turns PASS into XPASS and FAIL into XFAIL if the test is expected to fail.
    pub fn conclude(&self, (verdict, mut outcome): (Verdict, Outcome)) -> (Verdict, Outcome) {
        if !self.expects_failure() {
            return (verdict, outcome);
        }
        outcome.notes.extend(self.expected.xfail.as_ref().and_then(Reason::note));
        (verdict.when_failure_expected(), outcome)
    }

    fn missing_from(&self, features: &Features) -> Vec<String> {
        let required = self.config.extras.requires.iter().chain(expressions(&self.script.requires));
        self.matching(required, features, false)
    }

    /// The expressions that are known to have `value`.
    fn matching<'e>(
        &self,
        all: impl Iterator<Item = &'e Expression>,
        features: &Features,
        value: bool,
    ) -> Vec<String> {
        let known = self.config.extras.variants.known_features.as_ref();
        let value_of = |term: &Term| {
            let is_present = term.is_in(features);
            let is_known = |known: &Vec<Expression>| {
                let name = Features::from([term.text.clone()]);
                known.iter().any(|known| known.holds(&name))
            };
            (is_present || known.is_none_or(is_known)).then_some(is_present)
        };
        all.filter(|expression| expression.judge(&value_of) == Some(value))
            .map(|expression| expression.text().into())
            .collect()
    }
}

fn expressions(conditions: &[Condition]) -> impl Iterator<Item = &Expression> {
    conditions.iter().map(|condition| &condition.expression)
}
