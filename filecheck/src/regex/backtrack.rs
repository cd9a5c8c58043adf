//! Matches regexes with back-references, by trying one path at a time.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::program::{Program, State};
use crate::limits::{Budget, MAX_NESTING, MAX_OPEN_CHOICES, Stop};

enum Undo {
    Resume { state: usize, at: usize },
    Restore { slot: usize, value: Option<usize> },
}

/// The loops that a search has been through, each with its position and the captures that matter.
/// Cutting off a path that comes to one again makes most exponential searches polynomial.
#[derive(Default)]
struct Memory(FxHashSet<Vec<Option<usize>>>);

impl Memory {
    /// A search that takes fewer steps is quicker without it.
    const NEEDED_AFTER: usize = 2_000_000;
    const CAPACITY: usize = 200_000;
    /// The cost of a look-up, in steps.
    const COST: usize = 32;

    fn is_repeat(
        &mut self,
        program: &Program,
        state: usize,
        at: usize,
        slots: &[Option<usize>],
    ) -> bool {
        let referenced =
            program.referenced.iter().flat_map(|group| [slots[2 * group], slots[2 * group + 1]]);
        let key = [Some(state), Some(at)].into_iter().chain(referenced).collect();
        if self.0.len() < Self::CAPACITY { !self.0.insert(key) } else { self.0.contains(&key) }
    }
}

/// Whether the program matches exactly `span`. If so, `slots` has the captures of the first path
/// that does: with back-references LLVM prefers earlier alternatives to longer ones.
pub(super) fn matches(
    program: &Program,
    haystack: &[u8],
    span: Range<usize>,
    slots: &mut [Option<usize>],
    budget: &mut Budget,
) -> Result<bool, Stop> {
    let matched = &haystack[..span.end];
    // Where the current pass of the loop at each depth began. As in LLVM, backing up keeps these.
    let mut pass_starts = [0; MAX_NESTING + 1];
    let mut undo = vec![Undo::Resume { state: 0, at: span.start }];
    let mut memory = Memory::default();
    while let Some(next) = undo.pop() {
        let (mut state, mut at) = match next {
            Undo::Resume { state, at } => (state, at),
            Undo::Restore { slot, value } => {
                slots[slot] = value;
                continue;
            }
        };
        while let Some(&current) = program.states.get(state) {
            budget.spend(1)?;
            if undo.len() > MAX_OPEN_CHOICES {
                return Err(Stop::TooManySteps);
            }
            match current {
                State::Byte(..) | State::Set(_) => match matched.get(at) {
                    Some(&byte) if program.accepts(state, byte) => at += 1,
                    _ => break,
                },
                State::Assert(assertion) if assertion.holds_with_back_references(haystack, at) => {}
                State::Assert(_) => break,
                State::Save(slot) => {
                    undo.push(Undo::Restore { slot, value: slots[slot].replace(at) })
                }
                State::Fork(ahead) => undo.push(Undo::Resume { state: state + ahead, at }),
                State::Jump(ahead) => state += ahead,
                State::Join | State::EndOption => {}
                State::EnterLoop { depth } => pass_starts[depth] = at,
                State::Loop { depth, .. } if pass_starts[depth] == at => {}
                State::Loop { depth, back } => {
                    if budget.spent() > Memory::NEEDED_AFTER {
                        budget.spend(Memory::COST)?;
                        if memory.is_repeat(program, state, at, slots) {
                            break;
                        }
                    }
                    pass_starts[depth] = at;
                    undo.push(Undo::Resume { state: state + 1, at });
                    state -= back + 1;
                }
                State::BackReference { group, length } => {
                    let captured = slots[2 * group].zip(slots[2 * group + 1]);
                    match captured.and_then(|(start, end)| haystack.get(start..end)) {
                        Some(text) if matched[at..].starts_with(text) => at += text.len(),
                        _ => break,
                    }
                    state += length;
                }
            }
            state += 1;
        }
        if state == program.states.len() && at == span.end {
            return Ok(true);
        }
    }
    Ok(false)
}
