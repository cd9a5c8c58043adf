//! The processes and pipes of one test.

use std::io::{self, PipeReader, PipeWriter};
use std::time::{Duration, Instant};

use super::{Capture, Launch, Sink, Streams, halt_due, os};
use crate::outcome::Ending;

/// How long output may stay open after its command has ended, and how long a killed process may
/// take to go. One that is stuck in a device driver never does.
pub(super) const GRACE: Duration = Duration::from_millis(500);

/// Why a wait ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Deadline,
    Cancelled,
}

/// How a program may be started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Cold,
    /// Forked from a parked copy, if that is sure to make no difference.
    Warm {
        deadline: Option<Instant>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProcessId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PipeId(usize);

/// Something that the system's half of a tree has seen.
pub(super) enum Event<'a> {
    Data(PipeId, &'a [u8]),
    Closed(PipeId),
    Ended(ProcessId, Ending),
}

struct Pipe {
    sink: Sink,
    /// How many more bytes may arrive; none once too many have.
    room: Option<u64>,
    open: bool,
}

/// Everything that one test has started. Dropping it kills what is left.
pub struct Tree {
    family: os::Family,
    endings: Vec<Option<Ending>>,
    pipes: Vec<Pipe>,
}

impl Tree {
    /// `test` is the value of [`super::TEST_VARIABLE`] in the processes' environment.
    pub fn new(test: Option<&str>) -> Self {
        Self { family: os::Family::new(test), endings: Vec::new(), pipes: Vec::new() }
    }

    /// Makes the process group now, which the first spawn would otherwise do.
    #[cfg(target_os = "linux")]
    pub fn open_group(&mut self) {
        self.family.open_group();
    }

    /// Every program that a test runs starts here.
    pub fn spawn(
        &mut self,
        launch: &Launch,
        streams: Streams,
        start: Start,
    ) -> io::Result<ProcessId> {
        let id = ProcessId(self.endings.len());
        self.family.spawn(id, launch, streams, start)?;
        self.endings.push(None);
        Ok(id)
    }

    /// Reads a pipe into `sink` during every wait, and closes it if more than `limit` bytes come.
    pub fn read(&mut self, reader: PipeReader, sink: Sink, limit: u64) -> io::Result<PipeId> {
        let id = PipeId(self.pipes.len());
        self.family.watch(id, reader)?;
        self.pipes.push(Pipe { sink, room: Some(limit), open: true });
        Ok(id)
    }

    /// Makes a pipe of whose contents `kept` bytes at each end are kept.
    pub fn capture(&mut self, kept: usize) -> io::Result<(PipeId, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((self.read(reader, Sink::Ends(Capture::new(kept)), u64::MAX)?, writer))
    }

    pub fn ending(&self, process: ProcessId) -> Option<Ending> {
        self.endings[process.0]
    }

    pub fn is_open(&self, pipe: PipeId) -> bool {
        self.pipes[pipe.0].open
    }

    pub fn overflowed(&self, pipe: PipeId) -> bool {
        self.pipes[pipe.0].room.is_none()
    }

    /// What a pipe has brought so far. Whatever still holds it open can go on writing, unheard.
    pub fn take(&mut self, pipe: PipeId) -> Sink {
        std::mem::take(&mut self.pipes[pipe.0].sink)
    }

    /// Waits until a pipe brings something or a process ends.
    pub fn wait(&mut self, deadline: Option<Instant>) -> Result<(), Halt> {
        if let Some(halt) = halt_due(deadline) {
            return Err(halt);
        }
        self.collect(deadline);
        // A process that the cancellation killed has not failed.
        halt_due(None).map_or(Ok(()), Err)
    }

    /// Gives pipes whose commands have ended a moment to close.
    pub fn settle(&mut self, pipes: &[PipeId]) {
        let mut deadline = None;
        while pipes.iter().any(|pipe| self.is_open(*pipe)) {
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + GRACE);
            if self.wait(Some(deadline)).is_err() {
                // On a busy machine the grace can pass before the last bytes have been read.
                return self.collect(Some(deadline));
            }
        }
    }

    /// Kills every process, those that detached themselves included. More can be started after.
    pub fn kill(&mut self) {
        self.family.kill();
        let deadline = Instant::now() + GRACE;
        while self.endings.contains(&None) && halt_due(Some(deadline)).is_none() {
            self.collect(Some(deadline));
        }
        self.endings.iter_mut().for_each(|ending| *ending = ending.or(Some(os::KILLED)));
    }

    /// Kills what the test left running, and returns a note that names it.
    pub fn finish(mut self) -> Vec<String> {
        const MOST_NAMED: usize = 10;
        let mut leaked = self.family.kill_leaks();
        if leaked.is_empty() {
            return Vec::new();
        }
        leaked.sort();
        if leaked.len() > MOST_NAMED {
            let unnamed = leaked.drain(MOST_NAMED..).count();
            leaked.push(format!("and {unnamed} more"));
        }
        vec![format!("killed what the test left running: {}", leaked.join(", "))]
    }

    fn collect(&mut self, deadline: Option<Instant>) {
        let mut overflowed = Vec::new();
        self.family.poll(deadline, &mut |event| match event {
            Event::Ended(process, ending) => self.endings[process.0] = Some(ending),
            Event::Closed(pipe) => self.pipes[pipe.0].open = false,
            Event::Data(id, bytes) => {
                let pipe = &mut self.pipes[id.0];
                pipe.room = pipe.room.and_then(|room| room.checked_sub(bytes.len() as u64));
                match pipe.room {
                    Some(_) => pipe.sink.push(bytes),
                    None => overflowed.push(id),
                }
            }
        });
        for pipe in overflowed {
            self.pipes[pipe.0].open = false;
            self.family.close(pipe);
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if self.endings.contains(&None) {
            self.kill();
        }
        self.family.kill_leaks();
    }
}
