//! Decides what may run now.
//!
//! `-j` is a number of seats, not of threads. A test that waits for a device slot gives up its
//! seat and keeps its thread, so another thread can compile meanwhile.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Instant;

use crossbeam::channel::{Sender, bounded};

use crate::formats::gate::{Arbiter, Claim};
use crate::threads::lock;

/// How many tests may be waiting for slots before no new one starts. It bounds threads and memory.
const WAITING_LIMIT: usize = 1024;

pub struct Scheduler<'a> {
    state: Mutex<State>,
    changed: Condvar,
    /// What a test holds from start to end, by its index.
    claims_of: &'a (dyn Fn(usize) -> Vec<Claim> + Sync),
    /// Asks for another thread to call `next`.
    add_thread: &'a (dyn Fn() + Sync),
}

#[derive(Default)]
struct State {
    unstarted: std::ops::Range<usize>,
    /// Tests that could not start, by the claim that they wait for.
    deferred: BTreeMap<Claim, VecDeque<usize>>,
    waiting: VecDeque<Waiter>,
    in_use: HashMap<u64, usize>,
    free_seats: usize,
    /// Threads that are not running a test, counting those not yet spawned.
    spare_threads: usize,
    sleeping_threads: usize,
    running: BTreeMap<usize, Instant>,
    failures_left: usize,
    is_stopped: bool,
}

struct Waiter {
    claims: Vec<Claim>,
    /// Dropped to let the waiter go on.
    _wake: Sender<()>,
}

/// The right to run one test.
pub struct Ticket {
    pub index: usize,
    claims: Vec<Claim>,
}

impl State {
    fn has_room(&self, claim: &Claim) -> bool {
        self.in_use.get(&claim.key).is_none_or(|&holders| holders < claim.capacity)
    }

    fn take(&mut self, claims: &[Claim]) {
        claims.iter().for_each(|claim| *self.in_use.entry(claim.key).or_default() += 1);
    }

    fn give_back(&mut self, claims: &[Claim]) {
        for claim in claims {
            if let Some(holders @ 2..) = self.in_use.remove(&claim.key) {
                self.in_use.insert(claim.key, holders - 1);
            }
        }
    }

    fn has_tests_left(&self) -> bool {
        !self.is_stopped && (!self.unstarted.is_empty() || !self.deferred.is_empty())
    }

    fn freed_claim(&self) -> Option<Claim> {
        self.deferred.keys().find(|claim| self.has_room(claim)).copied()
    }

    fn can_start_another(&self) -> bool {
        !self.is_stopped
            && self.free_seats > 0
            && self.waiting.len() < WAITING_LIMIT
            && (!self.unstarted.is_empty() || self.freed_claim().is_some())
    }

    fn next_candidate(&mut self) -> Option<usize> {
        let Some(claim) = self.freed_claim() else { return self.unstarted.next() };
        let mut queue = self.deferred.remove(&claim)?;
        let index = queue.pop_front();
        self.deferred.extend((!queue.is_empty()).then_some((claim, queue)));
        index
    }

    /// Tests that have begun get seats before new ones do.
    fn resume_waiters(&mut self) {
        while self.free_seats > 0
            && let Some(position) = self
                .waiting
                .iter()
                .position(|waiter| waiter.claims.iter().all(|claim| self.has_room(claim)))
            && let Some(waiter) = self.waiting.remove(position)
        {
            self.take(&waiter.claims);
            self.free_seats -= 1;
        }
    }
}

impl<'a> Scheduler<'a> {
    /// The caller starts `seats` threads. No test starts once `max_failures` results have failed.
    pub fn new(
        test_count: usize,
        seats: usize,
        max_failures: Option<usize>,
        claims_of: &'a (dyn Fn(usize) -> Vec<Claim> + Sync),
        add_thread: &'a (dyn Fn() + Sync),
    ) -> Self {
        let state = State {
            unstarted: 0..test_count,
            free_seats: seats,
            spare_threads: seats,
            failures_left: max_failures.unwrap_or(usize::MAX),
            ..State::default()
        };
        Self { state: Mutex::new(state), changed: Condvar::new(), claims_of, add_thread }
    }

    /// Ends the thread's previous test, of which so many results failed, and waits for another.
    /// None means that the thread can end.
    pub fn next(&self, previous: Option<(Ticket, usize)>) -> Option<Ticket> {
        let mut state = lock(&self.state);
        if let Some((ticket, failures)) = previous {
            state.running.remove(&ticket.index);
            state.give_back(&ticket.claims);
            state.free_seats += 1;
            state.spare_threads += 1;
            state.failures_left = state.failures_left.saturating_sub(failures);
            state.is_stopped |= state.failures_left == 0;
            state.resume_waiters();
        }
        while state.has_tests_left() {
            if !state.can_start_another() {
                state.sleeping_threads += 1;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                state.sleeping_threads -= 1;
            } else if let Some(index) = state.next_candidate() {
                let claims = (self.claims_of)(index);
                if let Some(&taken) = claims.iter().find(|claim| !state.has_room(claim)) {
                    state.deferred.entry(taken).or_default().push_back(index);
                    continue;
                }
                state.take(&claims);
                state.free_seats -= 1;
                state.spare_threads -= 1;
                state.running.insert(index, Instant::now());
                self.fill_seats(&mut state);
                return Some(Ticket { index, claims });
            }
        }
        self.changed.notify_all();
        None
    }

    /// Starts no more tests. Returns the indices of those that are running.
    pub fn stop(&self) -> Vec<usize> {
        let mut state = lock(&self.state);
        state.is_stopped = true;
        self.changed.notify_all();
        state.running.keys().copied().collect()
    }

    /// The running tests' indices, and when each began.
    pub fn running(&self) -> Vec<(usize, Instant)> {
        lock(&self.state).running.iter().map(|(index, since)| (*index, *since)).collect()
    }

    fn fill_seats(&self, state: &mut State) {
        state.resume_waiters();
        if !state.can_start_another() {
            return;
        }
        if state.sleeping_threads > 0 {
            self.changed.notify_one();
        } else if state.spare_threads == 0 {
            state.spare_threads += 1;
            (self.add_thread)();
        }
    }
}

impl Arbiter for Scheduler<'_> {
    fn acquire(&self, claims: &[Claim]) {
        let mut state = lock(&self.state);
        if claims.iter().all(|claim| state.has_room(claim)) {
            return state.take(claims);
        }
        let (wake, woken) = bounded(0);
        state.waiting.push_back(Waiter { claims: claims.to_vec(), _wake: wake });
        state.free_seats += 1;
        self.fill_seats(&mut state);
        drop(state);
        let _ = woken.recv();
    }

    fn release(&self, claims: &[Claim]) {
        let mut state = lock(&self.state);
        state.give_back(claims);
        self.fill_seats(&mut state);
    }
}
