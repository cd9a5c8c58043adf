//! Runs the stages of a pipeline, and records what each did.
//!
//! Processes all start at once. A stage without one runs on this thread when the stage before it
//! has finished, and its output is passed on whole.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::time::Instant;

use super::redirects::Route;
use super::stage::{Action, Stage};
use super::{Abort, in_thread};
use crate::outcome::{Captured, CommandRecord, Ending};
use crate::process::{self, Capture, Halt, PipeId, ProcessId, Sink, Start, Stream, Tree};
use crate::tools::python_style::{os_error, universal_newlines};
use crate::tools::{Input, Tool};

/// The most that is held for a built-in tool, or drained from a stage whose reader has gone.
const PIPE_LIMIT: u64 = 1 << 30;

/// Where one of a stage's outputs is.
#[derive(Default)]
enum Flow {
    #[default]
    Nowhere,
    /// In a pipe that the next stage's process reads. lit holds such a pipe open and drains it
    /// afterwards, so that its writer never gets SIGPIPE.
    Shared(PipeReader),
    /// In a pipe that the tree reads.
    Read(PipeId),
    Held(Vec<u8>),
}

#[derive(Default)]
struct Progress {
    process: Option<ProcessId>,
    /// For a stage without a process.
    status: Option<i64>,
    /// The way from a stage without a process to the process after it.
    feed: Option<PipeWriter>,
    out: Flow,
    err: Flow,
    notes: Vec<String>,
}

pub struct Pipeline<'a, 'b> {
    stages: Vec<Stage<'a>>,
    progress: Vec<Progress>,
    tree: &'b mut Tree,
    /// How many bytes are kept at each end of an output.
    kept: usize,
    deadline: Option<Instant>,
}

pub struct Ran {
    pub records: Vec<CommandRecord>,
    pub timed_out: bool,
    /// Whether a stage wrote more than [`PIPE_LIMIT`].
    pub overflowed: bool,
    /// When the last stage ended, which is before any wait for output held open by a leak.
    pub ended: Instant,
}

impl<'a, 'b> Pipeline<'a, 'b> {
    pub fn new(
        stages: Vec<Stage<'a>>,
        tree: &'b mut Tree,
        kept: usize,
        deadline: Option<Instant>,
    ) -> Self {
        let progress = stages.iter().map(|_| Progress::default()).collect();
        Self { stages, progress, tree, kept, deadline }
    }

    pub fn run(mut self) -> Result<Ran, Abort> {
        let timed_out = match self.run_stages() {
            Ok(()) => false,
            Err(Abort::Halted(Halt::Deadline)) => true,
            Err(abort) => {
                self.tree.kill();
                return Err(abort);
            }
        };
        let ended = Instant::now();
        if timed_out {
            self.tree.kill();
        }
        for index in 0..self.stages.len() {
            self.progress[index].feed = None;
            self.drain(index)?;
        }
        let flows = self.progress.iter().flat_map(|progress| [&progress.out, &progress.err]);
        let pipes: Vec<_> = flows.filter_map(Flow::pipe).collect();
        self.tree.settle(&pipes);
        let overflowed = pipes.iter().any(|pipe| self.tree.overflowed(*pipe));
        let records = (0..self.stages.len()).map(|index| self.record(index, timed_out)).collect();
        Ok(Ran { records, timed_out, overflowed, ended })
    }

    fn run_stages(&mut self) -> Result<(), Abort> {
        let count = self.stages.len();
        for index in 0..count {
            self.start(index)
                .map_err(|abort| abort.blaming(|| self.stages[index].command.written_words()))?;
        }
        loop {
            for index in 0..count {
                if self.is_ready(index) {
                    self.run_in_thread(index)?;
                }
            }
            let Some(last_running) = (0..count).rfind(|index| self.ending(*index).is_none()) else {
                return Ok(());
            };
            // An earlier pipe may still be read, by a child that its reader left behind.
            (last_running..count).try_for_each(|index| self.drain(index))?;
            self.tree.wait(self.deadline)?;
        }
    }

    fn ending(&self, index: usize) -> Option<Ending> {
        let progress = &self.progress[index];
        progress
            .process
            .map_or(progress.status.map(Ending::Exited), |process| self.tree.ending(process))
    }

