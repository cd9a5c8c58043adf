//! What is particular to Windows. `.ci/windows` runs these under Wine.
#![cfg(windows)]

mod common;
mod scripts;

use std::os::windows::process::CommandExt;
use std::process::Command;

use common::{FASTLIT, Ran};
use scripts::{Scripts, check};

#[test]
fn an_access_violation_is_shown_as_lit_shows_it() {
    check(&[
        ("FAIL", "%do access-violation", &["Exit Code: 3221225477", "exit status: 0xc0000005"]),
        ("PASS", "not --crash %do access-violation", &[]),
        ("PASS", "not --crash %do exit 3", &[]),
    ]);
}

#[test]
fn a_timeout_kills_the_whole_tree() {
    let run = Scripts::new()
        .test("a", "%do orphan %S/held | %do copy")
        .test("b", "rm %S/held")
        .run(&["-j1", "--order=lexical", "--timeout=8"]);
    assert_eq!([run.verdict("a"), run.verdict("b")], ["TIMEOUT", "PASS"]);
}

#[test]
fn a_child_that_holds_the_output_lives_until_its_test_ends_and_is_named() {
    let run = Scripts::new()
        .test("a", "%do orphan %S/held\nRUN: not rm %S/held")
        .test("b", "rm %S/held")
        .run(&["-j1", "--order=lexical"]);
    assert_eq!([run.verdict("a"), run.verdict("b")], ["PASS", "PASS"]);
    assert!(run.output("a").contains("killed what the test left running: python"));
}

#[test]
fn ctrl_c_stops_the_run_and_leaves_nothing() {
    const HIDDEN_CONSOLE: u32 = 0x0800_0000;
    let scripts = Scripts::new().test("a", "%do orphan %S/held | %do copy");
    let mut command = Command::new(std::env::var_os("FASTLIT_PYTHON").unwrap_or("python".into()));
    command.args(["do.py", "press-ctrl-c", "held", FASTLIT, ".", "--timeout=60"]);
    Ran::of(command.current_dir(scripts.path("")).creation_flags(HIDDEN_CONSOLE))
        .assert_code(130)
        .assert_says("interrupted")
        .assert_says("a.test")
        .assert_never_says("FAIL");
    std::fs::remove_file(scripts.path("held")).unwrap();
}

#[test]
fn arguments_arrive_as_written() {
    check(&[(
        "PASS",
        r#"%do args a\b "c d\\" 'e"f' 'g\"h' "" [i] 'j;k' %%PATH%% l^m"#,
        &[r#"# | <a\b><c d\><e"f><g\"h><><[i]><j;k><%PATH%><l^m>"#],
    )]);
}

#[test]
fn variables_have_no_case() {
    check(&[
        ("PASS", "export name=1 && env NAME=2 %do env NAME", &["# | 2\n"]),
        ("PASS", "export name=1 && env -u NAME %do env NAME", &["# | unset\n"]),
        ("FAIL", "env path=%t cmd /c exit", &["'cmd': command not found"]),
    ]);
}

#[test]
fn programs_are_found_by_pathext() {
    let run =
        Scripts::new().file("bin/greet.bat", "@echo hello %1\r\n").test("a", "greet you").run(&[]);
    assert!(run.output("a").contains("# | hello you\n"), "{}", run.output("a"));
}

#[test]
fn dev_null_is_understood() {
    check(&[
        ("PASS", "%do both 2>&1 > /dev/null | count 1", &[]),
        ("PASS", "%do write /dev/null && cat /dev/null | count 0", &[]),
        ("PASS", "%do copy < /dev/null | count 0", &[]),
    ]);
}

#[test]
fn line_endings_are_left_alone_but_checks_ignore_them() {
    check(&[
        ("PASS", "cmd /c echo a| FileCheck --match-full-lines %s\r\nCHECK: a\r", &[]),
        ("PASS", "echo a > f && echo b >> f && cat -v f", &["# | a\n# | b\n"]),
        ("PASS", "echo a > f && %do both >> f && cat f", &["# | a\n# | to-out\n"]),
    ]);
}

#[test]
fn path_substitutions_have_lits_spellings() {
    let checks =
        r"CHECK: <{{[A-Z]:\\.*\\}}0.test><{{[A-Z]:/[^\\]*}}/0.test><{{[A-Z]/[^\\]*}}/0.test><;>";
    check(&[(
        "PASS",
        &format!("%do args %s %/s %:s '%{{pathsep}}' | FileCheck %s\n{checks}"),
        &[],
    )]);
}

#[test]
fn rm_removes_read_only_files() {
    let protect = |path: &str| format!("%python -c \"import os; os.chmod('{path}', 0o444)\"");
    check(&[
        ("PASS", &format!("echo > f && {} && rm -f f && not cat f", protect("f")), &[]),
        (
            "PASS",
            &format!("mkdir d && echo > d/f && {} && rm -r d && not cat d/f", protect("d/f")),
            &[],
        ),
    ]);
}

#[test]
fn umask_and_ulimit_are_refused() {
    check(&[
        ("FAIL", "umask 077", &["'umask' not supported on this system"]),
        ("FAIL", "ulimit -n 9", &["'ulimit' not supported on this system"]),
    ]);
}

#[test]
fn without_bash_the_external_shell_is_cmd() {
    let mut scripts =
        Scripts::new().config("config.test_format = lit.formats.ShTest(execute_external=True)");
    scripts = scripts.file("passing.test", "RUN: echo a| count 1\nRUN: echo second");
    scripts = scripts.file("failing.test", "RUN: count 1\nRUN: echo second");
    let run = scripts.run(&[]);
    assert_eq!([run.verdict("passing"), run.verdict("failing")], ["PASS", "FAIL"]);
    assert!(run.output("passing").contains("second") && !run.output("failing").contains("second"));
}
