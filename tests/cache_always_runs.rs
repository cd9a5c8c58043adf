//! `--cache`: the commands that are never replayed.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cache_support;
mod common;

use cache_support::Project;

#[track_caller]
fn assert_always_runs(project: &Project, reason: &str) {
    for _ in 0..2 {
        project.cached().assert_code(0).assert_replays(0).assert_says(reason);
    }
}

#[test]
fn what_reaches_beyond_plain_files() {
    for (line, reason) in [
        ("head -c1 /dev/full", "it uses the device '/dev/full'"),
        ("test ! -e /dev/no-such-gpu", "it uses the device '/dev/no-such-gpu'"),
        ("head -c1 /proc/uptime", "it uses the system file '/proc/uptime'"),
        ("sh -c 'exec 3<> %r/fifo'", "a device, pipe or socket"),
        ("sh -c 'sleep 60 > /dev/null 2>&1 &'", "it leaves a process running"),
        ("sh -c 'kill -0 $PPID'", "it signals another process"),
        ("flock %s true", "it locks or watches a file"),
        ("ln -f %r/input %t", "it makes a hard link"),
        ("sh -c 'mkdir %t; mv %t %t.2; rmdir %t.2'", "it renames a folder"),
        ("sleep 0", "it is there to let time pass"),
        ("not --crash sh -c 'kill -ABRT $$'", "it expects a crash"),
        ("false || :", "it failed"),
    ] {
        let project = Project::new(&format!("RUN: {line}\n")).file("input", "");
        project.shell("mkfifo fifo");
        assert_always_runs(&project, reason);
    }
}

#[test]
fn sockets_and_system_calls_that_are_not_followed() {
    let source = "#include <stdlib.h>\n#include <unistd.h>\n\
                  int main(int, char **v) { syscall(atol(v[1]), atol(v[2]), 1L, 0L); }\n";
    let project = Project::new("").file("call.cpp", source);
    project.shell("mkdir bin; c++ call.cpp -o bin/call");
    for (number, argument, reason) in [
        (libc::SYS_socket, libc::AF_INET, "it opens a socket"),
        (libc::SYS_socket, libc::AF_UNIX, "it opens a socket"),
        (libc::SYS_io_uring_setup, 0, "it makes system call 425"),
        (9999, 0, "it makes system call 9999"),
    ] {
        project.write("suite/a.test", format!("RUN: call {number} {argument}\n"));
        assert_always_runs(&project, reason);
    }
}

#[test]
fn a_process_that_is_left_running_can_still_open_files() {
    let script = "RUN: rm -f %t.*\n\
        RUN: sh -c '(until [ -e %t.go ]; do sleep 0.01; done; echo > %t.done) > /dev/null 2>&1 &'\n\
        RUN: : > %t.go\nRUN: sh -c 'until [ -e %t.done ]; do sleep 0.01; done'\n";
    Project::new(script).cached_with(&["--timeout=60"]).assert_code(0);
}

#[test]
fn a_program_under_the_exec_root_however_it_is_reached() {
    for line in [
        "%S/program",
        "./program",
        "sh -c %S/program",
        "%r/link",
        "/lib64/ld-linux-x86-64.so.2 %S/program",
    ] {
        let project = Project::new(&format!("RUN: {line}\n"));
        project.shell("cp /bin/true suite/program; ln -s suite/program link");
        assert_always_runs(&project, "suite/program', which is under the exec root");
    }
}

#[test]
fn a_program_that_a_test_built_elsewhere_even_in_an_earlier_run() {
    let project = Project::new("RUN: cp /bin/true %r/built\n").primed(1);
    project.write("suite/a.test", "RUN: %r/built\n");
    assert_always_runs(&project, "built', which a test built");
    project.write("suite/a.test", "RUN: sh -c 'cp /bin/true $TMPDIR/own; $TMPDIR/own'\n");
    assert_always_runs(&project, "own', which a test built");
}

#[test]
fn run_lines_of_variants() {
    let script = "RUN: cp %s %t\nRUN: %{run} true\n";
    let project = Project::configured("variants:\n  cpu: {}\n  gpu: {}\n", script).primed(2);
    project.cached().assert_says("is a %{run} line").assert_says("replayed 1 of 3 commands");
}

#[test]
fn repeats_replay_only_builds() {
    let project = Project::new("RUN: cp /bin/true %t\nRUN: seq 3 > %t.txt\nRUN: true\n").primed(3);
    let ran = project.cached_with(&["--repeat=3"]);
    ran.assert_code(0).assert_says("replayed 3 of 9 commands");
    ran.assert_says("`seq 3` ran because retries and repeats replay only builds");
}

#[test]
fn retries_replay_only_builds() {
    let script = "ALLOW_RETRIES: 2\nRUN: cp /bin/true %t\nRUN: seq 3 > %t.txt\n\
                  RUN: echo >> %t.tries\nRUN: count 3 < %t.tries\n";
    let ran = Project::new(script).cached();
    ran.assert_verdicts(&[("a.test", "FLAKYPASS")]).assert_says("replayed 2 of 12 commands");
}

#[test]
fn a_command_that_would_now_time_out() {
    let project = Project::new("RUN: tool\n").tool("tool", "exec sleep 1.5").primed(1);
    project.cached_with(&["--timeout=1"]).assert_verdicts(&[("a.test", "TIMEOUT")]);
}

#[test]
fn a_command_that_failed_when_a_trace_denied_it_privileges() {
    let project = Project::new("RUN: privileged NoNewPrivs:.0 /proc/self/status\n");
    project.shell("mkdir bin; cp /bin/grep bin/privileged; chmod u+s bin/privileged");
    project.cached().assert_code(1).assert_says("# note: being recorded for --cache may have");
    let untraced = common::Ran::of(&mut project.fastlit(&[])).code;
    project
        .cached()
        .assert_code(untraced)
        .assert_says("it once failed when a trace got in its way");
}
