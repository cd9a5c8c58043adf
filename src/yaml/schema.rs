//! The keys of `lit.yaml`, as `docs/lit-yaml.md` describes them.

use std::fmt;
use std::marker::PhantomData;

use indexmap::IndexMap;
use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// A config file, or one of its `when` blocks.
#[derive(Debug, Default, serde::Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Layer {
    #[serde(rename = "if", deserialize_with = "never_null")]
    pub condition: Option<String>,
    pub extends: List,
    pub name: Option<String>,
    pub source_root: Option<String>,
    pub exec_root: Option<String>,
    pub suffixes: Option<List>,
    pub excludes: List,
    pub params: Map<Param>,
    pub tools: Map<List>,
    pub error: Option<String>,
    pub unsupported: Option<String>,
    pub requires: List,
    pub features: List,
    pub pass_env: List,
    pub env: Map<String>,
    pub prepend_env: Map<List>,
    pub substitutions: Map<String>,
    /// Numbers and booleans are read as text, since they may be parameters.
    pub timeout: Option<String>,
    pub retries: Option<String>,
    pub pipefail: Option<String>,
    pub warm_tools: Option<String>,
    pub external_shell: Option<String>,
    pub parallelism_groups: Map<std::num::NonZeroUsize>,
    pub parallelism_group: Option<String>,
    pub xfail_files: List,
    pub unsupported_files: List,
    pub refused_directives: List,
    pub probes: Vec<Probe>,
    pub variants: Map<Variant>,
    pub select_variants: Option<String>,
    pub find_variants: Option<FindVariants>,
    pub variant_probes: Vec<Probe>,
    pub variant_features: Map<String>,
    pub separators: Map<String>,
    pub phase: Option<String>,
    pub run_phase_keys: List,
    pub all_variants_keys: List,
    pub known_features: Option<List>,
    pub when: Vec<Layer>,
}

#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Param {
    #[serde(rename = "type")]
    pub kind: Option<ParamKind>,
    pub default: Option<String>,
    pub choices: List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParamKind {
    Bool,
    Int,
    String,
}

#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Variant {
    pub features: List,
    pub build_features: List,
    pub suite_features: List,
    pub env: Map<String>,
    pub substitutions: Map<String>,
    pub slots: Option<String>,
    pub slot_group: Option<String>,
    pub slurm: Option<Map<String>>,
}

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub command: Vec<String>,
    /// Added if the command succeeds. Without these, it must succeed.
    #[serde(default)]
    pub features: List,
    #[serde(default)]
    pub scan: Vec<Scan>,
}

/// Turns lines of a probe's output into features.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scan {
    #[serde(rename = "match")]
    pub regex: String,
    /// With `{}` for the text taken from the first group.
    pub feature: String,
    #[serde(default)]
    pub take: Take,
    #[serde(default)]
    pub required: bool,
}

#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Take {
    /// The text of each matching line.
    #[default]
    Text,
    /// That text in lower case, with a dash for each run of other characters.
    Slug,
    /// Each word that all matching lines have.
    CommonWords,
}

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FindVariants {
    pub command: Vec<String>,
    #[serde(rename = "match")]
    pub regex: String,
}

/// An empty `if:` must be an error, not a block that always applies.
fn never_null<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    String::deserialize(input).map(Some)
}

/// A list of strings, which may be written without brackets.
#[derive(Clone, Debug, Default)]
pub struct List(pub Vec<String>);

impl<'de> Deserialize<'de> for List {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items;
        impl<'de> Visitor<'de> for Items {
            type Value = List;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a string or a list of strings")
            }

            fn visit_unit<E>(self) -> Result<List, E> {
                Ok(List::default())
            }

            fn visit_str<E>(self, item: &str) -> Result<List, E> {
                Ok(List(item.split(", ").map(Into::into).collect()))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<List, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(List)
            }
        }
        deserializer.deserialize_any(Items)
    }
}

/// A mapping that keeps its order and refuses a repeated key, which would hide the first.
#[derive(Clone, Debug)]
pub struct Map<T>(pub IndexMap<String, T>);

impl<T> Default for Map<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Map<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
            type Value = Map<T>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a mapping")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Map<T>, A::Error> {
                let mut map = IndexMap::new();
                while let Some((key, value)) = entries.next_entry::<String, T>()? {
                    if map.insert(key.clone(), value).is_some() {
                        return Err(de::Error::custom(format_args!("`{key}` is given twice")));
                    }
                }
                Ok(Map(map))
            }
        }
        deserializer.deserialize_map(Entries(PhantomData))
    }
}
