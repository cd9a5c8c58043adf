//! This executable as one of its tools, and as the launcher that applies `umask` and `ulimit`.

use std::env::consts::EXE_SUFFIX;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Input, Io, Tool};
use crate::hash::hash_of;
use crate::process::{self, Limit};

/// Hidden: `--run-tool TOOL NAME ARGS...` runs a tool under any name.
const RUN_TOOL: &str = "--run-tool";
/// Hidden: `--run-restricted SETTINGS PROGRAM NAME ARGS...`
const RUN_RESTRICTED: &str = "--run-restricted";

/// What `umask` and `ulimit` have asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Restrictions {
    pub umask: Option<u32>,
    pub limits: Vec<(Limit, u64)>,
}

impl Restrictions {
    pub fn is_empty(&self) -> bool {
        self.umask.is_none() && self.limits.is_empty()
    }

    /// The arguments that make this executable restrict itself and then become `program`.
    pub fn args_to_run(&self, program: &Path, args: &[OsString]) -> Vec<OsString> {
        let umask = self.umask.iter().map(|umask| format!("umask={umask}"));
        let limits = self.limits.iter().map(|(limit, value)| format!("{}={value}", limit.option()));
        let settings = umask.chain(limits).collect::<Vec<_>>().join(",");
        [&["fastlit".into(), RUN_RESTRICTED.into(), settings.into(), program.into()], args].concat()
    }

    fn decode(settings: &OsStr) -> Option<Self> {
        let mut decoded = Self::default();
        for setting in settings.to_str()?.split(',') {
            match setting.split_once('=')? {
                ("umask", value) => decoded.umask = Some(value.parse().ok()?),
                (option, value) => {
                    decoded.limits.push((Limit::from_option(option)?, value.parse().ok()?))
                }
            }
        }
        Some(decoded)
    }
}

/// The arguments that make this executable run `tool` with `args`.
pub fn args_to_run(tool: Tool, args: &[OsString]) -> Vec<OsString> {
    [&["fastlit".into(), RUN_TOOL.into(), tool.name().into()], args].concat()
}

/// Runs the tool that the process's arguments ask for, if they do: by the name that it was started
/// under, or as `fastlit filecheck`, `not`, `count` or `split-file`.
pub fn run_as_program(args: &[OsString]) -> Option<ExitCode> {
    let (tool, args) = match args {
        [_, flag, settings, program, args @ ..] if flag == RUN_RESTRICTED => {
            let Restrictions { umask, limits } = Restrictions::decode(settings)?;
            let error = process::exec_restricted(umask, &limits, program.as_ref(), args);
            crate::diagnostics::say(format_args!("cannot run {}: {error}", program.display()));
            return Some(ExitCode::from(127));
        }
        [_, flag, tool, _, ..] if flag == RUN_TOOL => {
            (Tool::of_shell(tool).or(Tool::named_by(tool))?, args[3..].to_vec())
        }
        [name, ..] if let Some(tool) = Tool::named_by(name) => (tool, args.to_vec()),
        [name, subcommand, rest @ ..] if !is_named_lit(name) => {
            let tool = Tool::STAND_INS
                .into_iter()
                .find(|tool| subcommand == &*tool.name().to_lowercase())?;
            (tool, [&[tool.name().into()], rest].concat())
        }
        _ => return None,
    };
    let filecheck_opts = std::env::var_os("FILECHECK_OPTS");
    let (mut stdout, mut stderr) = (io::stdout().lock(), io::stderr().lock());
    let cwd = std::env::current_dir().unwrap_or_default();
    let mut io = Io::new(&cwd, Input::Inherited, &mut stdout, &mut stderr);
    io.filecheck_opts = filecheck_opts.as_deref();
    let status = tool.run(&args, &mut io);
    Some(stdout.flush().map_or(ExitCode::FAILURE, |()| ExitCode::from(status as u8)))
}

/// Under lit's own names, every word is a path to tests.
pub fn is_named_lit(program: &OsStr) -> bool {
    Path::new(program).file_stem().is_some_and(|name| name == "lit" || name == "llvm-lit")
}

/// A private folder in which FileCheck, `not`, `count` and `split-file` are this executable.
pub fn folder_of_stand_ins() -> io::Result<PathBuf> {
    let own = process::own_program()?;
    // Windows gets copies, which go stale when the executable is replaced.
    let version = cfg!(windows).then(|| own.metadata()?.modified()).transpose()?;

    let cache = crate::cache::folder()?;
    let folder = cache.join(format!("tools-{:016x}", hash_of((own, version))));
    for tool in Tool::STAND_INS {
        let program = folder.join(format!("{}{EXE_SUFFIX}", tool.name()));
        if !program.exists() {
            // Another run may be using the folder, or filling it too.
            fs::create_dir_all(&folder)?;
            let link = tempfile::Builder::new()
                .make_in(&cache, |path| process::link_program(own, path))?;
            link.persist(&program)
                .map(drop)
                .or_else(|error| program.metadata().map(drop).or(Err(error)))?;
        }
    }
    Ok(folder)
}

/// Whether any of the stand-ins' programs is missing from a search path.
pub fn lacks_llvm_tools(search_path: Option<&OsStr>) -> bool {
    Tool::STAND_INS
        .iter()
        .any(|tool| process::find_program(tool.name().as_ref(), search_path).is_none())
}
