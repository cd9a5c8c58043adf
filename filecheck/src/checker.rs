//! Applies the directives to an input, in the order and within the regions that their kinds set.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::check_file::{Check, CheckFile};
use crate::dag_index::DagIndex;
use crate::directive::Kind;
use crate::error::{Error, ErrorKind};
use crate::finding::{Finding, Verdict, after_line_break};
use crate::limits::{MAX_ADDED_STATES, Stop};
use crate::options::Verbosity;
use crate::pattern::{Pattern, Piece};
use crate::problem::{Manner, Problem};
use crate::render::substitution_note;
use crate::search::{Miss, Searcher, Tuning};

/// Why the checks of a region end early.
enum Halt<'f> {
    /// The findings say why.
    Failed,
    Stopped(Stop, &'f Check),
}

struct Checker<'f, 'i> {
    file: &'f CheckFile,
    input: &'i [u8],
    tuning: Tuning,
    searcher: Searcher<'i>,
    findings: Vec<Finding<'f>>,
}

pub(crate) fn run<'f>(
    file: &'f CheckFile,
    input: &[u8],
    tuning: Tuning,
    interrupted: &dyn Fn() -> bool,
) -> Result<Vec<Finding<'f>>, Error> {
    let searcher = Searcher::new(file, input, tuning, interrupted);
    let mut checker = Checker { file, input, tuning, searcher, findings: Vec::new() };
    let (message, check) = match checker.all_blocks() {
        Ok(()) | Err(Halt::Failed) => return Ok(checker.findings),
        Err(Halt::Stopped(Stop::Interrupted, _)) => return Err(Error::interrupted()),
        Err(Halt::Stopped(Stop::TooManyStates, check)) => (
            format!(
                "pattern is too large: its repetitions need more than {MAX_ADDED_STATES} states"
            ),
            check,
        ),
        Err(Halt::Stopped(Stop::TooManySteps, check)) => (
            "pattern is too slow to match: simplify its back-references or repetitions".to_owned(),
            check,
        ),
    };
    let problem = Problem::new(check.at(), message, Manner::Plain);
    Err(Error::new(ErrorKind::Limit, &[problem], &file.sources()))
}

