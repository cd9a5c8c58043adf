//! What the machines of a cluster must agree on when each reads the configs for itself.
//!
//! Only a node with a variant's device can probe it, yet the nodes that build for it need its
//! features too. So it is probed once, and all others are told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::{Features, Resources};
use crate::threads::lock;

/// What the probes found, for each variant of each config.
pub type Probed = BTreeMap<String, Features>;

#[derive(Debug)]
pub enum Role {
    /// Needs no features, and notes where to ask for them.
    Submitter,
    /// Probes the variants that have these resources.
    Surveyor(Resources),
    /// Takes what the surveyors found.
    Runner,
}

#[derive(Debug)]
pub struct Survey {
    /// The submitter's. The names of GoogleTest shards depend on it.
    pub cores: usize,
    role: Role,
    probed: Mutex<Probed>,
    wanted: Mutex<BTreeSet<Resources>>,
}

impl Survey {
    pub fn new(role: Role, cores: usize, probed: Probed) -> Self {
        Self { cores, role, probed: probed.into(), wanted: Mutex::default() }
    }

    pub fn features(
        &self,
        variant: String,
        resources: &Resources,
        probe: impl FnOnce() -> Result<Features>,
    ) -> Result<Features> {
        match &self.role {
            Role::Submitter => _ = lock(&self.wanted).insert(resources.clone()),
            Role::Surveyor(here) if here == resources => self.add([(variant, probe()?)].into()),
            Role::Surveyor(_) => {}
            Role::Runner => {
                let found = lock(&self.probed).get(&variant).cloned();
                return found.context("the submitter's config did not select it");
            }
        }
        Ok(Features::new())
    }

    /// Where surveyors have yet to be sent.
    pub fn take_wanted(&self) -> BTreeSet<Resources> {
        std::mem::take(&mut lock(&self.wanted))
    }

    pub fn add(&self, probed: Probed) {
        lock(&self.probed).extend(probed);
    }

    pub fn probed(&self) -> Probed {
        lock(&self.probed).clone()
    }
}
