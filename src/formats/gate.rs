//! Makes commands wait for device slots and for `--limit`.

use std::hash::Hash;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::hash::hash_of;
use crate::pattern::Pattern;
use crate::shell::Gate;
use crate::threads::lock;

/// One share of something that at most `capacity` holders may have at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Claim {
    pub key: u64,
    pub capacity: usize,
}

impl Claim {
    pub fn new(identity: impl Hash, capacity: usize) -> Self {
        Self { key: hash_of(identity), capacity }
    }
}

/// Grants claims: all of a request at once, so that requests cannot deadlock.
pub trait Arbiter: Sync {
    fn acquire(&self, claims: &[Claim]);
    fn release(&self, claims: &[Claim]);
}

/// At most `count` commands that match `pattern` run at once.
#[derive(Clone, Debug)]
pub struct Limit {
    pub pattern: &'static Pattern,
    pub count: usize,
}

/// The gate of one running test.
pub struct TestGate<'a> {
    arbiter: &'a dyn Arbiter,
    limits: &'a [Limit],
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    slots: Vec<Claim>,
    signature: String,
    held: Vec<Claim>,
    waited: Duration,
}

impl<'a> TestGate<'a> {
    pub fn new(arbiter: &'a dyn Arbiter, limits: &'a [Limit]) -> Self {
        Self { arbiter, limits, state: Mutex::default() }
    }

    /// From now on, each pipeline whose text holds `signature` needs `slots`.
    pub fn set_slots(&self, slots: Vec<Claim>, signature: &str) {
        let mut state = lock(&self.state);
        (state.slots, state.signature) = (slots, signature.into());
    }

    /// The gate, unless it could never make anything wait.
    pub fn if_limited(&self) -> Option<&dyn Gate> {
        (!self.limits.is_empty()).then_some(self)
    }

    /// Time spent waiting says nothing about the test, so it is left out of the test's time.
    pub fn waited(&self) -> Duration {
        lock(&self.state).waited
    }
}

impl Gate for TestGate<'_> {
    fn enter(&self, stages: &[Vec<String>]) {
        let commands: Vec<String> = stages.iter().map(|words| words.join(" ")).collect();
        let limits = self.limits.iter().filter(|limit| {
            commands.iter().any(|command| limit.pattern.is_found_in(command).unwrap_or(true))
        });
        let mut claims: Vec<Claim> = limits
            .map(|limit| Claim::new(("limit", limit.pattern.source()), limit.count))
            .collect();
        let mut state = lock(&self.state);
        if commands.iter().any(|command| command.contains(&state.signature)) {
            claims.extend(&state.slots);
        }
        claims.sort_unstable();
        claims.dedup_by_key(|claim| claim.key);
        if !claims.is_empty() {
            let clock = Instant::now();
            self.arbiter.acquire(&claims);
            state.waited += clock.elapsed();
        }
        state.held = claims;
    }

    fn leave(&self) {
        let held = std::mem::take(&mut lock(&self.state).held);
        if !held.is_empty() {
            self.arbiter.release(&held);
        }
    }
}

impl Drop for TestGate<'_> {
    /// A test that panics must not keep others waiting for ever.
    fn drop(&mut self) {
        self.leave();
    }
}
