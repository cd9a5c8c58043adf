//! `lit.yaml` and `lit.local.yaml`: configs that need no Python.

mod layer;
mod probe;
mod schema;
mod scope;
mod source;
mod substitutions;
mod variants;
mod vocabulary;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use crate::features::{Features, system_features};
use crate::paths::canonical;
use crate::settings::Settings;
use crate::suite::{
    Config, Finder, Format, Listing, Phase, RUN_KEY, ShFormat, Survey, Switches,
    default_environment,
};
use layer::Applier;
use probe::Prober;
use schema::Param;
use scope::Scope;
use source::{Source, read_with_bases};
use variants::Declarations;
use vocabulary::Vocabulary;

/// Enough rounds for any chain of DEFINEs; configured substitutions need only one.
const RECURSION_LIMIT: u32 = 32;

/// A config with all its layers applied. A local config continues from a copy.
#[derive(Clone)]
pub struct Evaluated {
    listing: Listing,
    config: Config,
    scope: Scope,
    vocabulary: Vocabulary,
    substitutions: IndexMap<String, String>,
    parallelism_groups: BTreeMap<String, usize>,
    declarations: Declarations,
    /// Whether variants must be chosen and probed again.
    variants_changed: bool,
    /// What the chosen variants add to the suite's features.
    variant_suite_features: Features,
    forced_timeout: Option<u64>,
    /// On a cluster: the survey, and what tells this `--matrix` cell from the others in it.
    survey: Option<(Arc<Survey>, String)>,
}

pub fn load_suite(
    file: &Path,
    params: &BTreeMap<String, String>,
    settings: &Settings,
) -> Result<Evaluated> {
    let sources = read_with_bases(file)?;
    let root = canonical(file.parent().unwrap_or(file));
    let mut scope = Scope::default();
    scope.set("source_root", root.display());
    scope.set("exec_root", root.display());
    let mut vocabulary = Vocabulary::default();
    read_params(&sources, params, &mut scope, &mut vocabulary)?;

    let valgrind = [
        ("valgrind", settings.valgrind),
        ("vg_leak", settings.valgrind && settings.valgrind_leak_check),
    ];
    let mut evaluated = Evaluated {
        listing: Listing {
            name: root.file_name().unwrap_or_default().display().to_string(),
            finder: Finder::Suffixes,
            ..Listing::default()
        },
        config: Config {
            format: Format::Sh(ShFormat::default()),
            environment: default_environment(&settings.path, &std::env::vars_os().collect()),
            features: valgrind
                .iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(name, _)| (*name).into())
                .chain(system_features())
                .collect(),
            recursion_limit: Some(RECURSION_LIMIT),
            pipefail: true,
            retries: settings.max_retries.unwrap_or(0),
            switches: Switches {
                no_execute: settings.no_execute,
                per_test_coverage: settings.per_test_coverage,
                valgrind: settings.valgrind_command(),
                bash: None,
            },
            ..Config::default()
        },
        vocabulary,
        scope,
        substitutions: IndexMap::new(),
        parallelism_groups: BTreeMap::new(),
        declarations: Declarations::default(),
        variants_changed: false,
        variant_suite_features: Features::new(),
        forced_timeout: settings.timeout,
        survey: settings.survey.clone().map(|survey| (survey, format!("{params:?}"))),
    };
    evaluated.apply(file, &sources, false)?;
    Ok(evaluated)
}

/// Parameters are settled before any layer applies, so that a suite can change a preset's default.
fn read_params(
    sources: &[Source],
    given: &BTreeMap<String, String>,
    scope: &mut Scope,
    vocabulary: &mut Vocabulary,
) -> Result<()> {
    let mut declared: IndexMap<&str, (Param, &Source)> = IndexMap::new();
    for source in sources {
        for (name, param) in &source.layer.params.0 {
            let mut param = param.clone();
            if let Some((earlier, _)) = declared.get(name.as_str()) {
                param.kind = param.kind.or(earlier.kind);
                param.default = param.default.or(earlier.default.clone());
                param.choices.0.extend(earlier.choices.0.iter().cloned());
            }
            declared.insert(name, (param, source));
        }
    }
    for (name, (param, source)) in declared {
        scope.set("config_dir", source.folder.display());
        let place = || source.place_of(&format!("{name}:"));
        let kind = scope.set_param(name, &param, given.get(name)).with_context(place)?;
        vocabulary.learn_param(name, kind, &param.choices.0);
    }
    Ok(())
}

