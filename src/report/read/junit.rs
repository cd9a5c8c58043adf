//! Reads lit's JUnit report, and undoes what it can of its changes to names and verdicts.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use roxmltree::{Document, Node};

use super::{Run, parse_name, result_with, transcript};
use crate::outcome::{Attempt, TestName, TestResult, Verdict};
use crate::report::junit::{EXCLUDED_REASON, MISSING_REASON, SKIPPED_REASON, class_name};

pub fn read(text: &str) -> Result<Run> {
    let document = Document::parse(text)?;
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    let results = cases.map(|case| {
        result_of(case).with_context(|| {
            format!(
                "the testcase on line {} has no name",
                document.text_pos_at(case.range().start).row
            )
        })
    });
    let elapsed =
        seconds(document.root_element()).and_then(|all| Duration::try_from_secs_f64(all).ok());
    Ok(Run {
        results: results.collect::<Result<_>>()?,
        elapsed: elapsed.unwrap_or_default(),
        has_altered_names: true,
        ..Run::default()
    })
}

fn seconds(node: Node<'_, '_>) -> Option<f64> {
    node.attribute("time")?.parse().ok()
}

fn text_of(node: Node<'_, '_>) -> String {
    node.descendants().filter(Node::is_text).filter_map(|text| text.text()).collect()
}

fn result_of(case: Node<'_, '_>) -> Option<TestResult> {
    let class = case.attribute("classname").unwrap_or_default();
    let (suite, folder) = class.split_once('.').unwrap_or((class, class));
    let file = case.attribute("name")?;
    let path = if folder == suite { file.to_owned() } else { format!("{folder}/{file}") };
    let name =
        parse_name(&format!("{} :: {path}", if suite.is_empty() { "tests" } else { suite }))?;

    let children = |tag| case.children().filter(move |child| child.has_tag_name(tag));
    let failure = children("failure").chain(children("error")).next().map(text_of);
    let skip = children("skipped").next().map(|skip| skip.attribute("message").unwrap_or_default());
    let mut earlier = Vec::from_iter(
        children("flakyFailure").flat_map(|failure| transcript::parse(&text_of(failure))),
    );
    let verdict = match (&failure, skip) {
        (Some(output), _) => match transcript::parse(output).last() {
            Some(last) if last.reached_timeout.is_some() => Verdict::Timeout,
            Some(last) if last.exit_code == 0 => Verdict::XPass,
            _ => Verdict::Fail,
        },
        (_, Some(EXCLUDED_REASON)) => Verdict::Excluded,
        (_, Some(SKIPPED_REASON)) => Verdict::Skipped,
        (_, Some(_)) => Verdict::Unsupported,
        _ if earlier.is_empty() => Verdict::Pass,
        _ => Verdict::FlakyPass,
    };
    let mut result = result_with(name, verdict, failure.unwrap_or_default(), seconds(case));
    if let Some(features) = skip.and_then(|reason| reason.strip_prefix(MISSING_REASON)) {
        result.outcome.get_or_insert_default().missing_features = vec![features.into()];
    }
    if result.verdict == Verdict::FlakyPass {
        earlier.push(Attempt::default());
        result.outcome.get_or_insert_default().attempts = earlier;
    }
    Some(result)
}

/// Gives tests read from JUnit the names that they have in the other files, so that they meet.
pub fn restore_names<'a>(runs: impl IntoIterator<Item = &'a mut Run>) {
    let (altered, exact): (Vec<_>, Vec<_>) =
        runs.into_iter().partition(|run| run.has_altered_names);
    if altered.is_empty() || exact.is_empty() {
        return;
    }
    let key = |name: &TestName| (class_name(name), crate::text::file_name(&name.path).to_owned());
    let names = exact.iter().flat_map(|run| &run.results).map(|result| &result.name);
    let known: HashMap<_, &TestName> = names.map(|name| (key(name), name)).collect();
    for result in altered.into_iter().flat_map(|run| &mut run.results) {
        if let Some(exact) = known.get(&key(&result.name)) {
            (result.name.suite, result.name.path) = (exact.suite.clone(), exact.path.clone());
        }
    }
}
