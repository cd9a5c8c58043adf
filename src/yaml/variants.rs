//! Chooses among the declared variants, and probes the chosen ones.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};

use super::probe::{Prober, captures};
use super::schema::{self, FindVariants, Probe};
use super::substitutions::redefined;
use crate::features::{Expression, Features};
use crate::suite::{RUN_KEY, Resources, Slots, Survey, Variant};
use crate::text::{shell_quote, suggestion};
use crate::threads::in_parallel;

/// What the layers have said about variants, with `${...}` filled in.
#[derive(Clone, Default)]
pub struct Declarations {
    pub variants: IndexMap<String, schema::Variant>,
    pub selection: Option<String>,
    pub finder: Option<FindVariants>,
    pub probes: Vec<Probe>,
    /// Features that a variant has wherever an expression holds for it.
    pub derived: Vec<(String, Expression)>,
}

impl Declarations {
    /// Adds to an earlier declaration of the same name, so that a suite can adjust a preset's.
    pub fn declare(&mut self, name: &str, new: schema::Variant) {
        let variant = self.variants.entry(name.into()).or_default();
        variant.features.0.extend(new.features.0);
        variant.build_features.0.extend(new.build_features.0);
        variant.suite_features.0.extend(new.suite_features.0);
        variant.env.0.extend(new.env.0);
        variant.substitutions.0.extend(new.substitutions.0);
        variant.slots = new.slots.or(variant.slots.take());
        variant.slot_group = new.slot_group.or(variant.slot_group.take());
        if let Some(slurm) = new.slurm {
            variant.slurm.get_or_insert_default().0.extend(slurm.0);
        }
    }

    /// The chosen variants, and the features that choosing them gives the whole suite. `run_value`
    /// is the suite's own value for `%{run}`, if it has one. `survey` comes with this config's name in it.
    pub fn resolve(
        &self,
        prober: Prober<'_>,
        survey: Option<&(&Survey, String)>,
        run_value: Option<&String>,
    ) -> Result<(Vec<Variant>, Features)> {
        let names = Vec::from_iter(self.chosen_names(prober, survey.is_some())?);
        let probed =
            in_parallel(&names, names.len(), |name| self.variant(name, prober, survey, run_value));
        let variants = probed.into_iter().collect::<Result<_>>()?;
        let chosen = names.iter().map(|name| &self.variants[name.as_str()]);
        Ok((variants, chosen.flat_map(|variant| variant.suite_features.0.clone()).collect()))
    }

    fn chosen_names(&self, prober: Prober<'_>, on_cluster: bool) -> Result<IndexSet<String>> {
        let declared = || self.variants.keys().map(String::as_str);
        let selection = self.selection.as_deref().unwrap_or("all");
        let placed =
            || declared().filter(|name| on_cluster && self.variants[*name].slurm.is_some());
        let mut names = IndexSet::new();
        for name in selection.split([';', ',']).map(str::trim).filter(|name| !name.is_empty()) {
            match (name, &self.finder) {
                _ if self.variants.contains_key(name) => _ = names.insert(name.to_owned()),
                ("all", None) => names.extend(declared().map(str::to_owned)),
                // No one machine of a cluster can list all of its devices.
                ("all", Some(_)) if placed().next().is_some() => {
                    names.extend(placed().map(str::to_owned))
                }
                ("all", Some(finder)) => {
                    let output = prober.output(&finder.command)?;
                    let found = captures(&finder.regex, &output)?;
                    ensure!(
                        declared().any(|name| found.contains(&name)),
                        "`{}` lists none of the variants. It printed:\n{}",
                        finder.command.join(" "),
                        output.trim_end()
                    );
                    names.extend(declared().filter(|name| found.contains(name)).map(str::to_owned));
                }
                _ => bail!("unknown variant '{name}'; {}", suggestion(name, declared())),
            }
        }
        ensure!(!names.is_empty(), "no variant is selected; {}", suggestion("", declared()));
        Ok(names)
    }

    fn variant(
        &self,
        name: &str,
        prober: Prober<'_>,
        survey: Option<&(&Survey, String)>,
        run_value: Option<&String>,
    ) -> Result<Variant> {
        let declared = &self.variants[name];
        let build_features: Features = declared.build_features.0.iter().cloned().collect();
        let mut features: Features =
            declared.features.0.iter().chain(&build_features).cloned().collect();

        let mut environment = prober.environment.clone();
        environment.extend(declared.env.0.iter().map(|(key, value)| (key.into(), value.into())));
        let prober = Prober { environment: &environment, ..prober };
        let probe = || {
            let each = self.probes.iter().map(|probe| prober.features(probe));
            Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
        };
        // A value that comes out empty, such as an unset parameter, asks for nothing.
        let resources = declared.slurm.iter().flat_map(|slurm| slurm.0.clone());
        let resources: Resources = resources.filter(|(_, value)| !value.is_empty()).collect();
        let found = match survey.filter(|_| !self.probes.is_empty()) {
            Some((survey, config)) => {
                survey.features(format!("{config} {name}"), &resources, probe)
            }
            None => probe(),
        };
        features.extend(found.with_context(|| format!("variant '{name}' is not available"))?);
        for (feature, condition) in &self.derived {
            features.extend(condition.holds(&features).then(|| feature.clone()));
        }

        let assignments =
            declared.env.0.iter().map(|(key, value)| format!(" {key}={}", shell_quote(value)));
        let mut run = assignments.collect::<String>().replace('%', "%%");
        if !run.is_empty() {
            run.insert_str(0, "env");
        }
        let mut substitutions: BTreeMap<_, _> =
            declared.substitutions.0.clone().into_iter().collect();
        for value in [substitutions.get(RUN_KEY), run_value].into_iter().flatten() {
            run = redefined(RUN_KEY, value, Some(&run));
        }
        let signature = declared.env.0.first().map(|(key, _)| format!("{key}="));
        let run_signature =
            signature.filter(|signature| run.contains(signature)).unwrap_or_default();
        substitutions.insert(RUN_KEY.into(), run);

        // A group is as wide as its narrowest member says, selected or not.
        let group = declared.slot_group.as_deref().unwrap_or(name);
        let members = self
            .variants
            .iter()
            .filter(|(name, other)| other.slot_group.as_ref().unwrap_or(name) == group);
        let count = members.filter_map(|(_, member)| member.slots.as_ref()?.parse().ok()).min();
        let slots = count.map(|count| Slots { group: group.into(), count });
        Ok(Variant {
            name: name.into(),
            features,
            build_features,
            substitutions,
            run_signature,
            slots,
            resources,
        })
    }
}
