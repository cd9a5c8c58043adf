//! ShTest with variants: built once, run on each variant, with a result for each.
//! `docs/variants.md` has the rules.

mod builds;
mod files;
mod lines;
mod mentions;
mod pass;
mod stages;

use super::Job;
use super::judge::Judge;
use crate::outcome::{Outcome, TestResult, Verdict};
use crate::script::{Script, TestPaths};
use crate::select::{Expected, Stage};
use crate::shell::script_run::{ScriptRun, after_retries, parse};
use crate::suite::{Phase, Variant};
use files::Files;
use lines::VariantLine;
use pass::Runner;

struct Member<'a> {
    variant: &'a Variant,
    judge: Judge<'a>,
}

struct Group<'a> {
    job: &'a Job<'a>,
    script: &'a Script,
    paths: &'a TestPaths,
    script_run: &'a ScriptRun<'a>,
    /// The variants that the test is built for.
    members: Vec<&'a Member<'a>>,
}

pub fn run<'a>(
    job: &'a Job<'a>,
    script: &Script,
    paths: &TestPaths,
    mut script_run: ScriptRun<'a>,
) -> Vec<TestResult> {
    script_run.context.gate = Some(job.gate);
    let test = &job.planned.test;
    let expected: Vec<Expected> =
        job.planned.variants().map(|variant| job.expected(variant)).collect();
    let members: Vec<Member<'_>> = (job.planned.variants().flatten().zip(&expected))
        .map(|(variant, expected)| Member {
            variant,
            judge: Judge { config: &test.config, features: &variant.features, script, expected },
        })
        .collect();

    let mut results = Vec::new();
    let mut group = Group { job, script, paths, script_run: &script_run, members: Vec::new() };
    for member in &members {
        let unexecuted = || member.judge.conclude((Verdict::Pass, Outcome::default()));
        match member.judge.refusal().or_else(|| test.config.switches.no_execute.then(unexecuted)) {
            Some(ending) => results.push(group.result(member, ending)),
            None => group.members.push(member),
        }
    }
    if !group.members.is_empty() {
        results.extend(group.run_sparing_the_unexpected());
    }
    results.sort_by_key(|result| {
        members.iter().position(|member| Some(&member.variant.name) == result.name.variant.as_ref())
    });
    results
}

impl<'a> Group<'a> {
    /// A variant that is expected to fail may be one whose target does not compile. If it breaks
    /// the shared build, the others get a build without it.
    fn run_sparing_the_unexpected(&self) -> Vec<TestResult> {
        let mut results = self.run();
        let broke_shared_line = |result: &TestResult| {
            let last_line = result.attempts().last().and_then(|attempt| attempt.lines.last());
            result.verdict == Verdict::Fail && last_line.is_some_and(|line| line.variant.is_none())
        };
        let is_spared = |(member, result): &(&&Member<'_>, &TestResult)| {
            !member.judge.expects_failure() && broke_shared_line(result)
        };
        let spared = self.members.iter().zip(&results).filter(is_spared).map(|(member, _)| *member);
        let rest = Group { members: spared.collect(), ..*self };
        let shared_texts = |group: &Self| {
            let lines = group.lines().ok()?.into_iter().filter(|line| !line.is_per_variant);
            Some(lines.map(|line| line.shared_text).collect::<Vec<_>>())
        };
        let has_culprit = results.iter().any(|result| result.verdict == Verdict::XFail);
        if has_culprit && !rest.members.is_empty() && shared_texts(&rest) != shared_texts(self) {
            results.retain(|result| !broke_shared_line(result));
            results.extend(rest.run());
        }
        results
    }

