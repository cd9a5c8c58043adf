//! The shell and directive cases in `cases/lit`, whose verdicts are lit's except where marked.
#![cfg(unix)]

mod common;

use common::Scratch;

#[test]
fn every_case_has_its_expected_verdict() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/lit");
    let expected: Vec<(&str, &str)> = include_str!("cases/lit/expected.txt")
        .lines()
        .map(|line| {
            let mut words = line.split_whitespace();
            let verdict = words.next().unwrap();
            (words.next().unwrap(), verdict)
        })
        .collect();
    assert_eq!(expected.len(), 177);
    Scratch::new().run(&[cases, "-v", "-Dout=."]).assert_verdicts(&expected).assert_code(1);
}
