//! One pass over a script, line by line, for several variants at once.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use super::files::{Files, Snapshot};
use super::lines::{Device, VariantLine};
use super::mentions::{Mention, Words};
use crate::formats::gate::{Claim, TestGate};
use crate::outcome::{Attempt, Line, LineRecord, Verdict};
use crate::select::Stage;
use crate::shell::script_run::ScriptRun;
use crate::shell::{LineRun, Parsed, Shell, State};
use crate::suite::{Phase, Test, Variant};

pub const STATE_COMMANDS: [&str; 6] = ["cd", "pushd", "popd", "export", "umask", "ulimit"];

/// A test's script for the variants that it is built for. It outlives a pass, so that a retry or a
/// repeat can skip the build.
pub struct Runner<'a> {
    pub test: &'a Test,
    pub script_run: &'a ScriptRun<'a>,
    pub gate: &'a TestGate<'a>,
    pub temp_name: String,
    pub variants: Vec<&'a Variant>,
    pub lines: Vec<VariantLine>,
    /// For each line, for each variant.
    pub parsed: Vec<Vec<Parsed>>,
    pub files: Files,
    /// Shared build lines that have passed, by index; kept only if there may be another pass.
    pub built: Option<HashMap<usize, Built>>,
    pub stage: &'a Stage,
}

pub struct Built {
    wrote: Snapshot,
    state_after: State,
    record: LineRecord,
}

/// One variant's way through a pass.
pub struct Progress {
    /// Its position in `Runner::variants`.
    pub variant: usize,
    pub verdict: Verdict,
    pub attempt: Attempt,
    pub budget: Option<Duration>,
    /// Its folder and environment, which its own lines may have changed.
    state: State,
}

impl Progress {
    fn is_live(&self) -> bool {
        self.verdict == Verdict::Pass
    }
}

