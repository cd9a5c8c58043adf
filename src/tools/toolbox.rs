//! The rule that decides between a built-in tool and the installed program.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use bstr::ByteSlice;

use super::{SecondOpinion, Tool, check, read_plain_file};
use crate::hash::hash_of;
use crate::process::{self, Stderr};
use crate::settings::Settings;
use crate::threads::lock;

const OLDEST_FILECHECK: u32 = 13;

/// What a command runs.
pub enum Choice {
    BuiltIn {
        tool: Tool,
        /// The program that the tool stands in for.
        installed: Option<PathBuf>,
        second_opinion: Option<SecondOpinion>,
    },
    Program(PathBuf),
    NotFound,
    /// `--verify-tools` has no FileCheck but the built-in one.
    Unverifiable,
}

#[derive(Clone, Copy)]
enum Maker {
    /// LLVM's native program, with FileCheck's major version.
    Llvm(u32),
    Ourselves,
    Other,
}

/// Remembers, for a whole run, what each program with a tool's name is.
pub struct Toolbox {
    external: bool,
    verify: bool,
    named_by_params: Vec<Tool>,
    makers: Mutex<HashMap<PathBuf, Arc<OnceLock<Maker>>>>,
    disagreements: AtomicUsize,
}

impl Toolbox {
    pub fn new(settings: &Settings) -> Self {
        Self {
            external: settings.external_tools,
            verify: settings.verify_tools,
            named_by_params: settings
                .params
                .values()
                .filter_map(|value| Tool::named_by(value.as_ref()))
                .collect(),
            makers: Mutex::default(),
            disagreements: AtomicUsize::new(0),
        }
    }

    /// The options that decide which commands are built-in tools.
    pub(crate) fn policy(&self) -> impl std::fmt::Debug {
        (self.external, self.verify, &self.named_by_params)
    }

    /// How often `--verify-tools` has seen the two FileChecks disagree.
    pub fn disagreements(&self) -> usize {
        self.disagreements.load(Ordering::Relaxed)
    }

    pub(crate) fn count_disagreement(&self) {
        self.disagreements.fetch_add(1, Ordering::Relaxed);
    }

    /// Decides what `args` run, given the file that their first word was `found` to be.
    pub(crate) fn choose(
        &self,
        args: &[OsString],
        found: Option<PathBuf>,
        test_path: &str,
        filecheck_opts: Option<&OsStr>,
    ) -> Choice {
        let Some(tool) = Tool::named_by(&args[0]).filter(|_| !self.external) else {
            return found.map_or(Choice::NotFound, Choice::Program);
        };
        let alone = || {
            if self.verify && tool == Tool::FileCheck {
                Choice::Unverifiable
            } else {
                Choice::BuiltIn { tool, installed: None, second_opinion: None }
            }
        };
        let Some(program) = found else {
            let is_bare = Path::new(&args[0]).file_name() == Some(&args[0]);
            return if is_bare { alone() } else { Choice::NotFound };
        };
        let is_under_test =
            test_path.rsplit('/').skip(1).any(|name| name.eq_ignore_ascii_case(tool.name()));
        if is_under_test || self.named_by_params.contains(&tool) {
            return Choice::Program(program);
        }
        match self.maker(tool, &program) {
            Maker::Ourselves => alone(),
            Maker::Llvm(version) if tool.understands(args, filecheck_opts) => {
                let is_wanted =
                    tool == Tool::FileCheck && (self.verify || version != check::VERSION);
                let second_opinion = is_wanted.then(|| SecondOpinion {
                    program: program.clone(),
                    version,
                    always: self.verify,
                });
                Choice::BuiltIn { tool, installed: Some(program), second_opinion }
            }
            _ => Choice::Program(program),
        }
    }

    /// Whether `echo` in a pipeline, which lit runs as a program, is sure to print its arguments.
    pub(crate) fn is_plain_echo(&self, program: &Path, args: &[OsString]) -> bool {
        !self.external
            && ["/bin/echo", "/usr/bin/echo"].iter().any(|system| program == Path::new(system))
            && args.get(1).is_none_or(|first| !first.as_encoded_bytes().starts_with(b"-"))
            && !args.iter().any(|arg| arg.as_encoded_bytes().contains(&b'\\'))
    }

    fn maker(&self, tool: Tool, program: &Path) -> Maker {
        let known = lock(&self.makers).entry(program.to_owned()).or_default().clone();
        *known.get_or_init(|| identify(tool, program))
    }
}

fn identify(tool: Tool, program: &Path) -> Maker {
    const NATIVE_FORMATS: [&[u8]; 4] =
        [b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    if is_this_program(program) {
        return Maker::Ourselves;
    }
    // Only FileCheck can be asked its version, so each tool is known by a message in its file.
    // Versions of `split-file` without this one have another default.
    let message = match tool {
        Tool::FileCheck => "check-prefixes",
        Tool::Not => "LLVM_DISABLE_SYMBOLIZATION",
        Tool::Count => "<expected line count>",
        _ => "Don't preserve line numbers (default)",
    };
    let contents = read_plain_file(program).unwrap_or_default();
    let is_native = NATIVE_FORMATS.iter().any(|magic| contents.starts_with(magic));
    if !is_native || !contents.contains_str(message) {
        return Maker::Other;
    }
    let version = if tool == Tool::FileCheck {
        remembered_version(program, &contents)
    } else {
        Some(check::VERSION)
    };
    version.filter(|version| *version >= OLDEST_FILECHECK).map_or(Maker::Other, Maker::Llvm)
}

/// Whether `program` is a link to the running executable, or a copy of it.
fn is_this_program(program: &Path) -> bool {
    let Ok(own) = process::own_program() else { return false };
    let length = |path: &Path| path.metadata().map(|metadata| metadata.len()).ok();
    length(own) == length(program)
        && (program.canonicalize().is_ok_and(|target| target == own)
            || read_plain_file(own).ok() == read_plain_file(program).ok())
}

/// Asking takes as long as all the rest of a one-test run, so the answer is kept by the file's hash.
fn remembered_version(program: &Path, contents: &[u8]) -> Option<u32> {
    let hash = hash_of(contents);
    let Ok(folder) = crate::cache::folder() else { return llvm_version(program) };
    let note = folder.join(format!("filecheck-{hash:016x}"));
    let remembered = crate::files::read_text(&note).ok().and_then(|text| text.parse().ok());
    remembered.or_else(|| {
        let version = llvm_version(program)?;
        let _ = crate::files::write_atomically(&note, |out| write!(out, "{version}"));
        Some(version)
    })
}

fn llvm_version(program: &Path) -> Option<u32> {
    const PATIENCE: Duration = Duration::from_secs(10);
    let environment = std::env::vars_os().filter(|(name, _)| name != "FILECHECK_OPTS").collect();
    let args = ["--version".into()];
    let folder = program.parent()?;
    let run =
        process::run_captured(program, &args, &environment, folder, Some(PATIENCE), Stderr::Apart);
    let printed = run.ok()?.stdout.head;
    let (_, version) = printed.split_once_str("LLVM version ")?;
    version.split_str(".").next()?.to_str().ok()?.parse().ok()
}
