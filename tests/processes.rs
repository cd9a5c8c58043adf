//! Programs that hang, flood and leak, and machines that run short.
#![cfg(target_os = "linux")]

mod common;
mod scripts;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use scripts::{Scripts, check};

/// `%stay` never ends, and leaves its pid in `%t.pid`. `%gone` passes once that process has ended.
fn with_sleepers() -> Scripts {
    Scripts::new()
        .file("stay.sh", "echo $$ > $1.new; mv $1.new $1; exec sleep 600\n")
        .file("await.sh", "until [ -e $1 ]; do sleep 0.01; done\n")
        .config("config.substitutions += [('%stay', 'sh %S/stay.sh %t.pid')]")
        .config("config.substitutions += [('%await', 'sh %S/await.sh %t.pid')]")
}

fn pid_file(scripts: &Scripts, test: &str) -> std::path::PathBuf {
    scripts.path(&format!("Output/{test}.test.tmp.pid"))
}

fn is_alive(scripts: &Scripts, test: &str) -> bool {
    Path::new("/proc").join(fs::read_to_string(pid_file(scripts, test)).unwrap().trim()).exists()
}

/// A line that passes if the sleeper of an earlier test is dead while the run is still going.
fn dead_by_now(test: &str) -> String {
    let pid = format!("tr -d '\\n' < %S/Output/{test}.test.tmp.pid > pid");
    format!("{pid}\nRUN: not grep -qs '^State:.[RSTD]' /proc/%{{readfile:pid}}/status")
}

const IN_ORDER: [&str; 2] = ["-j1", "--order=lexical"];

#[test]
fn a_child_that_holds_the_output_lives_until_its_test_ends_and_is_named() {
    for start in ["%stay &", "setsid %stay &", "setsid env -i %stay &", "%stay >/dev/null 2>&1 &"] {
        let scripts = with_sleepers()
            .test(
                "a",
                &format!(
                    "sh -c '{start} echo started' && %await\nRUN: sh -c 'kill -0 $(cat %t.pid)'"
                ),
            )
            .test("b", &dead_by_now("a"));
        let run = scripts.run(&IN_ORDER);
        assert_eq!([run.verdict("a"), run.verdict("b")], ["PASS", "PASS"], "{start}");
        assert!(run.output("a").contains("# | started"));
        assert!(run.output("a").contains("killed what the test left running: "), "{start}");
    }
}

#[test]
fn a_leaked_child_can_go_on_writing() {
    let chatty = "sh -c '(until [ -e go ]; do sleep 0.01; done; seq 200000 && touch done) &'";
    let wait = "touch go && sh -c 'until [ -e done ]; do sleep 0.01; done'";
    let run = Scripts::new().test("a", &format!("{chatty}\nRUN: {wait}")).run(&["--timeout=60"]);
    assert_eq!(run.verdict("a"), "PASS");
}

#[test]
fn a_detached_daemon_lives_until_the_run_ends() {
    let scripts = with_sleepers()
        .test("a", "sh -c 'setsid %stay >/dev/null 2>&1 &' && %await")
        .test("b", &dead_by_now("a"));
    let run = scripts.run(&IN_ORDER);
    assert_eq!([run.verdict("a"), run.verdict("b")], ["PASS", "FAIL"]);
    assert!(!is_alive(&scripts, "a"));
}

#[test]
fn an_orphan_that_ends_disappears() {
    let wait = "sh -c 'kill $(cat %t.pid); while kill -0 $(cat %t.pid); do sleep 0.01; done'";
    let scripts =
        with_sleepers().test("a", &format!("sh -c '%stay >/dev/null 2>&1 &' && %await && {wait}"));
    assert_eq!(scripts.run(&["--timeout=60"]).verdict("a"), "PASS");
}

#[test]
fn a_check_never_passes_on_cut_input() {
    let late = "sh -c 'echo early; (sleep 1.5; echo late) &'";
    check(&[
        ("FAIL", &format!("{late} | FileCheck %s\nCHECK-NOT: late"), &["excluded string found"]),
        ("FAIL", &format!("{late} | cat | count 1"), &["got 2"]),
        ("PASS", "seq 9 | sh -c 'exec 3<&0; (sleep 1; cat <&3) &' | count 9", &[]),
    ]);
    let scripts =
        with_sleepers().test("a", "sh -c 'echo early; %stay &' | FileCheck %s\nCHECK-NOT: late");
    let run = scripts.run(&["--timeout=1"]);
    assert_eq!(run.verdict("a"), "TIMEOUT");
    assert!(run.output("a").contains("# | early"));
}

