//! lit's options: what they select, and what they print.

mod common;

use common::{Ran, Scratch};

fn mixed() -> Scratch {
    Scratch::yaml("")
        .file("a.test", "RUN: echo hello\n")
        .file("b.test", "RUN: echo one\nRUN: not echo two\n")
        .file("c.test", "REQUIRES: absent\nRUN: echo\n")
        .file("d.test", "XFAIL: *\nRUN: not echo\n")
}

fn order(suite: &Scratch, options: &[&str]) -> String {
    suite.run(&[&[".", "-j1"], options].concat()).order().join(" ").replace(".test", "")
}

#[test]
fn a_failure_is_printed_as_lit_prints_it() {
    let ran = mixed().run(&[".", "-v", "-j1"]);
    ran.assert_code(1).assert_says(
        "-- Testing: 4 tests, 1 workers --\nPASS: s :: a.test (1 of 4)\nFAIL: s :: b.test (2 of 4)\n\
         ******************** TEST 's :: b.test' FAILED ********************\nExit Code: 1\n\n\
         Command Output (stdout):\n--\n# RUN: at line 1\necho one\n# executed command: echo one\n\
         # .---command stdout------------\n# | one\n# `-----------------------------\n\
         # RUN: at line 2\nnot echo two\n# executed command: not echo two\n\
         # .---command stdout------------\n# | two\n# `-----------------------------\n\
         # error: command failed with exit status: 1\n\n--\n\n********************\nUNSUPPORTED: ",
    );
    ran.assert_says("********************\nFailed Tests (1):\n  s :: b.test\n\n\nTesting Time: ").assert_says(
        "Total Discovered Tests: 4\n  Unsupported      : 1 (25.00%)\n  Passed           : 1 (25.00%)\n  \
         Expectedly Failed: 1 (25.00%)\n  Failed           : 1 (25.00%)\n",
    );
}

#[test]
fn later_verbosity_options_win_and_lit_opts_is_last() {
    let suite = mixed();
    suite
        .run(&[".", "-v", "-q"])
        .assert_never_says("Exit Code")
        .assert_never_says("PASS")
        .assert_never_says("Testing Time");
    suite.run(&[".", "-q", "-v"]).assert_says("Exit Code: 1").assert_never_says("PASS");
    suite
        .run(&[".", "-sv"])
        .assert_says("Testing:  0.. 10.. 20.. 30.. 40.. 50.. 60.. 70.. 80.. 90.. \n")
        .assert_never_says("PASS");
    suite
        .run(&[".", "-s", "--no-progress-bar", "-vv"])
        .assert_never_says("0..")
        .assert_says("Exit Code: 1");
    Ran::of(suite.command(&[".", "-q"]).env("LIT_OPTS", "-a --filter 'a\\.t'"))
        .assert_says("# | hello")
        .assert_code(0);
}

#[test]
fn options_can_be_abbreviated_or_read_from_a_file() {
    let suite = mixed().file("options", "--filter-o\n[bd]\\.test\r\n");
    suite
        .run(&[".", "@options", "--show-unsup"])
        .assert_code(0)
        .assert_says("Unsupported Tests (1):");
    suite.run(&[".", "--show"]).assert_code(2);
    suite.run(&[".", "-j0"]).assert_code(2).assert_says("requires positive integer, but found '0'");
}

#[test]
fn smart_order_runs_failures_first_and_then_the_slowest() {
    let suite = mixed().file(
        ".lit_test_times.txt",
        b"5.0e+00 d.test\ngarbage\n\xff\x00\n-1.0e-03 c.test\nnan a.test\n2 b.test\n9 gone.test",
    );
    assert_eq!(order(&suite, &["--skip-test-time-recording"]), "c d b a");
    assert_eq!(order(&suite, &["--order=lexical"]), "a b c d");
    assert_eq!(order(&suite, &["--filter-failed"]), "b");
    assert!(suite.read(".lit_test_times.txt").contains("9.000000e+00 gone.test\n"));
}

#[test]
fn filters_and_limits_select_tests() {
    let suite = mixed();
    assert_eq!(
        order(&suite, &["--order=lexical", r"--filter=:: [A-C]\.", "--filter-out=b.t"]),
        "a c"
    );
    assert_eq!(order(&suite, &["--order=lexical", "--max-tests=2"]), "a b");
    suite
        .run(&[".", "--filter=none"])
        .assert_code(2)
        .assert_says("filter did not match any tests (of 4 discovered)");
    suite.run(&[".", "--filter=none", "--allow-empty-runs"]).assert_code(0);
    suite.run(&[".", "--filter=("]).assert_code(2).assert_says("invalid regular expression: '('");
}

#[test]
fn shards_do_not_depend_on_timing_history() {
    let with_history = mixed().file(".lit_test_times.txt", "-9 d.test\n5 b.test\n");
    assert_eq!(order(&with_history, &["--num-shards=2", "--run-shard=2"]), "d b");
    assert_eq!(order(&mixed(), &["--num-shards=2", "--run-shard=1"]), "a c");
    mixed().run(&[".", "--num-shards=2"]).assert_code(2);
}

#[test]
fn verdicts_can_be_overridden() {
    let suite = mixed().file("e.test", "UNSUPPORTED: true\nRUN: echo\n");
    let options = [
        ".",
        "--xfail=b.test",
        "--xfail-not=s :: d.test",
        "--unsupported=a.test",
        "--unsupported-not=e.test",
    ];
    suite.run(&options).assert_verdicts(&[
        ("a.test", "UNSUPPORTED"),
        ("b.test", "XFAIL"),
        ("c.test", "UNSUPPORTED"),
        ("d.test", "FAIL"),
        ("e.test", "PASS"),
    ]);
    suite.run(&["d.test", "--exclude-xfail"]).assert_verdicts(&[("d.test", "EXCLUDED")]);
    suite.run(&["b.test", "--no-execute"]).assert_verdicts(&[("b.test", "PASS")]);
    suite.run(&["b.test", "--ignore-fail"]).assert_code(0).assert_says("Failed Tests");
}

#[test]
fn long_output_keeps_its_start_and_its_end() {
    let suite =
        Scratch::yaml("").file("t.test", format!("RUN: not echo start{}end\n", "é".repeat(100)));
    suite
        .run(&[".", "-v", "-Doutput_limit=12"])
        .assert_says("# | starté\n# | ...\n# | ééend\n# `---data was truncated (12/109)");
}

#[test]
fn times_and_relative_paths() {
    let ran = mixed().file("sub/keep", "").run(&[".", "--time-tests=2", "-r"]);
    ran.assert_says("Slowest Tests (2 of 4):")
        .assert_says("Test Times (4):")
        .assert_says("Failed Tests (1):\n  b.test\n");
}

#[test]
fn each_line_gets_a_profile_file_for_coverage() {
    let suite = Scratch::yaml("")
        .file("d/t.test", "RUN: echo\nRUN: env | FileCheck %s\nCHECK: =d_t.test-%p-%m1.profraw\n");
    suite.run(&[".", "-v", "--per-test-coverage"]).assert_code(0);
}

#[test]
fn completions_and_the_manual_page_know_the_options() {
    let suite = Scratch::new();
    suite.run(&["completions", "bash"]).assert_code(0).assert_says("--xfail-file");
    suite.run(&["man"]).assert_code(0).assert_says(".TH fastlit 1").assert_says(r"\-\-max\-time");
}
