//! Runs a stage that needs no process.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use super::Abort;
use super::stage::{Action, Stage};
use crate::outcome::Captured;
use crate::process::{self, Halt, Stderr};
use crate::tools::{Input, Io, SecondOpinion, Tool};

#[derive(Default)]
pub struct Produced {
    pub status: i64,
    /// Standard output and standard error.
    pub streams: [Vec<u8>; 2],
    /// The input that the stage did not read.
    pub unread: Vec<u8>,
    pub note: Option<String>,
}

pub fn run(stage: &Stage, input: Input, deadline: Option<Instant>) -> Result<Produced, Abort> {
    match &stage.action {
        Action::Tool(tool, second_opinion) => {
            run_tool(stage, *tool, second_opinion.as_ref(), input, deadline)
        }
        Action::Print(text) => Ok(Produced {
            streams: [text.clone(), Vec::new()],
            unread: input.into_unread(),
            ..Produced::default()
        }),
        Action::Spawn(_) => unreachable!("the stage has a process"),
    }
}

fn run_tool(
    stage: &Stage,
    tool: Tool,
    second_opinion: Option<&SecondOpinion>,
    input: Input,
    deadline: Option<Instant>,
) -> Result<Produced, Abort> {
    let same_input = match (&input, second_opinion) {
        (Input::Bytes(bytes), Some(_)) => bytes.clone(),
        _ => Vec::new(),
    };
    let name = stage.args[0].display();
    let [mut stdout, mut stderr] = [Vec::new(), Vec::new()];
    let mut io = Io::new(stage.cwd(), input, &mut stdout, &mut stderr);
    io.filecheck_opts = stage.variable("FILECHECK_OPTS");
    io.deadline = deadline;
    let status =
        panic::catch_unwind(AssertUnwindSafe(|| tool.run(&stage.args, &mut io))).map_err(|_| {
            Abort::Unresolved(format!(
                "the built-in {name} crashed; --external-tools runs the installed one"
            ))
        })?;
    let Io { stdin, shortage, saw_unknown_directive, .. } = io;
    // A tool that was interrupted has no verdict.
    process::halt_due(deadline).map_or(Ok(()), Err)?;
    if let Some(shortage) = shortage {
        return Err(Abort::Unresolved(format!("{name} could not run: {shortage}")));
    }
    let mut produced = Produced {
        status: status.into(),
        streams: [stdout, stderr],
        unread: stdin.into_unread(),
        note: None,
    };
    let Some(opinion) = second_opinion else { return Ok(produced) };
    let overrules = opinion.overrules(status, saw_unknown_directive);
    if !overrules && !opinion.always {
        return Ok(produced);
    }
    let launch = stage.launch(&opinion.program);
    let real = launch.run(same_input, Stderr::Apart, process::GENEROUS_CAPTURE, deadline)?;
    if real.cancelled || real.timed_out {
        return Err(if real.cancelled { Halt::Cancelled } else { Halt::Deadline }.into());
    }
    let real_status = real.ending.status();
    let disagrees = real_status != produced.status;
    if opinion.always && disagrees {
        stage.context.tools.count_disagreement();
        let program = opinion.program.display();
        produced.note = Some(format!(
            "--verify-tools: the built-in FileCheck exited with {status}, but {program} with {real_status}"
        ));
    }
    if overrules || disagrees {
        let joined = |captured: Captured| [captured.head, captured.tail].concat();
        produced.status = real_status;
        // FileCheck leaves its input unread only when it refuses its arguments or check file.
        if real_status != 2 {
            produced.unread.clear();
        }
        produced.streams = [joined(real.stdout), joined(real.stderr)];
    }
    Ok(produced)
}
