//! The internal shell beyond `tests/cases/lit`: what it prints, and the edges of its commands.

mod common;
mod scripts;

use scripts::{Scripts, check};

#[test]
fn refusals_are_worded_as_in_lit() {
    check(&[
        ("FAIL", "cd a b", &["'cd' supports only one argument", "exit status: 127"]),
        ("FAIL", "popd", &["popd: directory stack empty"]),
        ("FAIL", "not rm", &["executed command: rm\n", "Error: 'rm' is missing an operand"]),
        ("FAIL", "rm --recursive a", &["Unsupported: 'rm':  option --recursive not recognized"]),
        ("FAIL", "env A=1 mkdir a", &["Error: 'env' cannot call 'mkdir'"]),
        ("FAIL", "cat | rm a", &["Unsupported: 'rm' cannot be part of a pipeline"]),
        ("FAIL", "cat 3> a", &["Unsupported redirect: (('>', 3), 'a')"]),
        ("FAIL", "cat | absent || cat", &["'absent': command not found"]),
        ("FAIL", "cat absent", &["[Errno 2] No such file or directory: 'absent'"]),
        ("FAIL", "cd absent && count 0", &["Could not create process"]),
    ]);
}

#[test]
fn lines_that_cannot_run_say_why() {
    check(&[
        ("UNRESOLVED", "cat & cat", &["background"]),
        ("UNRESOLVED", "cat <<< text", &["'<<<'"]),
        ("UNRESOLVED", "echo a > absent/file", &["No such file or directory", "absent"]),
        ("UNRESOLVED", r#"echo -e "\x4""#, &["malformed escape"]),
        ("UNRESOLVED", "echo > f && mkdir -p f/d", &["cannot make a folder"]),
    ]);
}

#[test]
fn syntax_of_other_shells_is_explained_when_it_fails() {
    check(&[
        ("FAIL", "%do args $HOME | count 2", &["no variables", "'$HOME' is passed as written"]),
        ("FAIL", r#"cat "$(pwd)""#, &["command substitution"]),
        ("FAIL", "(cd a && cat)", &["no subshells"]),
        ("FAIL", "A=1 cat", &["write 'env A=1 ...'"]),
    ]);
    let quiet = Scripts::new().test("quoted", "cat '$HOME'").test("passing", "echo $HOME").run(&[]);
    assert!(!quiet.output("quoted").contains("internal shell"));
    assert!(!quiet.output("passing").contains("internal shell"));
}

#[test]
fn a_pipeline_shows_what_each_stage_left() {
    check(&[
        ("FAIL", "%do both | %do exit 3", &["# | to-out", "# | to-err", "exit status: 3"]),
        ("FAIL", "%do both | cat absent", &["# | to-out"]),
        ("FAIL", "%do both 4 > f 2> g", &["from 'f'", "# | to-out", "from 'g'", "# | to-err"]),
        ("FAIL", "%do exit 3 | %do exit 4 | cat", &["Exit Code: 4"]),
        ("PASS", "%do both 2>&1 > f", &["command stderr------------\n# | to-err"]),
        ("PASS", "echo moved >&2", &["command stderr------------\n# | moved"]),
    ]);
}

#[test]
fn without_pipefail_only_the_last_stage_counts() {
    let run = Scripts::new()
        .config("config.pipefail = False")
        .test("first", "%do exit 1 | cat")
        .test("last", "cat | %do exit 1")
        .run(&[]);
    assert_eq!([run.verdict("first"), run.verdict("last")], ["PASS", "FAIL"]);
}

#[test]
fn more_than_a_pipe_holds_passes_between_any_two_kinds_of_stage() {
    check(&[
        ("PASS", "%do lines 50000 > f && cat f | %do copy | cat | diff f -", &[]),
        ("PASS", "%do lines 50000 | %do copy | count 50000", &[]),
        ("PASS", "%do lines 50000 > f && cat f | cat | %do exit 0", &[]),
        ("PASS", "%do lines 50000 | %do exit 0", &["# | line 0"]),
        ("PASS", "echo > f && %do lines 50000 | count 1 < f", &[]),
        ("PASS", "%do lines 50000 | not diff - /absent 2>&1 | %do copy", &["/absent"]),
    ]);
}

#[test]
fn a_built_in_sees_the_files_of_the_stage_before_it() {
    check(&[("PASS", "echo -n written > expected && %do write f | diff f expected", &[])]);
}

#[test]
fn readfile_is_expanded_for_the_transcript_and_again_for_its_command() {
    check(&[
        (
            "PASS",
            "echo -n a > f\nRUN: echo -n b > f && echo %{readfile:f}",
            &["&& echo a\n", "# | b\n"],
        ),
        (
            "FAIL",
            "echo a > f && echo %{readfile:f}",
            &["executed command: @echo", "does not exist"],
        ),
    ]);
}

#[test]
fn commands_know_their_test() {
    let run = Scripts::new().test("a", "%do env LIT_CURRENT_TESTCASE").run(&[]);
    assert!(run.output("a").contains("# | s :: a.test\n"));
}

#[test]
fn commands_that_crash_lit_just_work() {
    check(&[
        ("PASS", "env DEVICES=*:gpu %do env DEVICES", &["# | *:gpu\n"]),
        ("PASS", "echo a > f && diff -r f f", &[]),
        ("FAIL", "%do exit 1 > f | cat > f", &["exit status: 1"]),
    ]);
}

#[test]
fn cat_and_diff_leave_the_environment_alone() {
    check(&[("PASS", "export PYTHONPATH=mine && cat && %do env PYTHONPATH", &["# | mine\n"])]);
}

#[test]
fn rm_of_an_empty_word_removes_nothing() {
    check(&[("PASS", r#"echo > f && rm -rf "" && not rm -r "" && cat f"#, &[])]);
}

#[test]
fn paths_may_have_spaces_and_any_letters() {
    check(&[(
        "PASS",
        r#"mkdir "é 漢" && cd "é 漢" && %do write "ü x.txt" && cat *.txt && %do args ?*.txt"#,
        &["# | written", "ü x.txt>"],
    )]);
}

#[cfg(unix)]
#[test]
fn umask_and_ulimit_reach_programs_and_built_in_tools_of_one_test_only() {
    let run = Scripts::new()
        .test("a", "umask 077 && split-file %s d && ls -l d/part\nEND.\n#--- part")
        .test("b", "ulimit -s 999 && ulimit -v 4000000 && sh -c 'ulimit -s; ulimit -v'")
        .test("c", "ulimit -f 5 && seq 9 > f")
        .test("d", "seq 9 > f && sh -c 'ulimit -s' | not grep -x 999")
        .run(&["-j1", "--order=lexical"]);
    assert!(run.output("a").contains("-rw-------"));
    assert!(run.output("b").contains("# | 999\n# | 4000000\n"));
    assert!(run.output("c").contains("exit status: 231"));
    assert_eq!(run.verdict("d"), "PASS");
}

#[cfg(unix)]
#[test]
fn the_external_shell_runs_bash_with_stand_ins_for_missing_tools() {
    let run = Scripts::new()
        .config("config.test_format = lit.formats.ShTest(execute_external=True)")
        .test("bash", "X=$(echo hi); echo $X | FileCheck %s\nRUN: not test $X = ho\nCHECK: hi")
        .test("pipefail", "false | true")
        .test("readfile", "echo -n word > f\nRUN: test %{readfile:f} = word")
        .test("unreadable", "echo %{readfile:%t.absent}")
        .run(&[]);
    let verdicts = ["bash", "pipefail", "readfile", "unreadable"].map(|name| run.verdict(name));
    assert_eq!(verdicts, ["PASS", "FAIL", "PASS", "FAIL"]);
    // bash traces the stages of a pipeline in either order.
    let trace = run.output("pipefail");
    assert!(trace.contains("false | true # RUN: at line 2\n+ ") && trace.contains("+ false\n"));
}
