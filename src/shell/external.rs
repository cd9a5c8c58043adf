//! `ShTest(execute_external=True)`: the whole test as one script for bash, or for cmd.

use std::convert::Infallible;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::prefixes::replace_readfiles;
use super::state::State;
use super::{Context, Stop};
use crate::outcome::{CommandRecord, Ending, Line};
use crate::process::{self, Finished, Launch, Stderr};
use crate::text::shell_quote;
use crate::tools;

/// lit shows all of a script's output, so much more is kept than of a single command's.
const KEPT: usize = 2 << 20;

pub struct ExternalRun {
    pub record: CommandRecord,
    pub stop: Option<Stop>,
    pub notes: Vec<String>,
}

/// Writes the lines to `<temp_base>.script` as lit does, and runs that.
pub fn run_external(
    context: Context,
    lines: &[Line],
    temp_base: &Path,
    budget: &mut Option<Duration>,
) -> ExternalRun {
    let (script, contents, args) = script_and_command(&context, lines, temp_base);
    let words: Vec<String> = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let words_of_lines = || {
        lines
            .iter()
            .map(|line| line.command.split_whitespace().map(str::to_owned).collect())
            .collect()
    };
    let finished = Context::gated(context.gate, words_of_lines, || {
        let deadline = process::deadline_after(*budget);
        let finished = fs::write(&script, contents).and_then(|()| run(&context, &args, deadline));
        *budget = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        finished
    });
    match finished {
        Ok(Finished { ending, timed_out, cancelled, stdout, stderr, notes }) => {
            let exit_code = ending.status();
            let record = CommandRecord {
                words,
                ending,
                exit_code,
                timed_out,
                stdout,
                stderr,
                ..CommandRecord::default()
            };
            let stop = cancelled.then_some(Stop::Cancelled).or(timed_out.then_some(Stop::Timeout));
            ExternalRun { record, stop, notes }
        }
        Err(error) => {
            let reason = format!("cannot run {} with {}: {error}", script.display(), words[0]);
            let record = CommandRecord {
                words,
                ending: Ending::NotStarted,
                exit_code: 1,
                ..CommandRecord::default()
            };
            ExternalRun { record, stop: Some(Stop::Unresolved(reason)), notes: Vec::new() }
        }
    }
}

fn script_and_command(
    context: &Context,
    lines: &[Line],
    temp_base: &Path,
) -> (PathBuf, String, Vec<OsString>) {
    let mut script = temp_base.as_os_str().to_owned();
    script.push(".script");
    let bash = find_bash(context);
    if cfg!(windows) && bash.is_none() {
        script.push(".bat");
        return (
            script.clone().into(),
            batch_script(lines),
            vec!["cmd".into(), "/c".into(), script],
        );
    }
    let mut args = Vec::from_iter(context.switches.valgrind.iter().map(OsString::from));
    args.extend([bash.unwrap_or(Path::new("/bin/sh")).into(), script.clone()]);
    (script.into(), shell_script(context, lines), args)
}

fn run(context: &Context, args: &[OsString], deadline: Option<Instant>) -> io::Result<Finished> {
    let mut state = State::new(context.cwd.clone());
    state.export(process::TEST_VARIABLE.as_ref(), context.test_name.as_ref());
    let path = state.variables.get(context.environment, "PATH").map(OsStr::to_owned);
    let program = process::find_program(&args[0], path.as_deref())
        .or_else(|| process::find_program(&args[0], env::var_os("PATH").as_deref()))
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "command not found"))?;
    if let Some(mut path) = path
        && !context.settings.external_tools
        && tools::lacks_llvm_tools(Some(&path))
    {
        path.push(if cfg!(windows) { ";" } else { ":" });
        path.push(tools::folder_of_stand_ins()?);
        state.export("PATH".as_ref(), &path);
    }
    if context.warm_tools {
        process::warm::count_external_shell(&program);
    }
    let environment = state.variables.all(context.environment);
    let launch = Launch { program: &program, args, environment, cwd: &context.cwd };
    launch.run(Vec::new(), Stderr::Apart, context.kept().max(KEPT), deadline)
}

fn find_bash<'a>(context: &Context<'a>) -> Option<&'a Path> {
    static BASH: OnceLock<Option<PathBuf>> = OnceLock::new();
    let search = || {
        let paths = [env::join_paths(&context.settings.path).ok(), env::var_os("PATH")];
        let bash = paths
            .iter()
            .find_map(|path| process::find_program("bash".as_ref(), path.as_deref()))?;
        (cfg!(unix) || understands_windows_paths(&bash)).then_some(bash)
    };
    match &context.switches.bash {
        Some(chosen) => Some(&**chosen).filter(|bash| !bash.as_os_str().is_empty()),
        None => BASH.get_or_init(search).as_deref(),
    }
}

/// WSL's bash does not, so it could not find the script.
fn understands_windows_paths(bash: &Path) -> bool {
    let args = ["-c".into(), format!("[[ -f {} ]]", shell_quote(&bash.to_string_lossy())).into()];
    let (environment, limit) = (env::vars_os().collect(), Some(Duration::from_secs(30)));
    process::run_captured(bash, &args, &environment, Path::new("."), limit, Stderr::Apart)
        .is_ok_and(|finished| finished.ending == Ending::Exited(0))
}

/// The layout is lit's, because bash's trace and its messages' line numbers are in the transcript.
fn shell_script(context: &Context, lines: &[Line]) -> String {
    let pipefail = if context.pipefail { "set -o pipefail;" } else { "" };
    // macOS removes these variables when it starts a system shell.
    let variables = context.environment.iter().filter_map(|(name, value)| {
        let name = name.to_str().filter(|name| name.starts_with("DYLD_"))?;
        Some(format!("export {name}={};", shell_quote(&value.to_string_lossy())))
    });
    let steps = lines.iter().map(|line| {
        let (origin, command) = (&line.origin, with_readfiles(&line.command));
        if origin == Line::UNMARKED && !command.trim().is_empty() {
            return format!("{{ {command}; }}");
        }
        let (announced, run) = match command.trim_start() {
            "" => (format!("'{origin}' has no command after substitutions"), String::new()),
            shown => (format!("{} \\# '{origin}'", shell_quote(shown)), format!(" && {{ {command}; }}")),
        };
        format!("{{ {{ set +x; }} 2>/dev/null && echo {announced} >&2 && {{ set -x; }} 2>/dev/null{run}; }}")
    });
    let (variables, steps) =
        (variables.collect::<Vec<_>>().join("\n"), steps.collect::<Vec<_>>().join(" &&\n"));
    format!("{pipefail}{variables}set -x;{steps}\n")
}

/// A `cat` that fails inside `$(...)` fails nothing, so each file is also tested for.
fn with_readfiles(command: &str) -> String {
    let mut checks = String::new();
    let Ok(replaced) = replace_readfiles(command, |path| {
        checks += &format!(" && test -e {path}");
        Ok::<_, Infallible>(format!("$(cat {})", shell_quote(path)))
    });
    replaced + &checks
}

/// lit's own batch file has each line's announcement, but leaves its command out.
fn batch_script(lines: &[Line]) -> String {
    let steps = lines.iter().map(|line| {
        let joint = if line.command.trim().is_empty() { "" } else { " && " };
        format!(
            "echo '{}' > nul{joint}{}\r\n@if %ERRORLEVEL% NEQ 0 EXIT %ERRORLEVEL%\r\n",
            line.origin, line.command
        )
    });
    format!("@echo on\r\n{}", steps.collect::<String>())
}
