//! Runs all of an automaton's paths at once, in time proportional to states times bytes.

use std::ops::Range;

use super::anchors::Stage;
use super::program::{Program, State};
use crate::limits::{Budget, Stop};

/// A state, and where the match that reached it started.
type Thread = (usize, usize);

/// Moves a position forward to the first where a match might start.
pub(super) type Skip<'s> = dyn FnMut(usize, &Budget) -> Option<usize> + 's;

pub(super) struct Nfa<'a> {
    program: &'a Program,
    haystack: &'a [u8],
    /// The round in which each state was last reached, and the earliest stage in that round.
    seen: Vec<(usize, Stage)>,
    round: usize,
    stack: Vec<Visit>,
    /// The threads that wait for the next byte.
    waiting: Vec<Thread>,
    /// The threads that took the last byte.
    moved: Vec<Thread>,
    visits: usize,
}

#[derive(Clone, Copy)]
struct Visit {
    state: usize,
    stage: Stage,
}

impl<'a> Nfa<'a> {
    pub fn new(program: &'a Program, haystack: &'a [u8]) -> Self {
        Self {
            program,
            haystack,
            seen: vec![(0, 0); program.states.len() + 1],
            round: 0,
            stack: Vec::new(),
            waiting: Vec::new(),
            moved: Vec::new(),
            visits: 0,
        }
    }

    /// Finds the leftmost match that starts at or after `at`, and the longest from there.
    pub fn find(
        &mut self,
        mut at: usize,
        skip: &mut Skip,
        budget: &mut Budget,
    ) -> Result<Option<Range<usize>>, Stop> {
        let goal = self.program.states.len();
        let mut best: Option<Range<usize>> = None;
        self.moved.clear();
        while at <= self.haystack.len() {
            if best.is_none()
                && self.moved.iter().all(|(state, _)| self.program.blind_spots.contains(state))
            {
                self.moved.clear();
            }
            if self.moved.is_empty() {
                match best.is_none().then(|| skip(at, budget)).flatten() {
                    Some(candidate) => at = candidate,
                    None => break,
                }
            }
            if best.is_none() {
                self.moved.push((0, at));
            }
            let latest_start = best.as_ref().map_or(at, |best| best.start);
            if let Some(start) = self.step(at, goal, latest_start, budget)? {
                best = Some(start..at);
            }
            at += 1;
        }
        Ok(best)
    }

