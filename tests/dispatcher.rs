//! Runs that are stopped, crowded or cut off lose no result.
#![cfg(unix)]

mod common;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{Ran, Scratch};

/// Fails if another copy is running.
const EXCLUSIVE: &str = "RUN: mkdir -p %t && sh -c 'mkdir $0/busy && sleep 0.1 && rmdir $0/busy' ";

/// In name order: a failure, a test that hangs, and one that is never reached.
fn hanging() -> Scratch {
    Scratch::yaml("")
        .file("1.test", "RUN: false\n")
        .file("2.test", "RUN: sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 60'\n")
        .file("3.test", "RUN: touch reached\n")
}

fn start(suite: &Scratch, args: &[&str]) -> Child {
    suite.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn signal(name: &str, pid: &str) -> bool {
    let kill = format!("kill -{name} {pid}");
    Command::new("sh").args(["-c", &kill]).stderr(Stdio::null()).status().unwrap().success()
}

#[test]
fn a_signal_stops_everything_and_keeps_what_finished() {
    for (name, code) in [("INT", 130), ("TERM", 143)] {
        let suite = hanging();
        let child =
            start(&suite, &[".", "-j1", "-o=r.json", "--xunit-xml-output=r.xml", "--ignore-fail"]);
        wait_until(|| suite.path("pid").exists());
        assert!(signal(name, &child.id().to_string()));
        let ran = Ran::from(child.wait_with_output().unwrap());
        ran.assert_code(code)
            .assert_says("was still running: s :: 2.test")
            .assert_says("Skipped: 2");
        assert!(
            suite.read("r.json").contains("s :: 1.test")
                && suite.read("r.xml").contains("<failure>")
        );
        assert!(!signal("0", suite.read("pid").trim()) && !suite.path("reached").exists());
    }
}

#[test]
fn max_time_stops_the_run_and_a_failure_still_counts() {
    let suite = hanging();
    let ran = suite.run(&[".", "-j1", "--max-time=2"]);
    ran.assert_code(1).assert_says("reached timeout").assert_says("was still running: s :: 2.test");
    assert!(!signal("0", suite.read("pid").trim()));
}

#[test]
fn results_are_on_disk_when_the_runner_is_killed() {
    let suite = hanging();
    let mut child = start(&suite, &[".", "-j1", "--results-file=r.jsonl"]);
    wait_until(|| suite.path("pid").exists() && suite.read("r.jsonl").lines().count() == 2);
    child.kill().unwrap();
    child.wait().unwrap();
    signal("KILL", suite.read("pid").trim());
    let result: serde_json::Value =
        serde_json::from_str(suite.read("r.jsonl").lines().nth(1).unwrap()).unwrap();
    assert_eq!((&result["path"], &result["code"]), (&"1.test".into(), &"FAIL".into()));
}

#[test]
fn nothing_starts_after_max_failures() {
    let suite = Scratch::yaml("");
    (0..300).for_each(|n| suite.write(&format!("{n}.test"), "RUN: not echo x >> started\n"));
    suite
        .run(&[".", "-j1", "--max-failures=2"])
        .assert_code(1)
        .assert_says("reached maximum number of test failures");
    assert_eq!(suite.read("started"), "x\nx\n");
}

#[test]
fn two_runs_in_one_exec_root_never_share_a_test() {
    let suite = Scratch::yaml("");
    (0..4).for_each(|n| suite.write(&format!("{n}.test"), format!("{EXCLUSIVE}%t\n")));
    for child in [0, 1, 2].map(|_| start(&suite, &[".", "-v", "-j4"])) {
        Ran::from(child.wait_with_output().unwrap()).assert_code(0);
    }
}

#[test]
fn a_test_can_start_a_run_in_its_own_exec_root() {
    let suite = Scratch::yaml("")
        .file("inner.test", "RUN: true\n")
        .file("outer.test", format!("RUN: {} %S/inner.test\n", common::FASTLIT));
    suite.run(&[".", "-v", "--timeout=30"]).assert_code(0);
}

#[test]
fn a_parallelism_group_bounds_its_tests() {
    let yaml = Scratch::yaml("parallelism_groups: {g: 1}\nparallelism_group: g\n");
    let python = Scratch::python(
        "lit_config.parallelism_groups['g'] = 1\nconfig.parallelism_group = lambda test: 'g'\n",
    );
    for suite in [yaml, python] {
        (0..5).for_each(|n| suite.write(&format!("{n}.test"), format!("{EXCLUSIVE}%S\n")));
        suite.run(&[".", "-v", "-j5"]).assert_code(0);
    }
}

#[test]
fn a_test_that_fails_only_under_load_passes_alone() {
    let suite = Scratch::yaml("")
        .file("always.test", "RUN: false\n")
        .file("once.test", "RUN: cat %t || not touch %t\n");
    let ran = suite.run(&[".", "--retry-alone"]);
    ran.assert_verdicts(&[("always.test", "FAIL"), ("once.test", "FLAKYPASS")])
        .assert_says("Passed With Retry: 1");
}

#[test]
fn a_closed_standard_output_costs_no_result() {
    let suite = Scratch::yaml("").file("a.test", "RUN: sleep 0.1\n").file("b.test", "RUN: false\n");
    let mut child = start(&suite, &[".", "-a", "-j1", "-o=r.json"]);
    drop((child.stdout.take(), child.stderr.take()));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(suite.read("r.json").contains("s :: b.test"));
}

#[test]
fn an_exec_root_that_cannot_be_written_is_named() {
    let suite =
        Scratch::yaml("exec_root: file/out\n").file("file", "").file("a.test", "RUN: true\n");
    suite
        .run(&[".", "-v"])
        .assert_verdicts(&[("a.test", "UNRESOLVED")])
        .assert_says("cannot create the folder");
}

#[test]
fn the_temporary_folder_is_private_and_removed() {
    let suite = Scratch::yaml("")
        .file("a.test", "RUN: sh -c 'touch $TMPDIR/left; printf %%s $TMPDIR > name'\n");
    suite.run(&["."]).assert_code(0);
    assert!(
        suite.read("name").contains("lit-tmp-")
            && !std::path::Path::new(&suite.read("name")).exists()
    );
}

#[test]
fn a_signal_during_discovery_leaves_no_temporary_folder() {
    let slow = "probes: [{command: [sh, -c, 'echo $$ > pid.new; mv pid.new pid; exec sleep 60']}]";
    let suite = Scratch::yaml(slow).file("a.test", "RUN: :\n").file("tmp/kept", "");
    let mut child = suite.command(&["."]).env("TMPDIR", suite.path("tmp")).spawn().unwrap();
    wait_until(|| suite.path("pid").exists());
    assert!(signal("TERM", &child.id().to_string()));
    assert!(!child.wait().unwrap().success());
    assert_eq!(std::fs::read_dir(suite.path("tmp")).unwrap().count(), 1);
    wait_until(|| !signal("0", suite.read("pid").trim()));
}
