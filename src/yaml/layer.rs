//! Applies the keys of one layer to the config built so far.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::Evaluated;
use super::probe::Prober;
use super::schema::{FindVariants, Layer, List, Map, Probe, Variant};
use super::scope::boolean;
use super::source::Source;
use super::substitutions::redefined;
use crate::features::Expression;
use crate::paths::{canonical, normalize};
use crate::suite::{Format, ListKind, Phase, ShFormat};
use crate::text::suggestion;

pub struct Applier<'a> {
    pub target: &'a mut Evaluated,
    pub source: &'a Source,
    pub is_local: bool,
}

impl Applier<'_> {
    pub fn apply(&mut self, layer: &Layer) -> Result<()> {
        self.refuse_misplaced_keys(layer)?;
        if let Some(condition) = &layer.condition {
            let mut known = self.target.scope.facts.clone();
            known.extend(self.target.config.features.iter().cloned());
            let expression = self.expression(condition)?;
            self.target
                .vocabulary
                .check(&expression)
                .with_context(|| self.source.place_of(condition))?;
            if !expression.holds(&known) {
                return Ok(());
            }
        }
        if let Some(message) = &layer.error {
            bail!("{}: {}", self.source.place_of(message), self.text(message)?);
        }
        self.find_tools(layer)?;
        self.set_listing(layer)?;
        self.set_environment(layer)?;
        self.set_test_settings(layer)?;
        self.set_variants(layer)?;
        for probe in &layer.probes {
            let prober = Prober {
                environment: &self.target.config.environment,
                folder: &self.source.folder,
            };
            let found = prober.features(&self.probe(probe)?);
            self.target
                .config
                .features
                .extend(found.with_context(|| self.source.place_of("probes:"))?);
        }
        layer.when.iter().try_for_each(|block| self.apply(block))
    }

    fn refuse_misplaced_keys(&self, layer: &Layer) -> Result<()> {
        let is_block = !std::ptr::eq(layer, &self.source.layer);
        let file_keys =
            [("extends", !layer.extends.0.is_empty()), ("params", !layer.params.0.is_empty())];
        let suite_keys = [
            ("name", layer.name.is_some()),
            ("source_root", layer.source_root.is_some()),
            ("exec_root", layer.exec_root.is_some()),
            ("params", !layer.params.0.is_empty()),
        ];
        for (key, is_given) in file_keys {
            let place = || self.source.place_of(&format!(" {key}:"));
            ensure!(!(is_given && is_block), "{}: `{key}` cannot be in a `when` block", place());
        }
        for (key, is_given) in suite_keys {
            let place = || self.source.place_of(&format!("{key}:"));
            ensure!(
                !(is_given && self.is_local),
                "{}: only the suite's config can set `{key}`",
                place()
            );
        }
        Ok(())
    }

    fn find_tools(&mut self, layer: &Layer) -> Result<()> {
        for (name, candidates) in &layer.tools.0 {
            let search = self.target.config.environment.get(&OsString::from("PATH"));
            let mut found = None;
            for (position, written) in candidates.0.iter().enumerate() {
                let candidate = self.text(written)?;
                found = which::which_in(&candidate, search, &self.source.folder).ok();
                if found.is_some() {
                    break;
                }
                // Another program must not be tested in place of the one that the user asked for.
                let is_choice = written.starts_with("${")
                    && written.find('}') == Some(written.len() - 1)
                    && !candidate.is_empty();
                ensure!(
                    !is_choice || position + 1 == candidates.0.len(),
                    "{}: {written} is '{candidate}', which is not a program",
                    self.source.place_of(written)
                );
            }
            self.target.scope.set_tool(name, found.map(|path| path.display().to_string()));
        }
        Ok(())
    }

    fn set_listing(&mut self, layer: &Layer) -> Result<()> {
        if let Some(name) = &layer.name {
            self.target.listing.name = self.text(name)?;
        }
        if let Some(root) = &layer.source_root {
            let root = canonical(&self.path(root)?);
            self.target.scope.set("source_root", root.display());
            self.target.listing.source_root = Some(root);
        }
        if let Some(root) = &layer.exec_root {
            let root = canonical(&self.path(root)?);
            self.target.scope.set("exec_root", root.display());
            self.target.listing.exec_root = Some(root);
        }
        if let Some(suffixes) = &layer.suffixes {
            self.target.listing.suffixes = self.list(suffixes)?;
        }
        let excludes = self.list(&layer.excludes)?;
        self.target.listing.excludes.extend(excludes);
        Ok(())
    }

    fn set_environment(&mut self, layer: &Layer) -> Result<()> {
        let passed =
            layer.pass_env.0.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        let set =
            self.map(&layer.env)?.0.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.target.config.environment.extend(passed.chain(set));
        for (name, folders) in &layer.prepend_env.0 {
            let folders = self.list(folders)?;
            let folders =
                folders.iter().map(|folder| normalize(&self.source.folder, Path::new(folder)));
            let value = self.target.config.environment.entry(name.into()).or_default();
            let earlier = std::env::split_paths(value).filter(|path| !path.as_os_str().is_empty());
            *value = std::env::join_paths(folders.chain(earlier))
                .with_context(|| self.source.place_of(name))?;
        }
        Ok(())
    }

    fn set_test_settings(&mut self, layer: &Layer) -> Result<()> {
        for (key, value) in self.map(&layer.substitutions)?.0 {
            ensure!(!key.is_empty(), "{}: a key is empty", self.source.place_of("substitutions:"));
            let value = redefined(&key, &value, self.target.substitutions.get(&key));
            self.target.substitutions.insert(key, value);
        }
        for (kind, files) in [
            (ListKind::XFail, &layer.xfail_files),
            (ListKind::Unsupported, &layer.unsupported_files),
        ] {
            for file in &files.0 {
                let file = self.path(file)?;
                self.target.config.extras.lists.push((kind, file));
            }
        }
        let (features, requires) =
            (self.list(&layer.features)?, self.expressions(&layer.requires)?);
        if let Some(spaced) = features.iter().find(|feature| feature.contains(' ')) {
            bail!(
                "{}: a feature cannot hold a space; separate '{spaced}' with commas",
                self.source.place_of(spaced)
            );
        }
        let groups =
            layer.parallelism_groups.0.iter().map(|(name, size)| (name.clone(), size.get()));
        self.target.parallelism_groups.extend(groups);
        if let Some(group) = &layer.parallelism_group {
            ensure!(
                self.target.parallelism_groups.contains_key(group),
                "{}: '{group}' is not in `parallelism_groups`",
                self.source.place_of("parallelism_group:")
            );
            self.target.config.parallelism_group = Some(group.clone());
        }
        let timeout = self.number("timeout", layer.timeout.as_ref(), "whole seconds")?;
        let retries = self.number("retries", layer.retries.as_ref(), "a whole number")?;
        let unsupported = self.switch("unsupported", layer.unsupported.as_ref())?;
        let pipefail = self.switch("pipefail", layer.pipefail.as_ref())?;
        let warm_tools = self.switch("warm_tools", layer.warm_tools.as_ref())?;
        let external_shell = self.switch("external_shell", layer.external_shell.as_ref())?;
        let config = &mut self.target.config;
        config.features.extend(features);
        config.extras.requires.extend(requires);
        config.extras.refused_directives.extend(layer.refused_directives.0.iter().cloned());
        config.unsupported = unsupported.unwrap_or(config.unsupported);
        config.timeout = timeout.unwrap_or(config.timeout);
        config.retries = retries.unwrap_or(config.retries);
        config.pipefail = pipefail.unwrap_or(config.pipefail);
        config.warm_tools = warm_tools.or(config.warm_tools);
        if let Some(external_shell) = external_shell {
            config.format = Format::Sh(ShFormat { external_shell, preamble: Vec::new() });
        }
        Ok(())
    }

    fn set_variants(&mut self, layer: &Layer) -> Result<()> {
        let mut declared = self.target.declarations.clone();
        for (name, variant) in &layer.variants.0 {
            let slots: Option<NonZeroUsize> =
                self.number("slots", variant.slots.as_ref(), "1 or more")?;
            let variant = Variant {
                features: List(self.list(&variant.features)?),
                build_features: List(self.list(&variant.build_features)?),
                suite_features: List(self.list(&variant.suite_features)?),
                env: self.map(&variant.env)?,
                substitutions: self.map(&variant.substitutions)?,
                slots: slots.map(|slots| slots.to_string()),
                slot_group: variant.slot_group.clone(),
                slurm: variant.slurm.as_ref().map(|slurm| self.resources(slurm)).transpose()?,
            };
            declared.declare(name, variant);
        }
        if let Some(selection) = &layer.select_variants {
            declared.selection = Some(self.text(selection)?);
        }
        if let Some(FindVariants { command, regex }) = &layer.find_variants {
            declared.finder =
                Some(FindVariants { command: self.texts(command)?, regex: regex.clone() });
        }
        for probe in &layer.variant_probes {
            declared.probes.push(self.probe(probe)?);
        }
        for (feature, condition) in &layer.variant_features.0 {
            declared.derived.push((feature.clone(), self.expression(condition)?));
        }
        self.target.declarations = declared;
        self.target.variants_changed |= !layer.variants.0.is_empty()
            || layer.select_variants.is_some()
            || layer.find_variants.is_some()
            || !layer.variant_probes.is_empty()
            || !layer.variant_features.0.is_empty()
            || layer.substitutions.0.contains_key(crate::suite::RUN_KEY);

        if let Some(phase) = &layer.phase {
            let phase = Phase::deserialize(StrDeserializer::<Error>::new(&self.text(phase)?));
            self.target.config.extras.variants.phase =
                phase.with_context(|| self.source.place_of("phase:"))?;
        }
        let known =
            layer.known_features.as_ref().map(|known| self.expressions(known)).transpose()?;
        let variants = &mut self.target.config.extras.variants;
        if let Some(known) = known {
            variants.known_features.get_or_insert_default().extend(known);
        }
        variants.separators.extend(layer.separators.0.clone());
        variants.run_phase_keys.extend(layer.run_phase_keys.0.iter().cloned());
        variants.all_variants_keys.extend(layer.all_variants_keys.0.iter().cloned());
        Ok(())
    }

    fn number<T: FromStr>(
        &self,
        key: &str,
        written: Option<&String>,
        kind: &str,
    ) -> Result<Option<T>> {
        let Some(written) = written else { return Ok(None) };
        let text = self.text(written)?;
        let place = || self.source.place_of(&format!("{key}:"));
        let number = text
            .parse()
            .ok()
            .with_context(|| format!("{}: `{key}` must be {kind}, not '{text}'", place()));
        number.map(Some)
    }

    fn switch(&self, key: &str, written: Option<&String>) -> Result<Option<bool>> {
        let value = written.map(|written| boolean(&format!("`{key}`"), &self.text(written)?));
        value.transpose().with_context(|| self.source.place_of(&format!("{key}:")))
    }

    fn resources(&self, written: &Map<String>) -> Result<Map<String>> {
        const KEYS: [&str; 9] = [
            "gres",
            "constraint",
            "partition",
            "gpus",
            "cpus-per-task",
            "mem",
            "time",
            "qos",
            "account",
        ];
        if let Some(key) = written.0.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let place = self.source.place_of(&format!("{key}:"));
            bail!("{place}: unknown resource '{key}'; {}", suggestion(key, KEYS));
        }
        self.map(written)
    }

    fn probe(&self, probe: &Probe) -> Result<Probe> {
        Ok(Probe { command: self.texts(&probe.command)?, ..probe.clone() })
    }

    fn text(&self, text: &str) -> Result<String> {
        self.target.scope.interpolate(text).with_context(|| self.source.place_of(text))
    }

    /// An item that comes out empty, such as an unset parameter, is dropped.
    fn texts(&self, texts: &[String]) -> Result<Vec<String>> {
        let filled = texts.iter().map(|text| self.text(text));
        filled.filter(|text| !text.as_ref().is_ok_and(String::is_empty)).collect()
    }

    fn list(&self, list: &List) -> Result<Vec<String>> {
        self.texts(&list.0)
    }

    fn map(&self, map: &Map<String>) -> Result<Map<String>> {
        let filled = map.0.iter().map(|(key, value)| Ok((key.clone(), self.text(value)?)));
        filled.collect::<Result<_>>().map(Map)
    }

    fn path(&self, text: &str) -> Result<PathBuf> {
        Ok(normalize(&self.source.folder, Path::new(&self.text(text)?)))
    }

    fn expression(&self, text: &str) -> Result<Expression> {
        Expression::parse(&self.text(text)?).with_context(|| self.source.place_of(text))
    }

    fn expressions(&self, list: &List) -> Result<Vec<Expression>> {
        list.0.iter().map(|text| self.expression(text)).collect()
    }
}