    /// Reports, in order, each position in `span` where `states` can end if they start at its start.
    pub fn ends(
        &mut self,
        states: Range<usize>,
        span: Range<usize>,
        budget: &mut Budget,
        mut report: impl FnMut(usize),
    ) -> Result<(), Stop> {
        self.moved.clear();
        self.moved.push((states.start, span.start));
        for at in span.start..=span.end {
            if self.step(at, states.end, span.start, budget)?.is_some() {
                report(at);
            }
            if self.moved.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Divides a match among its groups. From left to right, each outermost choice takes as much
    /// as it can while what follows still matches the rest. Groups inside a choice are left unset.
    pub fn capture(
        &mut self,
        span: Range<usize>,
        slots: &mut [Option<usize>],
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let program = self.program;
        let can_finish = self.finishing_points(span.clone(), budget)?;
        let (mut state, mut at) = (0, span.start);
        let mut choices = program.choices.iter().enumerate().peekable();
        while state < program.states.len() {
            if let Some((index, choice)) = choices.next_if(|(_, choice)| choice.start == state) {
                self.ends(choice.clone(), at..span.end, budget, |end| {
                    if can_finish[(end - span.start) * program.choices.len() + index] {
                        at = end;
                    }
                })?;
                state = choice.end;
                continue;
            }
            match program.states[state] {
                State::Byte(..) | State::Set(_) => at += 1,
                State::Save(slot) => slots[slot] = Some(at),
                _ => {}
            }
            state += 1;
        }
        Ok(())
    }

    /// For each position in a match and each choice, whether what follows the choice matches the
    /// rest. It runs the automaton backwards.
    fn finishing_points(
        &mut self,
        span: Range<usize>,
        budget: &mut Budget,
    ) -> Result<Vec<bool>, Stop> {
        let Program { states, choices, .. } = self.program;
        let size = (span.len() + 1).saturating_mul(choices.len());
        budget.spend(size)?;
        let mut can_finish = vec![false; size];
        let mut sources = vec![Vec::new(); states.len() + 1];
        for state in 0..states.len() {
            if let Some(target) = self.program.target(state) {
                sources[target].push(state);
            }
        }

        let mut arrivals = vec![states.len()];
        for at in (span.start..=span.end).rev() {
            self.round += 1;
            self.stack.extend(arrivals.drain(..).map(|state| Visit { state, stage: 0 }));
            while let Some(Visit { state, stage }) = self.next_visit() {
                self.stack.extend(sources[state].iter().map(|&state| Visit { state, stage }));
                let Some(state) = state.checked_sub(1) else { continue };
                match states[state] {
                    State::Byte(..) | State::Set(_) => {
                        if at > span.start && self.program.accepts(state, self.haystack[at - 1]) {
                            arrivals.push(state);
                        }
                    }
                    State::Assert(assertion) => {
                        let stage = self.program.anchors.pass_backwards(
                            assertion,
                            stage,
                            self.haystack,
                            at,
                        );
                        self.stack.extend(stage.map(|stage| Visit { state, stage }));
                    }
                    State::Jump(_) => {}
                    _ => self.stack.push(Visit { state, stage }),
                }
            }
            let row = &mut can_finish[(at - span.start) * choices.len()..];
            for (cell, choice) in row.iter_mut().zip(choices) {
                *cell = self.seen[choice.end].0 == self.round;
            }
            budget.spend(std::mem::take(&mut self.visits))?;
        }
        Ok(can_finish)
    }

    /// Takes the threads over the byte at `at`. Returns the earliest start of one that reaches
    /// `goal` before that byte. Threads are in order of their start.
    fn step(
        &mut self,
        at: usize,
        goal: usize,
        mut latest_start: usize,
        budget: &mut Budget,
    ) -> Result<Option<usize>, Stop> {
        self.round += 1;
        let mut matched = None;
        for index in 0..self.moved.len() {
            let (state, start) = self.moved[index];
            if start > latest_start {
                break;
            }
            if self.spread((state, start), at, goal) {
                matched = Some(start);
                latest_start = start;
            }
        }
        self.moved.clear();
        for (state, start) in self.waiting.drain(..) {
            if self.haystack.get(at).is_some_and(|&byte| self.program.accepts(state, byte)) {
                self.moved.push((state + 1, start));
            }
        }
        budget.spend(std::mem::take(&mut self.visits))?;
        Ok(matched)
    }

    /// Follows every path from a thread that consumes nothing. Returns whether one reaches `goal`.
    fn spread(&mut self, (state, start): Thread, at: usize, goal: usize) -> bool {
        let mut reached = false;
        self.stack.push(Visit { state, stage: 0 });
        while let Some(Visit { state, stage }) = self.next_visit() {
            if state == goal {
                reached = true;
                continue;
            }
            match self.program.states[state] {
                State::Byte(..) | State::Set(_) => self.waiting.push((state, start)),
                State::Assert(assertion) => {
                    let stage = self.program.anchors.pass(assertion, stage, self.haystack, at);
                    self.stack.extend(stage.map(|stage| Visit { state: state + 1, stage }));
                }
                other => {
                    if !matches!(other, State::Jump(_)) {
                        self.stack.push(Visit { state: state + 1, stage });
                    }
                    self.stack
                        .extend(self.program.target(state).map(|state| Visit { state, stage }));
                }
            }
        }
        reached
    }

    #[inline]
    fn next_visit(&mut self) -> Option<Visit> {
        while let Some(visit) = self.stack.pop() {
            let seen = &mut self.seen[visit.state];
            if seen.0 != self.round || visit.stage < seen.1 {
                *seen = (self.round, visit.stage);
                self.visits += 1;
                return Some(visit);
            }
        }
        None
    }
}
