//! One pass over a script, line by line, for several variants at once.

use std::path::PathBuf;
use std::time::Duration;

use super::builds::Builds;
use super::files::Files;
use super::lines::{Device, VariantLine};
use super::mentions::{Mention, Words, only_reads};
use crate::formats::gate::{Claim, TestGate};
use crate::outcome::{Attempt, Line, Verdict};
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
    pub parsed_shared: Vec<Parsed>,
    pub files: Files,
    /// Kept only if there may be another pass, with run lines to repeat.
    pub builds: Option<Builds>,
    pub stage: &'a Stage,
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
                Phase::RunOnly => {
                    in_run_phase || line.is_per_variant || only_sets_state(&line.shared_text)
                }
            };
            if !is_wanted {
                continue;
            }
            if let Some(builds) = self.builds.as_mut().filter(|_| line.in_run_phase) {
                builds.seal();
            }
            shell.is_on_device = line.device != Device::None;
            if line.is_per_variant
                || uses_own_files
                || states_differ
                || self.may_read_own_files(index, live[0])
            {
                live.into_iter().for_each(|progress| self.run_own(&mut shell, index, progress));
            } else {
                self.run_shared(&mut shell, index, &mut live);
            }
        }
        self.builds.iter_mut().for_each(Builds::seal);
        let leaks = shell.finish();
        all.iter_mut().for_each(|progress| progress.attempt.notes.extend(leaks.iter().cloned()));
        all
    }

    fn words(&self, index: usize, progress: &Progress) -> Words {
        Words::of(&self.lines[index].texts[progress.variant].command, &self.temp_name)
    }

    fn mentions(&self, index: usize, progress: &Progress) -> Vec<Mention> {
        self.words(index, progress).mentions(progress.state.cwd()).collect()
    }

    /// A line that names no output is there to judge something, and a script that it runs may
    /// open any file.
    fn may_read_own_files(&self, index: usize, progress: &Progress) -> bool {
        self.lines[..index].iter().any(|earlier| earlier.is_per_variant)
            && self.files.changed().next().is_some()
            && !self.words(index, progress).names_an_output()
            && !only_sets_state(&self.lines[index].shared_text)
    }

    /// A line can also reach a file through a variable that an earlier line exported.
    fn uses_own_files(&self, index: usize, progress: &Progress) -> bool {
        let exports = (0..index)
            .filter(|&earlier| self.lines[earlier].shared_text.command.contains("export "));
        exports.chain([index]).any(|line| {
            self.mentions(line, progress).iter().any(|mention| self.files.is_variants_own(mention))
        })
    }

    pub fn look_ahead(&mut self, index: usize, progress: &Progress) {
        let current = self.mentions(index, progress);
        let (mut read_later, mut run_later) = (Vec::new(), Vec::new());
        for later in index + 1..self.lines.len() {
            let words = self.words(later, progress);
            let may_judge = self.lines[later].device == Device::None || words.is_check();
            let named = if may_judge { &mut read_later } else { &mut run_later };
            named.extend(words.mentions(progress.state.cwd()));
        }
        self.files.look_ahead(&current, &read_later, &run_later);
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
        let may_write = !only_reads(&text.command);
        let run = || shell.run(text, parsed, &mut progress.budget);
        match self.files.as_variant(progress.variant, may_write, run) {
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
        self.files.expect_shared_changes();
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

    fn run_unless_built(
        &mut self,
        shell: &mut Shell<'_>,
        index: usize,
        progress: &Progress,
        budget: &mut Option<Duration>,
    ) -> LineRun {
        let Some(mut builds) = self.builds.take_if(|_| !self.lines[index].in_run_phase) else {
            return shell.run(&self.lines[index].shared_text, &self.parsed_shared[index], budget);
        };
        self.look_ahead(index, progress);
        let is_variants_own = |path: &PathBuf| self.files.changed().any(|changed| changed == path);
        let run = if let Some(built) = builds.standing(index, is_variants_own) {
            shell.state = built.state_after.clone();
            LineRun { record: built.record.clone(), stop: None }
        } else {
            let before = self.files.snapshot();
            let run = shell.run(&self.lines[index].shared_text, &self.parsed_shared[index], budget);
            let written = self
                .files
                .snapshot()
                .into_iter()
                .filter(|(path, stamp)| before.get(path) != Some(stamp));
            let named = self
                .mentions(index, progress)
                .into_iter()
                .filter(|mention| self.files.tracks(mention));
            let files = written.map(|(path, _)| path).chain(named.map(|mention| mention.path));
            builds.add(index, shell.state.clone(), run.record.clone(), files);
            run
        };
        // The fault may lie in what an earlier build line made, so a retry starts afresh.
        let has_passed = run.stop.is_none() && run.record.exit_code == 0;
        self.builds = Some(if has_passed { builds } else { Builds::default() });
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
