//! What one Python process has sent before. A format passes the same substitutions, features and
//! environment for test after test, and sending them costs more than using them.

use std::collections::HashMap;

use serde::Deserialize;

use crate::script::TestPaths;
use crate::suite::{Environment, Features, Substitution};

#[derive(Default)]
pub struct Memory {
    pub substitutions: Slots<Vec<Substitution>>,
    pub features: Slots<Features>,
    pub environments: Slots<Environment>,
    /// What the built-in substitutions were last asked for.
    pub paths: Option<TestPaths>,
}

/// A slot's number, with its new content unless that has stayed the same.
#[derive(Deserialize)]
pub struct Shared<T>(u8, Option<T>);

#[derive(Default)]
pub struct Slots<T>(HashMap<u8, T>);

impl<T> Slots<T> {
    pub fn get<Sent: Into<T>>(&mut self, Shared(slot, new): Shared<Sent>) -> Result<&T, String> {
        self.0.extend(new.map(|new| (slot, new.into())));
        self.0.get(&slot).ok_or_else(|| format!("slot {slot} was never filled"))
    }
}