impl<'f> Checker<'f, '_> {
    /// Each `CHECK-LABEL` ends a block, which is checked whether or not the one before it failed.
    fn all_blocks(&mut self) -> Result<(), Halt<'f>> {
        let blocks = self.file.contents.checks.split_inclusive(|check| check.kind == Kind::Label);
        let mut start = 0;
        for (index, block) in blocks.enumerate() {
            let mut region = start..self.input.len();
            if let Some(label) = block.last().filter(|last| last.kind == Kind::Label) {
                region.end = self.expect(label, region.clone())?.end;
            }
            start = region.end;
            if index > 0 && self.file.options.enable_var_scope {
                self.searcher.values.forget_locals();
            }
            if let Err(stopped @ Halt::Stopped(..)) = self.block(block, region) {
                return Err(stopped);
            }
        }
        Ok(())
    }

    fn block(&mut self, checks: &'f [Check], mut region: Range<usize>) -> Result<(), Halt<'f>> {
        for stretch in checks.split_inclusive(Check::is_ordered) {
            let Some((check, mut unordered)) = stretch.split_last() else { continue };
            // Implicit checks join the first `CHECK-NOT`s of a stretch only.
            let mut implicit = &self.file.contents.implicit[..];
            let mut nots = take_leading(&mut unordered, Kind::Not);
            while !unordered.is_empty() {
                let matches =
                    self.dag_group(take_leading(&mut unordered, Kind::Dag), region.clone())?;
                self.exclude(implicit, nots, region.start..matches.start)?;
                region.start = matches.end;
                implicit = &[];
                nots = take_leading(&mut unordered, Kind::Not);
            }
            let found = self.expect(check, region.clone())?;
            self.verify_line(check, region.start, &found)?;
            self.exclude(implicit, nots, region.start..found.start)?;
            region.start = found.end;
        }
        Ok(())
    }

    /// Returns the range from the start of an ordered check's first match to the end of its last.
    #[inline]
    fn expect(&mut self, check: &'f Check, region: Range<usize>) -> Result<Range<usize>, Halt<'f>> {
        let count = if let Kind::Count(count) = check.kind { count } else { 1 };
        let needed =
            if let Pattern::End = check.pattern { Verbosity::Searches } else { Verbosity::Matches };
        let mut all = region.start..region.start;
        for nth in 1..=count {
            let found = self.require(check, nth, all.end..region.end, 0)?;
            all = if nth == 1 { found.start } else { all.start }..found.end;
            if self.file.options.verbosity >= needed {
                self.record(check, nth, Verdict::Found, found);
            }
        }
        Ok(all)
    }

    #[inline]
    fn require(
        &mut self,
        check: &'f Check,
        nth: u32,
        region: Range<usize>,
        literal_floor: usize,
    ) -> Result<Range<usize>, Halt<'f>> {
        let verdict = match self.searcher.find(check, region.clone(), literal_floor) {
            Ok(found) => return Ok(found),
            Err(Miss::Stopped(stop)) => return Err(Halt::Stopped(stop, check)),
            Err(Miss::Absent) => Verdict::Missing,
            Err(Miss::Invalid(problems)) => Verdict::Invalid(problems),
        };
        self.record(check, nth, verdict, region);
        Err(Halt::Failed)
    }

    fn verify_line(
        &mut self,
        check: &'f Check,
        previous_end: usize,
        found: &Range<usize>,
    ) -> Result<(), Halt<'f>> {
        let next_line = || after_line_break(&self.input[previous_end..found.start]);
        let is_right = match check.kind {
            Kind::Same => next_line().is_none(),
            Kind::Next | Kind::Empty => {
                next_line().is_some_and(|rest| after_line_break(rest).is_none())
            }
            _ => true,
        };
        if is_right {
            return Ok(());
        }
        let verdict = Verdict::WrongLine { previous_end };
        match self.findings.last_mut() {
            Some(found) if self.file.options.verbosity >= Verbosity::Matches => {
                found.verdict = verdict
            }
            _ => self.findings.push(Finding {
                check,
                nth: 1,
                verdict,
                range: found.clone(),
                substitutions: Vec::new(),
                captures: Vec::new(),
            }),
        }
        Err(Halt::Failed)
    }

    /// Applies `CHECK-NOT`s, all of them even after one has failed.
    #[inline]
    fn exclude(
        &mut self,
        implicit: &'f [Check],
        nots: &'f [Check],
        region: Range<usize>,
    ) -> Result<(), Halt<'f>> {
        let mut result = Ok(());
        for check in implicit.iter().chain(nots) {
            let (verdict, range) = match self.searcher.find(check, region.clone(), 0) {
                Ok(found) => (Verdict::Excluded, found),
                Err(Miss::Stopped(stop)) => return Err(Halt::Stopped(stop, check)),
                Err(Miss::Invalid(problems)) => (Verdict::Invalid(problems), region.clone()),
                Err(Miss::Absent) if self.file.options.verbosity < Verbosity::Searches => continue,
                Err(Miss::Absent) => (Verdict::Absent, region.clone()),
            };
            if verdict.is_failure() {
                result = Err(Halt::Failed);
            }
            self.record(check, 1, verdict, range);
        }
        result
    }

    /// Gives each check its first match that overlaps no earlier one. Returns the range of them all.
    fn dag_group(
        &mut self,
        group: &'f [Check],
        region: Range<usize>,
    ) -> Result<Range<usize>, Halt<'f>> {
        let options = &self.file.options;
        // Each as its end and its start.
        let mut taken = BTreeSet::<(usize, usize)>::new();
        let mut all = region.end..region.start;
        let (mut index, mut distance) = (None, 0);
        for (position, check) in group.iter().enumerate() {
            let rest = &group[position..];
            if rest.len() >= self.tuning.indexed_group
                && distance / rest.len() >= self.tuning.indexed_distance
            {
                index.get_or_insert_with(|| {
                    DagIndex::new(self.file, rest, self.input, region.clone())
                });
            }
            let floor = index
                .as_mut()
                .and_then(Option::as_mut)
                .map_or(0, |index| index.literal_floor(check));
            let mut from = region.start;
            let found = loop {
                let found = self.require(check, 1, from..region.end, floor)?;
                let next_taken = taken.range((found.start + 1, 0)..).next();
                let Some(&(end, start)) = next_taken.filter(|(_, start)| *start < found.end) else {
                    break found;
                };
                if options.verbosity == Verbosity::Searches {
                    self.record(check, 1, Verdict::Discarded { earlier: start..end }, found);
                }
                from = end;
            };
            if !options.allow_deprecated_dag_overlap {
                taken.insert((found.end, found.start));
            }
            all = all.start.min(found.start)..all.end.max(found.end);
            distance += found.start - region.start;
            if options.verbosity >= Verbosity::Matches {
                self.record(check, 1, Verdict::Found, found);
            }
        }
        Ok(all)
    }

    /// Records the result of the search just made.
    #[cold]
    fn record(&mut self, check: &'f Check, nth: u32, verdict: Verdict, range: Range<usize>) {
        let file = self.file;
        let pieces = file.contents.patterns.pieces(check.pattern);
        let note = |&piece| {
            let (written, value) = self.searcher.values.substitute(piece)?;
            Some(substitution_note(&file.text[written.range()], &value.ok()?))
        };
        let substitutions = pieces.iter().filter_map(note).collect();
        let captures = if verdict.is_match() { self.captures(pieces) } else { Vec::new() };
        self.findings.push(Finding { check, nth, verdict, range, substitutions, captures });
    }

    /// The last capture of each variable, in LLVM's order: by place, strings first, then by name.
    fn captures(&self, pieces: &[Piece]) -> Vec<(&'f [u8], Range<usize>)> {
        let contents = &self.file.contents;
        let variables = pieces.iter().filter_map(|piece| match *piece {
            Piece::Define { variable, .. } => Some(variable),
            Piece::Number { block, .. } => contents.patterns.number(block).defines,
            _ => None,
        });
        let mut captures: Vec<_> = variables
            .map(|variable| &contents.variables[variable as usize])
            .zip(&self.searcher.captures)
            .map(|(variable, range)| {
                (variable.numeric.is_some(), &self.file.text[variable.name.range()], range.clone())
            })
            .collect();
        captures.reverse();
        captures.sort_by_key(|&(is_numeric, name, _)| (is_numeric, name));
        captures.dedup_by_key(|&mut (_, name, _)| name);
        captures.sort_by_key(|(_, _, range)| range.start);
        captures.into_iter().map(|(_, name, range)| (name, range)).collect()
    }
}

fn take_leading<'f>(checks: &mut &'f [Check], kind: Kind) -> &'f [Check] {
    let leading;
    (leading, *checks) =
        checks.split_at(checks.iter().take_while(|check| check.kind == kind).count());
    leading
}