    fn start(&mut self, index: usize) -> Result<(), Abort> {
        let Action::Spawn(program) = &self.stages[index].action else { return Ok(()) };
        let program = program.clone();
        let stdin = self.stdin_for_process(index)?;
        let [stdout, stderr] = self.outputs_for_process(index)?;
        let stage = &self.stages[index];
        let start = if stage.context.warm_tools {
            Start::Warm { deadline: self.deadline }
        } else {
            Start::Cold
        };
        let spawned = self.tree.spawn(&stage.launch(&program), [stdin, stdout, stderr], start);
        self.progress[index].process = Some(spawned.map_err(|error| {
            if process::is_shortage(&error) || error.kind() == io::ErrorKind::InvalidInput {
                return Abort::Unresolved(format!("cannot start {}: {error}", program.display()));
            }
            let culprit = if stage.cwd().is_dir() { &program } else { stage.cwd() };
            let reason = os_error(&error, culprit);
            Abort::refusal(format!(
                "Could not create process ({}) due to {reason}",
                program.display()
            ))
        })?);
        Ok(())
    }

    fn stdin_for_process(&mut self, index: usize) -> io::Result<Stream> {
        if let Some(file) = self.stages[index].redirections.input.take() {
            return Ok(file.into());
        }
        let Some(previous) = index.checked_sub(1).map(|previous| &mut self.progress[previous])
        else {
            return Ok(process::empty_input()?.into());
        };
        if previous.process.is_none() {
            let (reader, writer) = io::pipe()?;
            (previous.out, previous.feed) = (Flow::Shared(reader), Some(writer));
        }
        match &previous.out {
            Flow::Shared(reader) => Ok(reader.try_clone()?.into()),
            _ => Ok(process::empty_input()?.into()),
        }
    }

    fn outputs_for_process(&mut self, index: usize) -> io::Result<[Stream; 2]> {
        let [first, second] = self.stages[index].redirections.routes;
        let mut open = |route| -> io::Result<Outlet> {
            let (flow, writer) = match route {
                Route::File(file) => {
                    return self.stages[index].redirections.files[file].take().map(Outlet::File);
                }
                Route::Err => {
                    self.tree.capture(self.kept).map(|(pipe, writer)| (Flow::Read(pipe), writer))?
                }
                Route::Out => self.pipe_to_next(index)?,
            };
            let progress = &mut self.progress[index];
            *if route == Route::Out { &mut progress.out } else { &mut progress.err } = flow;
            Ok(Outlet::Pipe(writer))
        };
        let stdout = open(first)?;
        let stderr = if second == first { stdout.try_clone()? } else { open(second)? };
        Ok([stdout.into(), stderr.into()])
    }

    fn pipe_to_next(&mut self, index: usize) -> io::Result<(Flow, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        let ends = Sink::Ends(Capture::new(self.kept));
        let (sink, limit) = match self.stages.get(index + 1) {
            None => (ends, u64::MAX),
            Some(next) if next.redirections.input.is_some() => (ends, PIPE_LIMIT),
            Some(next) => match next.action {
                Action::Spawn(_) => return Ok((Flow::Shared(reader), writer)),
                Action::Tool(Tool::Count, _) => (Sink::Lines(0), u64::MAX),
                Action::Tool(..) => (Sink::Whole(Vec::new()), PIPE_LIMIT),
                Action::Print(_) => (ends, PIPE_LIMIT),
            },
        };
        Ok((Flow::Read(self.tree.read(reader, sink, limit)?), writer))
    }

    fn drain(&mut self, index: usize) -> io::Result<()> {
        let out = &mut self.progress[index].out;
        *out = match std::mem::take(out) {
            Flow::Shared(reader) => Flow::Read(self.tree.read(
                reader,
                Sink::Ends(Capture::new(self.kept)),
                PIPE_LIMIT,
            )?),
            other => other,
        };
        Ok(())
    }

    /// The pipe from a process that a built-in tool is collecting.
    fn collected_input(&self, index: usize) -> Option<PipeId> {
        let stage = &self.stages[index];
        let reads_pipe =
            matches!(stage.action, Action::Tool(..)) && stage.redirections.input.is_none();
        self.progress[index.checked_sub(1)?].out.pipe().filter(|_| reads_pipe)
    }

    /// A tool never sees cut input: it waits for the end of its pipe, however long that takes. It
    /// also waits for the stage before it, whose files it may be about to read.
    fn is_ready(&self, index: usize) -> bool {
        let progress = &self.progress[index];
        progress.process.is_none()
            && progress.status.is_none()
            && index.checked_sub(1).is_none_or(|previous| self.ending(previous).is_some())
            && self.collected_input(index).is_none_or(|pipe| !self.tree.is_open(pipe))
    }

