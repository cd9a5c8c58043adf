//! Lets one machine run a script's leading build lines, and others the rest.
//!
//! The script is cut in one place and never reordered, so the verdicts are those of a whole run.

use super::lines::VariantLine;
use super::pass::{Progress, Runner};
use crate::hash::hash_of;
use crate::outcome::{Attempt, Handover, Verdict};
use crate::select::Stage;

impl<'a> Runner<'a> {
    /// The first line that this stage leaves to the next.
    pub fn end_of_stage(&self) -> usize {
        let needs_device = self.lines.iter().any(|line| line.in_run_phase || line.is_per_variant);
        let stays =
            |line: &VariantLine| line.in_run_phase || line.is_per_variant || sets_state(line);
        let cut = matches!(self.stage, Stage::Build) && needs_device;
        self.lines.iter().position(|line| cut && stays(line)).unwrap_or(self.lines.len())
    }

    /// For a variant that has passed this stage and has more to run.
    pub fn handover(&mut self, progress: &Progress, earlier: &[Attempt]) -> Option<Handover> {
        let next_line = self.end_of_stage();
        (progress.verdict == Verdict::Pass && next_line < self.lines.len()).then(|| Handover {
            attempts: earlier.iter().chain([&progress.attempt]).cloned().collect(),
            next_line,
            files: self.digest(progress),
            time_left: progress.budget,
        })
    }

    /// The attempts that the build stage used up.
    pub fn failed_builds(&self) -> &'a [Attempt] {
        let Stage::Run(handover) = self.stage else { return &[] };
        handover.attempts.split_last().map_or(&[], |(_, failed)| failed)
    }

    /// The line to start from. If the test's files are no longer as the build left them, as after
    /// another node's turn, it is built again here.
    pub fn resume(&mut self, all: &mut [Progress]) -> usize {
        let Stage::Run(handover) = self.stage else { return 0 };
        if self.digest(&all[0]) != handover.files {
            return 0;
        }
        for progress in all {
            progress.attempt = handover.attempts.last().cloned().unwrap_or_default();
            progress.budget = handover.time_left;
        }
        handover.next_line
    }

    fn digest(&mut self, progress: &Progress) -> u64 {
        self.look_ahead(0, progress);
        hash_of(self.files.snapshot())
    }
}

/// The shell's folder, variables and limits do not travel between machines.
fn sets_state(line: &VariantLine) -> bool {
    let mut words =
        line.shared_text.command.split(|c: char| c.is_whitespace() || "&|;'\"".contains(c));
    words.any(|word| super::pass::STATE_COMMANDS.contains(&word))
}
