//! Formats written in Python: a worker process runs the format's own `execute()`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::Context;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;

use super::Job;
use crate::outcome::{CustomVerdict, Metric, Outcome, TestName, TestResult, Timing, Verdict};
use crate::process;
use crate::python::{OsText, Server};
use crate::select::{Expected, Reason};
use crate::threads::lock;

/// A `lit.Test.Result`, from `lit/_fastlit/worker.py`.
#[derive(Deserialize)]
struct Returned {
    /// Its position among the declared codes, its name, its label, and whether it is a failure.
    code: (usize, String, String, bool),
    output: String,
    elapsed: f64,
    allowed_attempts: usize,
    updates: Vec<Option<String>>,
    source: Option<OsText>,
    #[serde(default)]
    missing_features: Vec<String>,
    /// Each as it is shown, and in JSON.
    #[serde(default)]
    metrics: BTreeMap<String, (String, String)>,
    #[serde(default)]
    micro_results: IndexMap<String, Returned>,
}

pub fn run(job: &Job<'_>) -> Vec<TestResult> {
    let expected = job.expected(None);
    if let Some(refusal) = job.refusal_by_list(&expected) {
        return refusal;
    }
    job.repeated(|| match execute(job, &expected) {
        // The format saw its commands killed, and cannot tell that from their failing.
        _ if process::halt_due(None).is_some() => {
            vec![TestResult::bare(job.planned.test.name(), Verdict::Skipped)]
        }
        Ok(result) => vec![result],
        Err(error) => {
            job.same_for_all(Verdict::Unresolved, Outcome::from_text(format!("{error:#}")))
        }
    })
}

fn execute(job: &Job<'_>, expected: &Expected) -> anyhow::Result<TestResult> {
    let test = &job.planned.test;
    let (host, ids) = job.host.zip(test.python).context("the test has no Python config")?;
    let request = json!(["execute", {
        "key": (ids.suite, ids.config, ids.test, &test.path),
        "marks": {
            "listed_as_xfail": expected.xfail.is_some(),
            "xfail_not": expected.xfail_not,
            "exclude_xfail": expected.exclude_xfail,
            "unsupported_not": expected.unsupported_not,
        },
    }]);
    let mut server = Server::for_test(job.engine, job.gate.if_limited());
    server.cache = job.cache();
    let returned: Returned = host.ask_worker(&mut server, &request)?;
    let mut outcome = server.last_script;
    outcome.notes.extend(expected.xfail.as_ref().and_then(Reason::note));
    Ok(returned.into_result(test.name(), outcome))
}

impl Returned {
    /// `outcome` is what the shell saw, which stays beside the format's own text.
    fn into_result(self, name: TestName, mut outcome: Outcome) -> TestResult {
        for (attempt, update) in outcome.attempts.iter_mut().zip(self.updates) {
            attempt.update = update;
        }
        let metrics = self.metrics.into_iter().map(|(name, (shown, json))| {
            // Python writes NaN and Infinity, which JSON lacks.
            (name, Metric { shown, value: serde_json::from_str(&json).unwrap_or_default() })
        });
        let micro_results = self.micro_results.into_iter().map(|(path, micro)| {
            let elapsed =
                Duration::try_from_secs_f64(micro.elapsed).ok().filter(|time| !time.is_zero());
            let name = TestName { path: path.into(), ..name.clone() };
            TestResult {
                timing: elapsed.map(|elapsed| Timing {
                    start: SystemTime::now(),
                    elapsed,
                    worker: 0,
                }),
                ..micro.into_result(name, Outcome::default())
            }
        });
        let outcome = Outcome {
            text: Some(self.output),
            allowed_attempts: self.allowed_attempts.max(outcome.attempts.len()),
            source: self.source.map(Into::into),
            missing_features: self.missing_features,
            metrics: metrics.collect(),
            micro_results: micro_results.collect(),
            ..outcome
        };
        TestResult::new(name, verdict(self.code), outcome)
    }
}

/// Workers may declare their codes in different orders. A name keeps the rank it first came with.
fn verdict((rank, name, label, is_failure): (usize, String, String, bool)) -> Verdict {
    static DECLARED: Mutex<Vec<Arc<CustomVerdict>>> = Mutex::new(Vec::new());
    Verdict::from_name(&name).unwrap_or_else(|| {
        let mut declared = lock(&DECLARED);
        let known = declared.iter().find(|code| code.name == name && code.is_failure == is_failure);
        Verdict::Custom(known.cloned().unwrap_or_else(|| {
            let code = Arc::new(CustomVerdict { rank, name, label, is_failure });
            declared.push(code.clone());
            code
        }))
    })
}