#[test]
fn a_timeout_kills_descendants_however_they_detach() {
    let starts = [
        "(%stay &)",
        "setsid %stay & :",
        "(setsid %stay >/dev/null 2>&1 &)",
        "(setsid env -i %stay &)",
        "setsid env -i %stay >/dev/null 2>&1 & :",
        "timeout 600 %stay & :",
    ];
    std::thread::scope(|scope| {
        for start in starts {
            scope.spawn(move || {
                let scripts = with_sleepers()
                    .test("a", &format!("sh -c 'echo so-far; {start}; sleep 600'"))
                    .test("b", &dead_by_now("a"));
                let run = scripts.run(&["-j1", "--order=lexical", "--timeout=2"]);
                assert_eq!([run.verdict("a"), run.verdict("b")], ["TIMEOUT", "PASS"], "{start}");
                assert!(run.output("a").contains("# | so-far"));
            });
        }
    });
}

#[test]
fn nothing_outlasts_a_timeout_or_turns_it_into_a_pass() {
    let lines = [
        "! sleep 600",
        "sleep 600 || true",
        "not --crash sleep 600",
        "mkfifo p && cat p",
        "mkfifo p && count 0 < p",
        "mkfifo p && echo a > p",
        "mkfifo p && FileCheck p",
        "count 0 < /dev/zero",
        "sh -c 'trap \"\" TERM; kill -STOP $$'",
        "sh -c 'exec >&- 2>&-; sleep 600'",
    ];
    let scripts = lines
        .iter()
        .enumerate()
        .fold(Scripts::new(), |all, (n, line)| all.test(&n.to_string(), line));
    let run = scripts.run(&["--timeout=1", "-j10"]);
    for (number, line) in lines.iter().enumerate() {
        assert_eq!(run.verdict(&number.to_string()), "TIMEOUT", "{line}");
    }
}

#[test]
fn the_external_shell_is_held_to_the_same_rules() {
    let scripts = with_sleepers()
        .config("config.test_format = lit.formats.ShTest(execute_external=True)")
        .test("a", "(setsid %stay >/dev/null 2>&1 &); echo so-far; sleep 600")
        .test("b", "%stay & %await");
    let run = scripts.run(&["--timeout=2"]);
    assert_eq!([run.verdict("a"), run.verdict("b")], ["TIMEOUT", "PASS"]);
    assert!(run.output("a").contains("so-far"));
    assert!(run.output("b").contains("killed what the test left running"));
    assert!(!is_alive(&scripts, "a") && !is_alive(&scripts, "b"));
}

#[test]
fn a_command_leads_no_process_group() {
    check(&[("FAIL", "setsid sh -c 'sleep 0.1; exit 7'", &["exit status: 7"])]);
}

#[test]
fn a_test_that_signals_its_group_harms_no_other() {
    check(&[("FAIL", "sh -c 'kill -INT 0'", &["exit status: -2"]), ("PASS", "sleep 0.3", &[])]);
}

#[test]
fn a_gigabyte_of_output_takes_little_memory_and_shows_both_ends() {
    let flood = "sh -c 'echo first; head -c 1000000000 /dev/zero; echo; echo last; exit 1'";
    let run = Scripts::new()
        .test("a", flood)
        .test("b", &format!("{flood} | cat | count 3"))
        .test("c", "sh -c 'grep VmHWM /proc/$PPID/status'")
        .run(&IN_ORDER);
    assert!(run.output("a").contains("# | first\n") && run.output("a").contains("# | last\n"));
    assert!(!run.output("b").contains("Expected 3 lines"));
    let peak = run.output("c").rsplit("VmHWM:").next().unwrap().split_whitespace().next().unwrap();
    assert!(peak.parse::<u32>().unwrap() < 100_000, "{peak} KiB");
}

