//! The names that could hold in an `if`, on any machine. Any other is a slip, which would skip its
//! block without a word.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::schema::{Layer, ParamKind};
use crate::features::Expression;
use crate::text::suggestion;

const BUILT_IN: &str =
    "true false linux windows darwin system-linux system-windows system-darwin valgrind vg_leak";

#[derive(Clone, Default)]
pub struct Vocabulary {
    names: BTreeSet<String>,
    /// How names begin whose ends are filled in later.
    starts: BTreeSet<String>,
}

impl Vocabulary {
    /// Takes in every block, whether it will apply or not.
    pub fn learn(&mut self, layer: &Layer) {
        let probed = layer.probes.iter().flat_map(|probe| {
            probe.features.0.iter().chain(probe.scan.iter().map(|scan| &scan.feature))
        });
        for name in layer.features.0.iter().chain(layer.tools.0.keys()).chain(probed) {
            match name.split_once(['$', '{']) {
                Some((start, _)) => self.starts.insert(start.into()),
                None => self.names.insert(name.clone()),
            };
        }
        layer.when.iter().for_each(|block| self.learn(block));
    }

    pub fn learn_param(&mut self, name: &str, kind: ParamKind, choices: &[String]) {
        let values =
            if kind == ParamKind::Bool { &["true".into(), "false".into()] } else { choices };
        self.names.insert(name.into());
        self.names.extend(values.iter().map(|value| format!("{name}={value}")));
        self.starts.extend(values.is_empty().then(|| format!("{name}=")));
    }

    pub fn check(&self, condition: &Expression) -> Result<()> {
        let known = || self.names.iter().map(String::as_str).chain(BUILT_IN.split(' '));
        for name in
            condition.terms().into_iter().filter(|term| !term.is_pattern()).map(|term| &term.text)
        {
            if !known().any(|known| known == name)
                && !self.starts.iter().any(|start| name.starts_with(start))
            {
                bail!(
                    "'{name}' is no feature, tool or parameter of this config; {}",
                    suggestion(name, known())
                );
            }
        }
        Ok(())
    }
}
