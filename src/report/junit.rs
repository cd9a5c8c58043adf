//! lit's xUnit report. It is written by hand because scripts match its exact layout.

use std::io::{self, Write};

use super::files::Report;
use crate::outcome::{TestName, TestResult, Verdict};

pub const EXCLUDED_REASON: &str = "Test not selected (--filter, --max-tests)";
pub const SKIPPED_REASON: &str = "User interrupt";
pub const MISSING_REASON: &str = "Missing required feature(s): ";

pub fn write(out: &mut dyn Write, report: &Report<'_>) -> io::Result<()> {
    let mut results = report.results.to_vec();
    results.sort_by(|a, b| a.name.cmp_by_folder(&b.name));
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites time="{:.2}">"#, report.elapsed.as_secs_f64())?;
    for suite in results.chunk_by(|a, b| a.name.suite == b.name.suite) {
        let name = suite[0].name.suite.replace('.', "-");
        writeln!(
            out,
            r#"<testsuite name={} tests="{}" failures="{}" skipped="{}" time="{:.2}">"#,
            attribute(&name),
            suite.len(),
            suite.iter().filter(|result| result.verdict.is_failure()).count(),
            suite.iter().filter(|result| skip_reason(result).is_some()).count(),
            suite
                .iter()
                .filter_map(|result| result.seconds())
                .fold(0.0, |sum, seconds| sum + seconds),
        )?;
        suite.iter().try_for_each(|result| write_case(out, result, report.output_limit))?;
        writeln!(out, "</testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

pub fn class_name(name: &TestName) -> String {
    let suite = name.suite.replace('.', "-");
    match name.path.rsplit_once('/') {
        Some((folder, _)) => format!("{suite}.{}", folder.replace('.', "_")),
        None => format!("{suite}.{suite}"),
    }
}

fn write_case(out: &mut dyn Write, result: &TestResult, limit: usize) -> io::Result<()> {
    let file = result.name.path.rsplit('/').next().unwrap_or_default();
    let (class, name) = (class_name(&result.name), format!("{file}{}", result.name.labels()));
    let time = result.seconds().unwrap_or(0.0);
    write!(
        out,
        r#"<testcase classname={} name={} time="{time:.2}""#,
        attribute(&class),
        attribute(&name)
    )?;

    let mut children = Vec::new();
    if result.verdict.is_failure() {
        children.push(format!("<failure>{}</failure>", cdata(&result.transcript(limit))));
    } else if let Some(reason) = skip_reason(result) {
        children.push(format!("<skipped message={}/>", attribute(&reason)));
    } else if let (Some(outcome), Some((_, earlier))) =
        (&result.outcome, result.attempts().split_last())
    {
        // Maven Surefire's element, which CI servers show as a flaky run.
        children.extend(earlier.iter().map(|attempt| {
            let output = cdata(&outcome.transcript_of(attempt, limit));
            format!(r#"<flakyFailure type="FAIL"><stackTrace>{output}</stackTrace></flakyFailure>"#)
        }));
    }
    if children.is_empty() {
        writeln!(out, "/>")
    } else {
        writeln!(out, ">\n  {}\n</testcase>", children.join("\n  "))
    }
}

fn skip_reason(result: &TestResult) -> Option<String> {
    let missing = result.outcome.as_ref().map_or(&[][..], |outcome| &outcome.missing_features);
    Some(match result.verdict {
        Verdict::Excluded => EXCLUDED_REASON.into(),
        Verdict::Skipped => SKIPPED_REASON.into(),
        Verdict::Unsupported if missing.is_empty() => "Unsupported configuration".into(),
        Verdict::Unsupported => format!("{MISSING_REASON}{}", missing.join(", ")),
        _ => return None,
    })
}

/// XML 1.0 has no way to write these.
fn is_forbidden(c: char) -> bool {
    (c < ' ' && !matches!(c, '\t' | '\n' | '\r')) || matches!(c, '\u{fffe}' | '\u{ffff}')
}

fn cdata(text: &str) -> String {
    // Removal comes first, as it can bring `]]` and `>` together.
    format!("<![CDATA[{}]]>", text.replace(is_forbidden, "").replace("]]>", "]]]]><![CDATA[>"))
}

fn attribute(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '&' => quoted.push_str("&amp;"),
            '<' => quoted.push_str("&lt;"),
            '>' => quoted.push_str("&gt;"),
            '"' => quoted.push_str("&quot;"),
            '\t' | '\n' | '\r' => quoted += &format!("&#{};", u32::from(c)),
            _ if is_forbidden(c) => quoted.push(char::REPLACEMENT_CHARACTER),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}
