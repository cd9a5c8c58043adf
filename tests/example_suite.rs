//! The README's example, `test-e2e/`, with the system's C++ compiler.
#![cfg(unix)]

mod common;

use common::Scratch;

#[test]
fn the_example_suite_passes() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/test-e2e");
    let copy = Scratch::new();
    for entry in walkdir::WalkDir::new(example)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "Output")
    {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            copy.write(
                path.strip_prefix(example).unwrap().to_str().unwrap(),
                std::fs::read(&path).unwrap(),
            );
        }
    }
    let ran = copy.run(&[".", "-v"]);
    let passed =
        ran.assert_code(0).verdicts().into_values().filter(|verdict| *verdict == "PASS").count();
    assert!(passed >= 20, "{ran}");
    ran.assert_says("XFAIL: e2e :: backends/thread-local.cpp [threads]");
    copy.run(&["lint", "."]).assert_code(0);
}
