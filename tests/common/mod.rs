//! Builds a suite in a scratch folder and runs the real binary on it.

// Each test program uses a different part.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const FASTLIT: &str = env!("CARGO_BIN_EXE_fastlit");
pub const YAML_CONFIG: &str = "name: s\nsuffixes: [.test]\n";
pub const PYTHON_CONFIG: &str = "import lit.formats\nconfig.name = 's'\nconfig.suffixes = ['.test']\n\
                                 config.test_format = lit.formats.ShTest()\n";

pub struct Scratch {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { root: dunce::canonicalize(folder.path()).unwrap(), _folder: folder }
    }

    /// A suite named `s` of `.test` files, with `more` added to its `lit.yaml`.
    pub fn yaml(more: &str) -> Self {
        Self::new().file("lit.yaml", format!("{YAML_CONFIG}{more}"))
    }

    /// The same suite configured in Python, with `more` added to its `lit.cfg.py`.
    pub fn python(more: &str) -> Self {
        Self::new().file("lit.cfg.py", format!("{PYTHON_CONFIG}{more}"))
    }

    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.write(path, contents);
        self
    }

    /// Adds an executable `sh` script.
    #[cfg(unix)]
    pub fn script(self, path: &str, body: &str) -> Self {
        use std::os::unix::fs::PermissionsExt;
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// fastlit in the scratch folder, with none of the caller's lit variables.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(FASTLIT);
        command.args(args).current_dir(&self.root).stdin(Stdio::null());
        for (name, _) in std::env::vars_os() {
            let name_text = name.to_string_lossy();
            if ["LIT_", "FILECHECK_", "GITHUB_"].iter().any(|start| name_text.starts_with(start)) {
                command.env_remove(&name);
            }
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }
}

pub struct Ran {
    /// -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Each result line's verdict, by the test's name without its suite.
    pub fn verdicts(&self) -> BTreeMap<&str, &str> {
        self.results().map(|(verdict, name)| (name, verdict)).collect()
    }

    /// The names on the result lines, in order.
    pub fn order(&self) -> Vec<&str> {
        self.results().map(|(_, name)| name).collect()
    }

    fn results(&self) -> impl Iterator<Item = (&str, &str)> {
        self.stdout.lines().filter_map(|line| {
            let (verdict, rest) = line.split_once(": ")?;
            let name = rest.split_once(" :: ")?.1.rsplit_once(" (")?.0;
            verdict.bytes().all(|byte| byte.is_ascii_uppercase()).then_some((verdict, name))
        })
    }

    #[track_caller]
    pub fn assert_verdicts(&self, expected: &[(&str, &str)]) -> &Self {
        assert_eq!(self.verdicts(), expected.iter().copied().collect(), "{self}");
        self
    }

    #[track_caller]
    pub fn assert_code(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    /// Looks in both standard output and standard error.
    #[track_caller]
    pub fn assert_says(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in {self}");
        self
    }

    #[track_caller]
    pub fn assert_never_says(&self, text: &str) -> &Self {
        assert!(!self.stdout.contains(text) && !self.stderr.contains(text), "{text:?} in {self}");
        self
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "exit {}\n-- stdout\n{}\n-- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