impl Runner<'_> {
    pub fn pass(&mut self, variants: &[usize]) -> Vec<Progress> {
        let mut shell = Shell::new(self.script_run.context.clone());
        let start = |&variant| Progress {
            variant,
            verdict: Verdict::Pass,
            attempt: Attempt::default(),
            budget: self.script_run.budget(),
            state: shell.state.clone(),
        };
        let mut all: Vec<Progress> = variants.iter().map(start).collect();

        for index in self.resume(&mut all)..self.end_of_stage() {
            let mut live: Vec<&mut Progress> =
                all.iter_mut().filter(|progress| progress.is_live()).collect();
            let Some(first) = live.first() else { break };
            let line = &self.lines[index];
            let uses_own_files = live.iter().any(|progress| self.uses_own_files(index, progress));
            let states_differ = live.iter().any(|progress| progress.state != first.state);
            let in_run_phase = line.in_run_phase || uses_own_files;
            let is_wanted = match self.test.config.extras.variants.phase {
                Phase::Full => true,
                Phase::BuildOnly => !line.in_run_phase,
                Phase::RunOnly => in_run_phase || only_sets_state(&line.texts[0]),
            };
            if !is_wanted {
                continue;
            }
            shell.is_on_device = line.device != Device::None;
            if line.is_per_variant || uses_own_files || states_differ {
                live.into_iter().for_each(|progress| self.run_own(&mut shell, index, progress));
            } else {
                self.run_shared(&mut shell, index, &mut live);
            }
        }
        let leaks = shell.finish();
        all.iter_mut().for_each(|progress| progress.attempt.notes.extend(leaks.iter().cloned()));
        all
    }

    fn mentions(&self, lines: Range<usize>, progress: &Progress) -> Vec<Mention> {
        let words = self.lines[lines]
            .iter()
            .map(|line| Words::of(&line.texts[progress.variant].command, &self.temp_name));
        words.flat_map(|words| words.mentions(progress.state.cwd())).collect()
    }

    fn uses_own_files(&self, index: usize, progress: &Progress) -> bool {
        self.mentions(index..index + 1, progress)
            .iter()
            .any(|mention| self.files.is_variants_own(mention))
    }

    pub fn look_ahead(&mut self, index: usize, progress: &Progress) {
        let mentions = self.mentions(index..self.lines.len(), progress);
        self.files.look_ahead(&mentions);
    }

    fn run_own(&mut self, shell: &mut Shell<'_>, index: usize, progress: &mut Progress) {
        self.look_ahead(index, progress);
        let (line, variant) = (&self.lines[index], self.variants[progress.variant]);
        let slots =
            if line.device == Device::None { Vec::new() } else { Vec::from_iter(slot_of(variant)) };
        self.gate
            .set_slots(slots, if line.device == Device::Own { &variant.run_signature } else { "" });
        shell.state = progress.state.clone();
        let (text, parsed) = (&line.texts[progress.variant], &self.parsed[index][progress.variant]);
        match self
            .files
            .as_variant(progress.variant, || shell.run(text, parsed, &mut progress.budget))
        {
            Ok(mut run) => {
                run.record.variant = Some(variant.name.clone());
                progress.verdict = self.script_run.add_line(&mut progress.attempt, run);
                progress.state = shell.state.clone();
            }
            Err(error) => {
                progress
                    .attempt
                    .notes
                    .push(format!("cannot keep the variants' files apart: {error}"));
                progress.verdict = Verdict::Unresolved;
            }
        }
    }

    fn run_shared(&mut self, shell: &mut Shell<'_>, index: usize, live: &mut [&mut Progress]) {
        let on_device = live.iter().filter(|_| self.lines[index].device == Device::All);
        self.gate.set_slots(
            on_device.filter_map(|progress| slot_of(self.variants[progress.variant])).collect(),
            "",
        );
        shell.state = live[0].state.clone();
        // Time that one variant has used up is not held against the others.
        let budget_before = live.iter().filter_map(|progress| progress.budget).max();
        let mut budget = budget_before;
        let run = self.run_unless_built(shell, index, live[0], &mut budget);
        let spent = budget_before
            .zip(budget)
            .map_or(Duration::ZERO, |(before, after)| before.saturating_sub(after));
        for progress in live {
            let run = LineRun { record: run.record.clone(), stop: run.stop.clone() };
            progress.verdict = self.script_run.add_line(&mut progress.attempt, run);
            progress.budget = progress.budget.map(|left| left.saturating_sub(spent));
            progress.state = shell.state.clone();
        }
    }

    /// A build line from an earlier pass stands, as long as all that it wrote is untouched.
    fn run_unless_built(
        &mut self,
        shell: &mut Shell<'_>,
        index: usize,
        progress: &Progress,
        budget: &mut Option<Duration>,
    ) -> LineRun {
        let is_kept = self.built.is_some() && !self.lines[index].in_run_phase;
        if is_kept {
            self.look_ahead(index, progress);
        }
        let (text, parsed) = (&self.lines[index].texts[0], &self.parsed[index][0]);
        let Some(built) = self.built.as_mut().filter(|_| is_kept) else {
            return shell.run(text, parsed, budget);
        };
        let before = self.files.snapshot();
        if let Some(earlier) = built.get(&index) {
            if earlier.wrote.iter().all(|(path, stamp)| before.get(path) == Some(stamp)) {
                shell.state = earlier.state_after.clone();
                return LineRun { record: earlier.record.clone(), stop: None };
            }
            // Later lines may depend on what this one is about to make.
            built.retain(|&other, _| other < index);
        }
        let run = shell.run(text, parsed, budget);
        if run.stop.is_none() && run.record.exit_code == 0 {
            let mut wrote = self.files.snapshot();
            wrote.retain(|path, stamp| before.get(path) != Some(stamp));
            built.insert(
                index,
                Built { wrote, state_after: shell.state.clone(), record: run.record.clone() },
            );
        }
        run
    }
}

fn slot_of(variant: &Variant) -> Option<Claim> {
    variant.slots.as_ref().map(|slots| Claim::new(("slot", &slots.group), slots.count))
}

/// Run lines depend on such a line, so run-only mode keeps it.
fn only_sets_state(line: &Line) -> bool {
    line.command.split("&&").all(|part| {
        part.split_whitespace().next().is_some_and(|name| STATE_COMMANDS.contains(&name))
    })
}
