//! A suite in `suite/`, with its tools in `bin/` and its cache in `cache/`, both outside it.

// Each test program uses a different part.
#![allow(dead_code)]

use std::fs::{self, File};
use std::ops::Deref;
use std::process::Command;
use std::time::Duration;

use crate::common::{Ran, Scratch, YAML_CONFIG};

const MARK: &str = "# note: replayed from the cache";

pub struct Project(Scratch);

impl Deref for Project {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Project {
    /// `script` is the suite's one test, `a.test`. `%r` is the folder above the suite.
    pub fn new(script: &str) -> Self {
        Self::configured("", script)
    }

    pub fn configured(more: &str, script: &str) -> Self {
        let scratch = Scratch::new();
        let root = scratch.root().display();
        let config = format!("{YAML_CONFIG}substitutions:\n  '%r': {root}\n{more}");
        Self(scratch.file("suite/lit.yaml", config).file("suite/a.test", script))
    }

    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        Self(self.0.file(path, contents))
    }

    /// Adds an `sh` script to `PATH`.
    pub fn tool(self, name: &str, body: &str) -> Self {
        Self(self.0.script(&format!("bin/{name}"), body))
    }

    /// Runs a command in the folder above the suite, outside fastlit.
    pub fn shell(&self, line: &str) {
        let ran = Ran::of(Command::new("sh").args(["-ec", line]).current_dir(self.root()));
        ran.assert_code(0);
    }

    /// Rewrites a file in place, so that only its contents and its change time tell.
    pub fn disguise(&self, path: &str, contents: impl AsRef<[u8]>) {
        let before = fs::metadata(self.path(path)).unwrap();
        assert_eq!(before.len(), contents.as_ref().len() as u64);
        self.write(path, contents);
        File::open(self.path(path)).unwrap().set_modified(before.modified().unwrap()).unwrap();
    }

    pub fn fastlit(&self, args: &[&str]) -> Command {
        // What was written before the run must not share a tick of the clock with its start.
        std::thread::sleep(Duration::from_millis(15));
        let mut command = self.command(&[&["suite", "-a"], args].concat());
        let path = format!("{}:/usr/bin:/bin", self.path("bin").display());
        command.env("XDG_CACHE_HOME", self.path("cache")).env("PATH", path);
        command
    }

    pub fn cached_with(&self, args: &[&str]) -> Ran {
        Ran::of(self.fastlit(args).arg("--explain-cache"))
    }

    pub fn cached(&self) -> Ran {
        self.cached_with(&[])
    }

    /// Records the suite, and checks that the next run replays `count` commands.
    #[track_caller]
    pub fn primed(self, count: usize) -> Self {
        self.cached().assert_code(0).assert_replays(0);
        self.cached().assert_code(0).assert_replays(count);
        self
    }
}

impl Ran {
    /// How many commands the transcripts mark. Each stage of a pipeline counts.
    pub fn replays(&self) -> usize {
        self.stdout.matches(MARK).count()
    }

    #[track_caller]
    pub fn assert_replays(&self, count: usize) -> &Self {
        assert_eq!(self.replays(), count, "{self}");
        self
    }
}