    /// One result for each member, in order.
    fn run(&self) -> Vec<TestResult> {
        let for_all = |verdict: Verdict, outcome: Outcome| -> Vec<TestResult> {
            self.members
                .iter()
                .map(|member| self.result(member, (verdict.clone(), outcome.clone())))
                .collect()
        };
        let mut runner = match self.runner() {
            Ok(runner) => runner,
            Err(outcome) => return for_all(Verdict::Unresolved, *outcome),
        };
        let phase = self.job.planned.test.config.extras.variants.phase;
        let run_lines = runner.lines.iter().filter(|line| line.in_run_phase).count();
        let build_lines = runner.lines.len() - run_lines;
        if (phase, run_lines) == (Phase::RunOnly, 0)
            || (phase, build_lines) == (Phase::BuildOnly, 0)
        {
            return for_all(Verdict::Unsupported, Outcome::from_text("Lit script is empty"));
        }
        // An expected failure may be still to come, when the test is run.
        let may_fail_later = phase == Phase::BuildOnly && run_lines > 0;

        let mut results = self.job.repeated(|| {
            let endings = self.members.iter().zip(self.run_with_retries(&mut runner));
            let judged = endings.map(|(member, ending)| match ending.0 {
                _ if ending.1.handover.is_some() => self.result(member, ending),
                Verdict::Pass if may_fail_later => self.result(member, ending),
                _ => self.result(member, member.judge.conclude(ending)),
            });
            judged.collect()
        });
        let favored = results.iter().position(|result| result.verdict.is_failure()).unwrap_or(0);
        // A run on another machine must not take one variant's own build for every variant's.
        let favored = (phase != Phase::BuildOnly).then_some(favored);
        let names: Vec<&str> = self.members.iter().map(|member| &*member.variant.name).collect();
        if let Err(error) = runner.files.finish(favored, &names) {
            let note = format!("cannot put the variants' files back: {error}");
            results
                .iter_mut()
                .for_each(|result| result.outcome.get_or_insert_default().notes.push(note.clone()));
        }
        results
    }

    fn run_with_retries(&self, runner: &mut Runner<'_>) -> Vec<(Verdict, Outcome)> {
        let attempts = runner.failed_builds().to_vec();
        let first_attempt = attempts.len();
        let outcome = Outcome { attempts, ..self.script_run.empty_outcome() };
        let mut endings = vec![(Verdict::Fail, outcome); self.members.len()];
        for _ in first_attempt..=self.script_run.retries.max(first_attempt) {
            let failed: Vec<usize> =
                (0..endings.len()).filter(|&index| endings[index].0 == Verdict::Fail).collect();
            if failed.is_empty() {
                break;
            }
            for progress in runner.pass(&failed) {
                let (verdict, outcome) = &mut endings[progress.variant];
                outcome.handover = runner.handover(&progress, &outcome.attempts);
                outcome.attempts.push(progress.attempt);
                *verdict = after_retries(progress.verdict, outcome);
            }
        }
        endings
    }

    fn runner(&self) -> Result<Runner<'a>, Box<Outcome>> {
        let lines = self.lines()?;
        let parsed = lines.iter().map(|line| line.texts.iter().map(parse).collect());
        let parsed = parsed.collect::<Result<_, _>>()?;
        let parsed_shared =
            lines.iter().map(|line| parse(&line.shared_text)).collect::<Result<_, _>>()?;
        self.script_run.create_output_folder()?;
        let is_built_here = self.job.planned.test.config.extras.variants.phase == Phase::Full
            && !matches!(self.job.planned.stage, Stage::Run(_));
        if is_built_here {
            // What an earlier run left could be another variant's.
            lines
                .iter()
                .flat_map(|line| &line.outputs)
                .for_each(|file| _ = std::fs::remove_file(file));
        }
        let has_run_line = lines.iter().any(|line| line.in_run_phase);
        let may_run_again = self.script_run.retries > 0 || self.job.repeat.is_some();
        Ok(Runner {
            test: &self.job.planned.test,
            script_run: self.script_run,
            gate: self.job.gate,
            temp_name: self.paths.temp_name(),
            variants: self.variants(),
            lines,
            parsed,
            parsed_shared,
            files: Files::new(self.paths, self.members.len() > 1),
            builds: (may_run_again && has_run_line).then(Default::default),
            stage: &self.job.planned.stage,
        })
    }

    fn lines(&self) -> Result<Vec<VariantLine>, Box<Outcome>> {
        let expanded =
            lines::expand(&self.job.planned.test.config, self.script, self.paths, &self.variants());
        let mut lines = expanded.map_err(|error| Outcome::from_text(error.0))?;
        if self.script_run.context.switches.per_test_coverage {
            for (index, line) in lines.iter_mut().enumerate() {
                line.texts
                    .iter_mut()
                    .chain([&mut line.shared_text])
                    .for_each(|text| *text = self.script_run.with_profile_file(text, index));
            }
        }
        Ok(lines)
    }

    fn variants(&self) -> Vec<&'a Variant> {
        self.members.iter().map(|member| member.variant).collect()
    }

    fn result(&self, member: &Member<'_>, (verdict, outcome): (Verdict, Outcome)) -> TestResult {
        TestResult::new(self.job.planned.test.name_on(Some(member.variant)), verdict, outcome)
    }
}
