//! A throwaway suite of shell scripts, each run in an empty folder, with `%do` for `do.py`.
#![allow(dead_code, reason = "each test file uses a part")]

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::common::{FASTLIT, Scratch};

/// Only the suite's `bin` and the system's own programs are on the path.
const CONFIG: &str = r#"
root = os.path.dirname(__file__)
system = [os.environ["SYSTEMROOT"] + r"\system32"] if os.name == "nt" else ["/usr/bin", "/bin"]
config.excludes = ["Output"]
config.environment["PATH"] = os.pathsep.join([os.path.join(root, "bin"), *system])
config.substitutions.append(("%do", f"%python '{root}/do.py'"))
config.substitutions.append(("%python", f"'{sys.executable}' -S -E -X utf8"))
"#;

pub struct Scripts(Scratch);

pub struct Results {
    tests: BTreeMap<String, (String, String)>,
    pub stderr: String,
}

/// Runs each script, and expects its verdict and each of the texts in its transcript.
#[track_caller]
pub fn check(cases: &[(&str, &str, &[&str])]) {
    let numbered = || cases.iter().enumerate().map(|(number, case)| (number.to_string(), case));
    let scripts = numbered().fold(Scripts::new(), |all, (name, case)| all.test(&name, case.1));
    let results = scripts.run(&["-j4"]);
    for (name, (verdict, script, texts)) in numbered() {
        let output = results.output(&name);
        assert_eq!(results.verdict(&name), *verdict, "{script}\n{output}");
        for text in *texts {
            assert!(output.contains(text), "{script}\nlacks {text:?}:\n{output}");
        }
    }
}

impl Scripts {
    pub fn new() -> Self {
        Self(Scratch::python(CONFIG)).file("do.py", include_str!("do.py"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path(name)
    }

    pub fn file(self, name: &str, text: &str) -> Self {
        Self(self.0.file(name, text))
    }

    pub fn config(self, line: &str) -> Self {
        let config = self.0.read("lit.cfg.py");
        self.file("lit.cfg.py", &format!("{config}{line}\n"))
    }

    /// `script` is the rest of the test's file after its second `RUN:`.
    pub fn test(self, name: &str, script: &str) -> Self {
        let text = format!("RUN: rm -rf %t && mkdir -p %t && cd %t\nRUN: {script}\n");
        self.file(&format!("{name}.test"), &text)
    }

    pub fn command(&self) -> Command {
        self.0.command(&["."])
    }

    pub fn run(&self, args: &[&str]) -> Results {
        self.results(self.command(), args)
    }

    /// Runs fastlit from bash, after a command such as `ulimit`.
    pub fn run_after(&self, setup: &str, args: &[&str]) -> Results {
        let mut command = Command::new("bash");
        command.args(["-c", &format!("{setup}; exec \"$0\" \"$@\""), FASTLIT]).arg(self.0.root());
        self.results(command, args)
    }

    fn results(&self, mut command: Command, args: &[&str]) -> Results {
        let path = self.path("report.json");
        let _ = fs::remove_file(&path);
        let finished = command.args(args).arg("-o").arg(&path).output().unwrap();
        let stderr = String::from_utf8_lossy(&finished.stderr).into_owned();
        let report = fs::read(path).unwrap_or_else(|_| panic!("no report: {stderr}"));
        let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
        let tests = report["tests"].as_array().unwrap().iter().map(|test| {
            let [name, code, output] =
                ["name", "code", "output"].map(|key| test[key].as_str().unwrap().to_owned());
            (name, (code, output))
        });
        Results { tests: tests.collect(), stderr }
    }
}

impl Results {
    pub fn verdict(&self, name: &str) -> &str {
        &self.test(name).0
    }

    pub fn output(&self, name: &str) -> &str {
        &self.test(name).1
    }

    pub fn count(&self, verdict: &str) -> usize {
        self.tests.values().filter(|(code, _)| code == verdict).count()
    }

    fn test(&self, name: &str) -> &(String, String) {
        &self.tests[&format!("s :: {name}.test")]
    }
}
