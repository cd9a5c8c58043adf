//! Variants: the backends that one build of a test is run on.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::features::{Expression, Features};

/// The substitution that makes a line run once for each variant.
pub const RUN_KEY: &str = "%{run}";

#[derive(Clone, Debug, Default)]
pub struct Variants {
    /// In the order that they run. Empty in a suite without variants.
    pub selected: Vec<Variant>,
    /// The names of all variants, selected or not.
    pub declared: Vec<String>,
    /// Whether the run chose some of them by name, and so says nothing of the others.
    pub is_narrowed: bool,
    pub phase: Phase,
    /// Keys that put a line in the run phase, to run once.
    pub run_phase_keys: Vec<String>,
    /// Keys that put a line in the run phase, to run once with a slot of every variant.
    pub all_variants_keys: Vec<String>,
    /// What joins the variants' values of a key on a line that they share; a space by default.
    pub separators: BTreeMap<String, String>,
    /// If set, features that match none of these are unknown, and rule no test out.
    pub known_features: Option<Vec<Expression>>,
}

#[derive(Clone, Debug, Default)]
pub struct Variant {
    pub name: Arc<str>,
    /// Its own, and the config's.
    pub features: Features,
    /// Those that `%if` sees on every line of a test that this variant is built for.
    pub build_features: Features,
    /// Literal keys with their values here. `RUN_KEY` is always among them.
    pub substitutions: BTreeMap<String, String>,
    /// Text that only a command started through `%{run}` holds; empty if there is none.
    pub run_signature: String,
    pub slots: Option<Slots>,
    pub resources: Resources,
}

/// The `sbatch` options, without their dashes, that lead to a node with a variant's device.
pub type Resources = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Slots {
    /// Variants on one physical device share a group.
    pub group: String,
    pub count: usize,
}

/// Which lines of each test run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    #[default]
    Full,
    BuildOnly,
    RunOnly,
}
