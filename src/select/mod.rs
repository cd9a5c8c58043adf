//! Decides which tests run, on which variants, and in what order.

pub mod balance;
mod expectations;
mod filter;
pub mod lists;
pub mod times;

use std::collections::HashMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::diagnostics::Diagnostics;
use crate::outcome::{Handover, TestName};
use crate::suite::{Test, Variant};
pub use expectations::{Expectations, Expected, Names, Reason};
pub use filter::Filter;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// By name
    Lexical,
    /// Shuffled
    Random,
    /// Last run's failures first, then its slowest tests
    #[default]
    Smart,
}

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 1.
    pub number: usize,
    pub count: usize,
}

#[derive(Default)]
pub struct Selection {
    pub order: Order,
    pub filter: Filter,
    pub only_failed: bool,
    pub shard: Option<Shard>,
    /// From `--shard-times`: seconds, by the test's path.
    pub shard_times: Option<HashMap<String, f64>>,
    pub max_tests: Option<usize>,
}

/// A test and those of its variants that share one fate: to run, or to be left out.
#[derive(Clone)]
pub struct Planned {
    pub test: Test,
    /// Positions in `test.variants()`; `None` for all of them.
    only: Option<Box<[usize]>>,
    /// From `times::previous`.
    pub previous_seconds: f64,
    pub stage: Stage,
}

/// How much of a test with variants runs on this machine.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Whole,
    /// The leading lines that need no device.
    Build,
    /// All that follows those.
    Run(Box<Handover>),
}

impl Planned {
    pub fn new(test: Test, previous_seconds: f64) -> Self {
        Self { test, only: None, previous_seconds, stage: Stage::Whole }
    }

    pub fn variants(&self) -> impl Iterator<Item = Option<&Variant>> {
        let is_chosen = |index: &usize| self.only.as_ref().is_none_or(|only| only.contains(index));
        self.test
            .variants()
            .enumerate()
            .filter(move |(index, _)| is_chosen(index))
            .map(|(_, variant)| variant)
    }

    /// The names of its results.
    pub fn names(&self) -> impl Iterator<Item = TestName> {
        self.variants().map(|variant| self.test.name_on(variant))
    }

    /// The same test on the variants that `keep` accepts, if there are any.
    pub fn narrowed(&self, keep: impl Fn(&TestName) -> bool) -> Option<Self> {
        let all = self.test.variants().map(|variant| self.test.name_on(variant));
        let only: Box<[usize]> =
            all.enumerate().filter(|(_, name)| keep(name)).map(|(index, _)| index).collect();
        (!only.is_empty()).then(|| Self { only: Some(only), ..self.clone() })
    }
}

#[derive(Default)]
pub struct Plan {
    /// In the order that they start.
    pub runs: Vec<Planned>,
    pub excluded: Vec<Planned>,
    /// How many tests the filters admitted, before sharding.
    pub admitted: usize,
}

impl Plan {
    /// The suite whose exec root holds the run's results file.
    pub fn outermost_suite(&self) -> Option<&crate::suite::Suite> {
        let suites = self.runs.iter().map(|run| &*run.test.suite);
        suites.min_by_key(|suite| suite.exec_root.as_os_str().len())
    }
}

impl Selection {
    pub fn plan(&self, mut tests: Vec<Test>, diagnostics: &Diagnostics) -> Result<Plan> {
        tests.sort_by(|a, b| (&a.suite.name, &a.path).cmp(&(&b.suite.name, &b.path)));
        let times = times::previous(&tests);
        let mut plan = Plan { runs: Vec::with_capacity(tests.len()), ..Plan::default() };
        for (test, previous_seconds) in tests.into_iter().zip(times) {
            self.admit(Planned::new(test, previous_seconds), &mut plan)?;
        }
        plan.admitted = plan.runs.len();
        if let Some(shard) = self.shard.filter(|_| plan.admitted > 0) {
            match &self.shard_times {
                Some(times) => plan.keep_balanced_shard(shard, times, diagnostics),
                None => plan.keep_shard(shard, diagnostics),
            }
        }
        match self.order {
            Order::Lexical => {}
            Order::Random => fastrand::shuffle(&mut plan.runs),
            Order::Smart => plan.runs.sort_by(|a, b| {
                let (a, b) = (a.previous_seconds, b.previous_seconds);
                (b < 0.0).cmp(&(a < 0.0)).then(b.abs().total_cmp(&a.abs()))
            }),
        }
        if let Some(most) = self.max_tests.filter(|most| *most < plan.runs.len()) {
            plan.excluded.extend(plan.runs.drain(most..));
        }
        Ok(plan)
    }

    fn admit(&self, planned: Planned, plan: &mut Plan) -> Result<()> {
        if self.only_failed && planned.previous_seconds >= 0.0 {
            plan.excluded.push(planned);
        } else if self.filter.admits_all() {
            plan.runs.push(planned);
        } else {
            let mut admitted = Vec::new();
            for name in planned.names() {
                admitted.extend(self.filter.admits(&name)?.then_some(name));
            }
            plan.runs.extend(planned.narrowed(|name| admitted.contains(name)));
            plan.excluded.extend(planned.narrowed(|name| !admitted.contains(name)));
        }
        Ok(())
    }
}

impl Plan {
    /// Deals the tests out in name order. lit deals them in its smart order, which differs between
    /// machines, so that tests get lost or run twice.
    fn keep_shard(&mut self, Shard { number, count }: Shard, diagnostics: &Diagnostics) {
        let total = self.runs.len();
        self.keep(|index| index % count + 1 == number);
        let size = self.runs.len();
        let first = (0..size.min(3)).map(|round| (round * count + number).to_string());
        let preview: Vec<String> = first.chain((size > 3).then(|| "...".into())).collect();
        diagnostics.note(format_args!(
            "Selecting shard {number}/{count} = size {size}/{total} = tests #({count}*k)+{number} = [{}]",
            preview.join(", ")
        ));
    }

    fn keep_balanced_shard(
        &mut self,
        Shard { number, count }: Shard,
        times: &HashMap<String, f64>,
        diagnostics: &Diagnostics,
    ) {
        let time_of = |run: &Planned| times.get(&*run.test.path).copied().unwrap_or(0.0);
        let seconds: Vec<f64> = self.runs.iter().map(time_of).collect();
        let shards = balance::assign(&seconds, count);
        self.keep(|index| shards[index] + 1 == number);
        diagnostics.note(format_args!(
            "Selecting shard {number}/{count} = size {}/{}, balanced by the times of {} of them",
            self.runs.len(),
            seconds.len(),
            seconds.iter().filter(|seconds| **seconds != 0.0).count()
        ));
    }

    fn keep(&mut self, is_kept: impl Fn(usize) -> bool) {
        for (index, planned) in std::mem::take(&mut self.runs).into_iter().enumerate() {
            if is_kept(index) { self.runs.push(planned) } else { self.excluded.push(planned) }
        }
    }
}