    fn run_in_thread(&mut self, index: usize) -> Result<(), Abort> {
        let collected = self.collected_input(index);
        let produced = if collected.is_some_and(|pipe| self.tree.overflowed(pipe)) {
            in_thread::Produced { status: 1, ..Default::default() }
        } else {
            let redirected = self.stages[index].read_input()?;
            let is_piped = redirected.is_none() && index > 0;
            let input = match (redirected, collected.map(|pipe| self.tree.take(pipe))) {
                (Some(bytes), _) | (_, Some(Sink::Whole(bytes))) => Input::Bytes(bytes),
                (_, Some(Sink::Lines(count))) => Input::Lines(count),
                _ if is_piped => Input::Bytes(self.progress[index - 1].out.take_held()),
                _ => Input::Bytes(Vec::new()),
            };
            let mut produced = in_thread::run(&self.stages[index], input, self.deadline)?;
            if is_piped && !produced.unread.is_empty() {
                self.progress[index - 1].out = Flow::Held(std::mem::take(&mut produced.unread));
            }
            produced
        };
        self.progress[index].status = Some(produced.status);
        self.progress[index].notes.extend(produced.note);
        self.deliver(index, produced.streams)
    }

    fn deliver(&mut self, index: usize, streams: [Vec<u8>; 2]) -> Result<(), Abort> {
        let redirections = &mut self.stages[index].redirections;
        let (mut out, mut err) = (Vec::new(), Vec::new());
        for (route, mut bytes) in redirections.routes.into_iter().zip(streams) {
            match route {
                Route::Out if out.is_empty() => out = bytes,
                Route::Out => out.append(&mut bytes),
                Route::Err => err.append(&mut bytes),
                Route::File(file) => redirections.files[file].write(&bytes)?,
            }
        }
        redirections.files.iter_mut().for_each(|output| output.file = None);
        let progress = &mut self.progress[index];
        progress.err = Flow::Held(err);
        match progress.feed.take() {
            Some(feed) => process::feed(feed, out)?,
            None => progress.out = Flow::Held(out),
        }
        Ok(())
    }

    fn record(&mut self, index: usize, timed_out: bool) -> CommandRecord {
        let ending = self.ending(index).unwrap_or(process::KILLED);
        let Progress { out, err, mut notes, .. } = std::mem::take(&mut self.progress[index]);
        if out.pipe().is_some_and(|pipe| self.tree.overflowed(pipe)) {
            let limit = PIPE_LIMIT >> 30;
            notes.push(format!(
                "this command's pipe was closed after {limit} GiB that the next command did not take"
            ));
        }
        let [mut stdout, mut stderr] = [out, err].map(|flow| match flow {
            Flow::Read(pipe) => self.tree.take(pipe).into_captured(self.kept),
            Flow::Held(bytes) => Capture::of_bytes(bytes, self.kept),
            Flow::Nowhere | Flow::Shared(_) => Captured::default(),
        });
        // lit reads pipes as text, but keeps the errors of earlier stages in binary files.
        let is_last = index + 1 == self.stages.len();
        for captured in [&mut stdout].into_iter().chain(is_last.then_some(&mut stderr)) {
            universal_newlines(&mut captured.head);
            universal_newlines(&mut captured.tail);
        }
        let stage = &self.stages[index];
        if matches!(stage.redirections.routes, [Route::File(_), Route::Out]) {
            std::mem::swap(&mut stdout, &mut stderr);
        }
        let status = ending.status();
        let exit_code = stage.negation.apply(if stage.hides_signals && !timed_out {
            status & 0xff
        } else {
            status
        });
        CommandRecord {
            words: stage.command.written_words(),
            continues_pipeline: index > 0,
            ending,
            exit_code,
            timed_out,
            stdout,
            stderr,
            redirected: if exit_code == 0 { Vec::new() } else { self.redirected_output() },
            notes,
        }
    }

    fn redirected_output(&self) -> Vec<(String, Captured)> {
        let files = self.stages.iter().flat_map(|stage| &stage.redirections.files);
        let mut contents: Vec<_> = files
            .filter(|output| output.path.is_file())
            .filter_map(|output| {
                let captured = Capture::of_file(File::open(&output.path).ok()?, self.kept).ok()?;
                Some((output.written_name.clone(), captured))
            })
            .collect();
        contents.sort_by(|(left, _), (right, _)| left.cmp(right));
        contents
    }
}

impl Flow {
    fn pipe(&self) -> Option<PipeId> {
        if let Self::Read(pipe) = self { Some(*pipe) } else { None }
    }

    fn take_held(&mut self) -> Vec<u8> {
        if let Self::Held(bytes) = self { std::mem::take(bytes) } else { Vec::new() }
    }
}

enum Outlet {
    File(File),
    Pipe(PipeWriter),
}

impl Outlet {
    fn try_clone(&self) -> io::Result<Self> {
        match self {
            Self::File(file) => file.try_clone().map(Self::File),
            Self::Pipe(pipe) => pipe.try_clone().map(Self::Pipe),
        }
    }
}

impl From<Outlet> for Stream {
    fn from(outlet: Outlet) -> Self {
        match outlet {
            Outlet::File(file) => file.into(),
            Outlet::Pipe(pipe) => pipe.into(),
        }
    }
}