#[test]
fn an_endless_producer_is_cut_off_and_fails_its_test() {
    let run = Scripts::new()
        .config("config.pipefail = False")
        .test("drained", "yes | head -1 || true")
        .test("collected", "yes | not FileCheck %s\nCHECK: n")
        .run(&[]);
    for name in ["drained", "collected"] {
        assert_eq!(run.verdict(name), "FAIL");
        assert!(run.output(name).contains("pipe was closed after 1 GiB"));
    }
}

fn many(count: usize, line: &str) -> Scripts {
    (0..count).fold(Scripts::new(), |all, number| all.test(&number.to_string(), line))
}

#[test]
fn many_jobs_get_the_descriptors_they_need() {
    // A named pipe keeps each test waiting until the last of them has started.
    let meet =
        "sh -c 'exec 3<>%S/gate; touch %S/here/%basename_t; head -c 1 <&3 >&2' | sort | count 0";
    let open =
        "sh -c 'until [ $(ls %S/here | wc -l) = 255 ]; do sleep 0.1; done; seq 255 > %S/gate'";
    let scripts = many(255, meet)
        .file("here/.keep", "")
        .test("opener", open)
        .config("os.mkfifo(root + '/gate')");
    let run = scripts.run_after("ulimit -S -n 256", &["-j256", "--timeout=100"]);
    assert_eq!(run.count("PASS"), 256);
}

#[test]
fn too_few_descriptors_mean_fewer_jobs() {
    let run = many(60, "sleep 0.02 | sort | sort | count 0").run_after("ulimit -n 64", &["-j60"]);
    assert_eq!(run.count("PASS"), 60);
    assert!(run.stderr.contains("open files"), "{}", run.stderr);
}

#[test]
fn running_out_of_descriptors_is_no_verdict_on_the_test() {
    let line = format!("true{}\nXFAIL: *", " | sort".repeat(40));
    let run = Scripts::new().test("a", &line).run_after("ulimit -n 64", &[]);
    assert_eq!(run.verdict("a"), "UNRESOLVED");
    assert!(run.output("a").contains("Too many open files"));
}

#[test]
fn a_full_disk_is_no_verdict_on_the_test() {
    check(&[
        ("UNRESOLVED", "not echo a > /dev/full", &["No space left on device", "/dev/full"]),
        (
            "UNRESOLVED",
            "mkdir d && ln -s /dev/full d/a && not split-file %s d\nEND.\n#--- a\ntext",
            &["No space left on device"],
        ),
    ]);
}

#[test]
fn commands_inherit_only_the_standard_descriptors() {
    let scripts = Scripts::new().test("a", "sleep 0.1 | ls /proc/self/fd | count 4");
    assert_eq!(scripts.run_after("exec 7</dev/null", &[]).verdict("a"), "PASS");
}

#[test]
fn statuses_survive_an_ignored_sigchld() {
    let scripts = Scripts::new().test("a", "true").test("b", "sh -c 'exit 3'");
    let run = scripts.run_after("trap '' CHLD", &[]);
    assert_eq!(run.verdict("a"), "PASS");
    assert!(run.output("b").contains("exit status: 3"));
}

#[test]
fn programs_that_tests_have_just_written_can_be_run() {
    let line = "split-file %s d && chmod +x d/a && ./d/a\nEND.\n#--- a\n#!/bin/sh";
    assert_eq!(many(200, line).run(&["-j32"]).count("PASS"), 200);
}

#[test]
fn a_signal_leaves_nothing_running() {
    let scripts = with_sleepers()
        .test("plain", "%stay | FileCheck %s")
        .test("detached", "sh -c '(setsid env -i %stay >/dev/null 2>&1 &); sleep 600'")
        .test("leaked", "sh -c '%stay &' && mkfifo p && cat < p");
    let names = ["plain", "detached", "leaked"];
    let mut runner =
        scripts.command().arg("-j3").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !names.iter().all(|name| pid_file(&scripts, name).exists()) {
        assert!(runner.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    Command::new("sh").arg("-c").arg(format!("kill -TERM {}", runner.id())).status().unwrap();
    assert!(!runner.wait().unwrap().success());
    assert!(!names.iter().any(|name| is_alive(&scripts, name)));
}