impl Evaluated {
    pub fn load_local(&self, file: &Path) -> Result<Self> {
        let mut local = self.clone();
        local.apply(file, &read_with_bases(file)?, true)?;
        Ok(local)
    }

    fn apply(&mut self, file: &Path, sources: &[Source], is_local: bool) -> Result<()> {
        sources.iter().for_each(|source| self.vocabulary.learn(&source.layer));
        for source in sources {
            self.scope.set("config_dir", source.folder.display());
            Applier { target: self, source, is_local }.apply(&source.layer)?;
        }
        if self.config.unsupported {
            return Ok(());
        }
        if self.declarations.variants.is_empty() {
            let is_whole = self.config.extras.variants.phase == Phase::Full;
            ensure!(is_whole, "{}: `phase` needs at least one variant", file.display());
            return Ok(());
        }
        let is_external =
            matches!(&self.config.format, Format::Sh(format) if format.external_shell);
        ensure!(!is_external, "{}: variants need the internal shell", file.display());
        if std::mem::take(&mut self.variants_changed) {
            let folder = file.parent().unwrap_or(file);
            let prober = Prober { environment: &self.config.environment, folder };
            let survey = (self.survey.as_ref())
                .map(|(survey, cell)| (&**survey, format!("{} {cell}", file.display())));
            let resolved =
                self.declarations.resolve(prober, survey.as_ref(), self.substitutions.get(RUN_KEY));
            (self.config.extras.variants.selected, self.variant_suite_features) =
                resolved.with_context(|| file.display().to_string())?;
        }
        Ok(())
    }

    pub fn listing(&self) -> &Listing {
        &self.listing
    }

    pub fn params(&self) -> &BTreeMap<String, String> {
        &self.scope.params
    }

    pub fn parallelism_groups(&self) -> BTreeMap<String, usize> {
        self.parallelism_groups.clone()
    }

    pub fn config(&self, temp_dir: Option<&Path>) -> Config {
        let mut config = self.config.clone();
        config.timeout = self.forced_timeout.unwrap_or(config.timeout);
        config.features.extend(self.variant_suite_features.iter().cloned());
        if let Some(temp_dir) = temp_dir {
            let names = ["TMP", "TMPDIR", "TEMP", "TEMPDIR"];
            config.environment.extend(names.map(|name| (name.into(), temp_dir.into())));
        }

        let variants = &mut config.extras.variants;
        variants.declared = self.declarations.variants.keys().cloned().collect();
        variants.is_narrowed = variants.selected.len() < variants.declared.len()
            && self.declarations.selection.as_ref().is_some_and(|names| names != "all");
        let mut table = self.substitutions.clone();
        let declared = self.declarations.variants.values();
        let variant_keys: Vec<&String> =
            declared.flat_map(|variant| variant.substitutions.0.keys()).collect();
        let phase_keys = variants.run_phase_keys.iter().chain(&variants.all_variants_keys);
        for key in phase_keys.chain(variant_keys.iter().copied()) {
            table.entry(key.clone()).or_default();
        }
        for variant in &mut variants.selected {
            variant.features.extend(config.features.iter().cloned());
            for &key in &variant_keys {
                variant.substitutions.entry(key.clone()).or_insert_with(|| table[key].clone());
            }
        }
        // A variant's keys get their values when a test runs. Here they only take their place in
        // the order, for which all of their values count.
        for (key, value) in variants.selected.iter().flat_map(|variant| &variant.substitutions) {
            table.entry(key.clone()).or_default().extend([" ", value]);
        }
        config.substitutions = substitutions::in_order(&table);
        config
    }
}
