//! lit's JSON, ResultDB and time-trace reports. Fields are declared in lit's order: sorted.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::SystemTime;

use base64::Engine;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::files::{Coverage, Report};
use crate::LIT_VERSION;
use crate::outcome::{TestResult, Verdict};

#[derive(Serialize)]
struct Document<T> {
    __version__: [u32; 3],
    elapsed: f64,
    #[serde(flatten)]
    coverage: Coverage,
    tests: T,
}

#[derive(Serialize)]
struct Entry<'a> {
    code: &'a str,
    elapsed: Option<f64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    metrics: BTreeMap<&'a str, &'a Value>,
    name: String,
    output: String,
}

/// Serializes an iterator as a list, so that only one transcript is in memory at a time.
struct Streamed<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

pub fn write_lit_json(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let entries = attempted(report).flat_map(|result| {
        let micro = micro_results(result)
            .map(move |micro| (micro, format!("{}:{}", result.name, micro.name.path)));
        micro.chain([(result, result.name.to_string())])
    });
    let entries = entries.map(|(result, name)| Entry {
        code: result.verdict.name(),
        elapsed: result.seconds(),
        metrics: result
            .outcome
            .iter()
            .flat_map(|outcome| &outcome.metrics)
            .map(|(name, metric)| (&**name, &metric.value))
            .collect(),
        name,
        output: result.transcript(report.output_limit),
    });
    write_document(out, report, report.coverage.clone(), entries)
}

pub fn write_resultdb(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let entries = attempted(report).flat_map(|result| {
        let micro = micro_results(result).map(move |micro| {
            (micro, result, format!("{}:{}microres", result.name, micro.name.path))
        });
        [(result, result, result.name.to_string())].into_iter().chain(micro)
    });
    let entries = entries.map(|(result, parent, name)| {
        let start =
            result.timing.or(parent.timing).map_or(SystemTime::UNIX_EPOCH, |timing| timing.start);
        let output = base64::engine::general_purpose::STANDARD
            .encode(result.transcript(report.output_limit));
        let mut entry = json!({
            "artifacts": {"artifact-content-in-request": {"contents": output}},
            "duration": format!("{:.9}s", result.seconds().or(parent.seconds()).unwrap_or(0.0)),
            "expected": !result.verdict.is_failure(),
            "start_time": humantime::format_rfc3339_micros(start).to_string(),
            "summary_html": r#"<p><text-artifact artifact-id="artifact-content-in-request"></p>"#,
            "testId": name,
        });
        entry["status"] = json!(match result.verdict {
            Verdict::Pass | Verdict::XPass | Verdict::FlakyPass | Verdict::Fixed => "PASS",
            Verdict::Fail | Verdict::XFail => "FAIL",
            Verdict::Unsupported | Verdict::Skipped | Verdict::Excluded => "SKIP",
            Verdict::Unresolved | Verdict::Timeout => "ABORT",
            Verdict::Custom(_) => return entry,
        });
        entry
    });
    write_document(out, report, Coverage::default(), entries)
}

pub fn write_time_trace(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let first_start = report.results.iter().filter_map(|result| Some(result.timing?.start)).min();
    let ran = attempted(report).filter(|result| result.verdict != Verdict::Unsupported);
    let events = ran.filter_map(|result| {
        let timing = result.timing?;
        Some(json!({
            "dur": timing.elapsed.as_micros() as u64,
            "name": result.name.to_string(),
            "ph": "X",
            "pid": timing.worker,
            "tid": 1,
            "ts": timing.start.duration_since(first_start?).ok()?.as_micros() as u64,
        }))
    });
    Ok(serde_json::to_writer_pretty(
        Ascii(out),
        &BTreeMap::from([("traceEvents", Streamed(events))]),
    )?)
}

fn attempted<'a>(report: &Report<'a>) -> impl Iterator<Item = &'a TestResult> + Clone + use<'a> {
    report.results.iter().copied().filter(|result| result.verdict.was_attempted())
}

fn micro_results(result: &TestResult) -> impl Iterator<Item = &TestResult> + Clone {
    result.outcome.iter().flat_map(|outcome| &outcome.micro_results)
}

fn write_document(
    out: &mut dyn Write,
    report: &Report<'_>,
    coverage: Coverage,
    tests: impl Iterator<Item: Serialize> + Clone,
) -> io::Result<()> {
    let document = Document {
        __version__: LIT_VERSION,
        elapsed: report.elapsed.as_secs_f64(),
        coverage,
        tests: Streamed(tests),
    };
    serde_json::to_writer_pretty(Ascii(out), &document)?;
    writeln!(out)
}

/// Escapes all but ASCII, as lit does: its readers often open the file in the locale's encoding.
struct Ascii<'a>(&'a mut dyn Write);

impl Write for Ascii<'_> {
    /// serde_json writes whole characters, and only strings hold any that are not ASCII.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_ascii() {
            self.0.write_all(bytes)?;
        } else {
            for unit in String::from_utf8_lossy(bytes).encode_utf16() {
                if unit < 0x80 {
                    self.0.write_all(&[unit as u8])?
                } else {
                    write!(self.0, "\\u{unit:04x}")?
                }
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
