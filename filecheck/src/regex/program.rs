//! Compiles a regex to the states of an automaton.

use std::ops::Range;

use super::anchors::Anchors;
use super::set::ByteSet;
use super::syntax::{Assertion, Node, Syntax, UNBOUNDED};
use crate::limits::{MAX_ADDED_STATES, Stop};

/// Each state but `Jump` leads to the next one. Distances are relative, so states can be copied.
#[derive(Debug, Clone, Copy)]
pub(super) enum State {
    Byte(u8, u8),
    /// An index into `Program::sets`.
    Set(usize),
    Assert(Assertion),
    /// Records the position in a slot: `2 * group` for a start, and one more for an end.
    Save(usize),
    /// Leads also, as the second choice, this far ahead.
    Fork(usize),
    Jump(usize),
    /// Where the branches of an alternation meet.
    Join,
    /// The end of an optional part.
    EndOption,
    EnterLoop {
        depth: usize,
    },
    /// Leads also, as the first choice, this far back.
    Loop {
        depth: usize,
        back: usize,
    },
    /// A copy of the group follows, `length` states long, for a matcher that keeps no captures.
    BackReference {
        group: usize,
        length: usize,
    },
}

#[derive(Debug)]
pub(super) struct Program {
    /// A match ends at the index just past these.
    pub states: Vec<State>,
    sets: Vec<ByteSet>,
    /// The alternations and repetitions that lie inside no other.
    pub choices: Vec<Range<usize>>,
    /// The joins that can be reached both from the start without a byte, and straight after one.
    /// LLVM takes a thread there for one that has not begun, and so `(a*|b)c` finds only the `c`
    /// of `bc`.
    pub blind_spots: Vec<usize>,
    pub anchors: Anchors,
    /// The groups that have back-references.
    pub referenced: Vec<usize>,
}

impl Program {
    pub fn compile(syntax: &Syntax, text_length: usize, ignore_case: bool) -> Result<Self, Stop> {
        // No byte of a regex needs more, unless something is copied.
        const STATES_PER_BYTE: usize = 4;
        let mut compiler = Compiler {
            program: Self {
                states: Vec::with_capacity(text_length),
                sets: Vec::new(),
                choices: Vec::new(),
                blind_spots: Vec::new(),
                anchors: Anchors::UNLIMITED,
                referenced: Vec::new(),
            },
            max_states: STATES_PER_BYTE * text_length + MAX_ADDED_STATES,
            ignore_case,
            groups: vec![0..0; syntax.groups + 1],
            open_choices: 0,
            open_loops: 0,
        };
        compiler.sequence(&syntax.nodes)?;
        compiler.program.find_blind_spots();
        compiler.program.anchors = Anchors::new(syntax, &compiler.program.states);
        Ok(compiler.program)
    }

    fn find_blind_spots(&mut self) {
        let mut seen = vec![false; self.states.len()];
        let mut stack = vec![0];
        while let Some(state) = stack.pop() {
            if seen.get_mut(state).is_none_or(|seen| std::mem::replace(seen, true)) {
                continue;
            }
            stack.extend(self.target(state));
            match self.states[..=state] {
                [.., State::Byte(..) | State::Set(_) | State::Assert(_) | State::Jump(_)] => {
                    continue;
                }
                [.., State::Byte(..) | State::Set(_), State::Join] => self.blind_spots.push(state),
                _ => {}
            }
            stack.push(state + 1);
        }
    }

    #[inline]
    pub fn accepts(&self, state: usize, byte: u8) -> bool {
        match self.states[state] {
            State::Byte(one, other) => byte == one || byte == other,
            State::Set(set) => self.sets[set].contains(byte),
            _ => false,
        }
    }

    /// Where a state leads other than to the next.
    #[inline]
    pub fn target(&self, state: usize) -> Option<usize> {
        match self.states[state] {
            State::Fork(ahead) | State::Jump(ahead) => Some(state + ahead),
            State::Loop { back, .. } => Some(state - back),
            _ => None,
        }
    }
}

struct Compiler {
    program: Program,
    max_states: usize,
    ignore_case: bool,
    /// The states inside each group.
    groups: Vec<Range<usize>>,
    open_choices: usize,
    open_loops: usize,
}

impl Compiler {
    fn here(&self) -> usize {
        self.program.states.len()
    }

    fn push(&mut self, state: State) -> usize {
        self.program.states.push(state);
        self.here() - 1
    }

    fn sequence(&mut self, nodes: &[Node]) -> Result<(), Stop> {
        for node in nodes {
            match *node {
                Node::Byte(byte) if self.ignore_case => {
                    self.push(State::Byte(byte.to_ascii_lowercase(), byte.to_ascii_uppercase()));
                }
                Node::Byte(byte) => {
                    self.push(State::Byte(byte, byte));
                }
                Node::Set(set) => {
                    self.push(State::Set(self.program.sets.len()));
                    self.program.sets.push(set);
                }
                Node::Assert(assertion) => {
                    self.push(State::Assert(assertion));
                }
                Node::Open(group) => {
                    self.groups[group].start = self.push(State::Save(2 * group)) + 1
                }
                Node::Close(group) => {
                    self.groups[group].end = self.push(State::Save(2 * group + 1))
                }
                Node::Either(ref branches) => self.choice(|this| this.either(branches))?,
                Node::Repeat { ref body, min, max } => self.repeat(body, min, max)?,
                Node::BackReference(group) => {
                    if !self.program.referenced.contains(&group) {
                        self.program.referenced.push(group);
                    }
                    let inside = self.groups[group].clone();
                    self.push(State::BackReference { group, length: inside.len() });
                    self.program.states.extend_from_within(inside);
                }
            }
            if self.here() > self.max_states {
                return Err(Stop::TooManyStates);
            }
        }
        Ok(())
    }

    fn choice(&mut self, emit: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        let start = self.here();
        self.open_choices += 1;
        emit(self)?;
        self.open_choices -= 1;
        if self.open_choices == 0 {
            self.program.choices.push(start..self.here());
        }
        Ok(())
    }

    fn either(&mut self, branches: &[Vec<Node>]) -> Result<(), Stop> {
        let mut exits = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            if index + 1 == branches.len() {
                self.sequence(branch)?;
            } else {
                let fork = self.push(State::Fork(0));
                self.sequence(branch)?;
                exits.push(self.push(State::Jump(0)));
                self.program.states[fork] = State::Fork(self.here() - fork);
            }
        }
        let join = self.push(State::Join);
        for exit in exits {
            self.program.states[exit] = State::Jump(join - exit);
        }
        Ok(())
    }

    /// The shape of the expansion decides captures, so it is LLVM's: `x{2,4}` is `xx?x?x`, and
    /// `x{0,2}` is `(x?x)?`.
    fn repeat(&mut self, body: &[Node], min: usize, max: usize) -> Result<(), Stop> {
        if min == 0 {
            return self.choice(|this| {
                let fork = this.push(State::Fork(0));
                this.repeat(body, 1, max)?;
                let end = this.push(State::EndOption);
                this.program.states[fork] = State::Fork(end - fork);
                Ok(())
            });
        }
        (1..min).try_for_each(|_| self.sequence(body))?;
        if max != UNBOUNDED {
            (min..max).try_for_each(|_| self.repeat(body, 0, 1))?;
            return self.sequence(body);
        }
        self.choice(|this| {
            let depth = this.open_loops;
            let start = this.push(State::EnterLoop { depth }) + 1;
            this.open_loops += 1;
            this.sequence(body)?;
            this.open_loops -= 1;
            this.push(State::Loop { depth, back: this.here() - start });
            Ok(())
        })
    }
}
