//! What a GoogleTest program says of its tests: in its JSON report, and on standard output.

use std::time::Duration;

use serde::Deserialize;

use crate::outcome::Verdict;

const STARTED: &str = "[ RUN      ] ";
const FAILED: &str = "[  FAILED  ] ";
const ENDED: [&str; 3] = [FAILED, "[       OK ] ", "[  SKIPPED ] "];

#[derive(Deserialize)]
pub struct Report {
    #[serde(default)]
    pub random_seed: i64,
    testsuites: Vec<Group>,
}

#[derive(Deserialize)]
struct Group {
    name: String,
    testsuite: Vec<Case>,
}

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    result: String,
    #[serde(default)]
    time: String,
    failures: Option<Vec<Failure>>,
}

#[derive(Deserialize)]
struct Failure {
    failure: String,
}

impl Report {
    /// Every test but the disabled ones, with the name of its group.
    pub fn cases(&self) -> impl Iterator<Item = (&str, &Case)> {
        let groups = self.testsuites.iter();
        let all = groups.flat_map(|group| group.testsuite.iter().map(|case| (&*group.name, case)));
        all.filter(|(_, case)| case.result != "SUPPRESSED")
    }
}

impl Case {
    pub fn verdict(&self) -> Verdict {
        match (&*self.result, &self.failures) {
            ("SKIPPED", _) => Verdict::Skipped,
            (_, Some(_)) => Verdict::Fail,
            ("COMPLETED", None) => Verdict::Pass,
            (_, None) => Verdict::Unresolved,
        }
    }

    /// What is wrong, if anything, in whole lines.
    pub fn complaints(&self) -> String {
        match self.verdict() {
            Verdict::Fail => {
                self.failures.iter().flatten().map(|one| format!("{}\n", one.failure)).collect()
            }
            Verdict::Unresolved => "unresolved test result\n".into(),
            _ => String::new(),
        }
    }

    pub fn elapsed(&self) -> Duration {
        let seconds = self.time.trim_end_matches('s').parse().unwrap_or_default();
        Duration::try_from_secs_f64(seconds).unwrap_or_default()
    }
}

/// What the test `name`, which failed, printed.
pub fn output_of(name: &str, output: &str) -> String {
    let is_start = |line: &&str| line.split_once(STARTED).is_some_and(|(_, rest)| rest == name);
    let lines = output.lines().skip_while(|line| !is_start(line)).skip(1);
    let end = format!("{FAILED}{name}");
    lines.take_while(|line| !line.contains(&end)).collect::<Vec<_>>().join("\n")
}

/// The test that had started and not ended when the output stopped.
pub fn unfinished_test(output: &str) -> Option<&str> {
    let (name, after) =
        output.rsplit_once(STARTED).map(|(_, rest)| rest.split_once('\n').unwrap_or((rest, "")))?;
    let name = name.trim_end();
    (!ENDED.iter().any(|mark| after.contains(&format!("{mark}{name}")))).then_some(name)
}
