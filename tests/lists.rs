//! List files, as people make them, and `--write-xfail-file`.

mod common;

use common::{Ran, Scratch};

const FAILS: &str = "RUN: not echo\n";
const PASSES: &str = "RUN: echo\n";
const NAMES: [&str; 4] = ["A/one.test", "A/B/two.test", "three.test", "with space.test"];

fn failing_suite() -> Scratch {
    NAMES.iter().fold(Scratch::yaml("features: [fast]\n"), |suite, name| suite.file(name, FAILS))
}

fn with_verdict<'a>(ran: &'a Ran, wanted: &str) -> Vec<&'a str> {
    ran.verdicts()
        .into_iter()
        .filter(|(_, verdict)| *verdict == wanted)
        .map(|(name, _)| name)
        .collect()
}

#[track_caller]
fn assert_lists(list: impl AsRef<[u8]>, expected: &[&str]) {
    let ran = failing_suite().file("list", list).run(&[".", "--xfail-file=list"]);
    assert_eq!(with_verdict(&ran, "XFAIL"), expected, "{ran}");
    ran.assert_never_says("warning");
}

const PASTED: &str = "  s :: A/one.test  s :: A/one.test\n\nFail in Linux but pass in Windows:\n\n    s :: A/B/two.test\n";
const IN_A: [&str; 2] = ["A/B/two.test", "A/one.test"];

#[test]
fn a_pasted_list_works_however_it_was_saved() {
    let windows = PASTED.replace('/', "\\").replace('\n', "\r\n");
    let stamped: String =
        PASTED.lines().map(|line| format!("2025-09-02T19:05:44.6605298Z {line}\n")).collect();
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{windows}").encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>()
    };
    assert_lists(PASTED, &IN_A);
    assert_lists(&windows, &IN_A);
    assert_lists(PASTED.replace('\n', "\r"), &IN_A);
    assert_lists(format!("\u{feff}{stamped}"), &IN_A);
    assert_lists(utf16(u16::to_le_bytes), &IN_A);
    assert_lists(utf16(u16::to_be_bytes), &IN_A);
    assert_lists("**Linux**\n```\n- `s :: A/one.test` (flaky)\n2. A/B/two.test\n```\n", &IN_A);
}

#[test]
fn entries_are_paths_names_or_globs() {
    assert_lists("three.test\nwith space.test\n", &["three.test", "with space.test"]);
    assert_lists("s :: with space.test\n./three.test\n", &["three.test", "with space.test"]);
    assert_lists("A/*.test\n", &["A/one.test"]);
    assert_lists("**/t*.test\n", &["A/B/two.test", "three.test"]);
    for folder in ["A/", "A/*", "A/**", "s :: A/*"] {
        assert_lists(folder, &IN_A);
    }
    assert_lists("Linux\n********************\n# three.test\n", &[]);
}

#[test]
fn only_failures_in_a_log_count() {
    assert_lists(
        "PASS: s :: three.test (1 of 4)\nFAIL: s :: A/one.test (2 of 4)\n0.52s: s :: three.test\n\
         Unsupported Tests (1):\n  s :: three.test\n\n********************\n\
         Unexpectedly Passed Tests (1):\n  s :: with space.test\n\nFailed Tests (1):\n  s :: A/B/two.test\n",
        &IN_A,
    );
}

#[test]
fn conditions_see_features_and_the_system() {
    let here = if cfg!(windows) { "windows" } else { "!windows" };
    assert_lists(
        format!("A/one.test if fast && {here}\nthree.test if slow\nA/B/two.test if !({here})\n"),
        &["A/one.test"],
    );
    let suite = failing_suite().file("list", "\nthree.test if fast &&\n");
    suite.run(&[".", "--xfail-file=list"]).assert_code(2).assert_says("list:2: the condition");
}

#[test]
fn a_comment_is_shown_as_the_reason() {
    let suite = failing_suite()
        .file("list", "three.test  # driver bug 12\n")
        .file("skip", "A/ # too slow\n");
    let ran = suite.run(&[".", "--xfail-file=list", "--unsupported-file=skip"]);
    assert_eq!(with_verdict(&ran, "UNSUPPORTED"), IN_A);
    ran.assert_says("listed in list:1: driver bug 12").assert_says("listed in skip:1: too slow");
}

#[test]
fn a_listed_test_that_passes_fails_the_run() {
    let suite = Scratch::python("").file("a.test", PASSES).file("list", "a.test\n");
    suite.run(&[".", "--xfail-file=list"]).assert_verdicts(&[("a.test", "XPASS")]).assert_code(1);
}

#[test]
fn stale_entries_are_those_that_name_nothing_in_the_whole_suite() {
    let suite = failing_suite()
        .file("list", "three.test\ns :: A/gone.test\nS :: three.test\nthree.test [gpu]\n");
    for input in [".", "A"] {
        let ran = suite.run(&[input, "--xfail-file=list"]);
        ran.assert_says("list:2: 'A/gone.test' names no test").assert_never_says("list:1: ");
        ran.assert_says("list:3: no suite is named 'S'; did you mean 's'?");
    }
    suite.run(&[".", "--xfail-file=list"]).assert_says("list:4: 'three.test' has no variant 'gpu'");
}

#[test]
fn a_missing_list_is_an_error() {
    for option in ["--xfail-file", "--unsupported-file", "--filter-out-file"] {
        failing_suite()
            .run(&[".", option, "absent"])
            .assert_code(2)
            .assert_says("cannot read 'absent'");
    }
    let suite = Scratch::yaml("xfail_files: absent\n").file("a.test", PASSES);
    suite.run(&["."]).assert_code(2).assert_says("absent");
}

#[test]
fn a_config_can_name_lists_with_variants() {
    let suite = Scratch::yaml(
        "xfail_files: [x]\nunsupported_files: [u]\nvariants: {a: {}, b: {}, c: {}}\n",
    )
    .file("t.test", FAILS)
    .file("x", "t.test [a]\n")
    .file("u", "s :: t.test [c]\n");
    let expected = [("t.test [a]", "XFAIL"), ("t.test [b]", "FAIL"), ("t.test [c]", "UNSUPPORTED")];
    suite.run(&["."]).assert_verdicts(&expected);
}

#[test]
fn filter_out_files_hold_regexes() {
    let suite = failing_suite().file("out", "# why\r\n\r\n---\r\na/b/*\r\nthr.e  # and this\r\n");
    assert_eq!(
        suite.run(&[".", "-j1", "--filter-out-file=out"]).order(),
        ["A/one.test", "with space.test"]
    );
    suite.write("out", "fine\na(b\n");
    suite
        .run(&[".", "--filter-out-file=out"])
        .assert_code(2)
        .assert_says("out:2: invalid regular expression");
}

#[test]
fn writing_a_list_adds_failures_and_removes_passes() {
    let suite = failing_suite().file("own.test", "XFAIL: *\nRUN: not echo\n");
    suite.run(&["A", "--write-xfail-file=list"]).assert_code(1);
    assert_eq!(suite.read("list"), "s :: A/B/two.test\ns :: A/one.test\n");

    suite.write(
        "list",
        "# Known\r\nA/one.test # old\r\n\r\nA/B/two.test # still\r\nwith space.test\r\n",
    );
    suite.write("A/one.test", PASSES);
    suite.write("with space.test", PASSES);
    suite.run(&[".", "--xfail-file=list", "--write-xfail-file=list", "--filter-out=space"]);
    assert_eq!(
        suite.read("list"),
        "# Known\r\n\r\nA/B/two.test # still\r\nwith space.test\r\ns :: three.test\r\n"
    );
    suite.run(&[".", "--xfail-file=list", "--filter-out=space"]).assert_code(0);
}

#[test]
fn writing_a_list_narrows_an_entry_that_is_too_wide() {
    let suite = Scratch::yaml("variants: {a: {features: [a]}, b: {}}\n")
        .file("t.test", "RUN: %if a %{not%} echo\n")
        .file("list", "t.test # why\n");
    suite.run(&[".", "--write-xfail-file=list", "--no-execute"]);
    assert_eq!(suite.read("list"), "t.test # why\n");
    suite.run(&[".", "--write-xfail-file=list"]);
    assert_eq!(suite.read("list"), "s :: t.test [a]  # why\n");
}

#[test]
fn the_example_list_is_well_formed() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/config/xfail-example.txt");
    let suite = Scratch::new()
        .file("lit.yaml", "name: SYCL\nsuffixes: .cpp\n")
        .file("Basic/buffer.cpp", FAILS);
    suite.run(&[".", "--xfail-file", example]).assert_verdicts(&[("Basic/buffer.cpp", "XFAIL")]);
}

#[test]
fn names_count_behind_any_logs_prefix() {
    for lead in
        ["12: ", "#12 3.45   ", "Jan  2 10:00:00 ", "[00:01:02][Step 1/2] ", "12: FAIL: ", "| "]
    {
        assert_lists(format!("{lead}s :: three.test\n"), &["three.test"]);
    }
    assert_lists(
        "| s :: three.test | crash |\nA/one.test (flaky)\n7: PASS: s :: A/B/two.test (1 of 2)\n",
        &["A/one.test", "three.test"],
    );
}

#[test]
fn prose_and_decorated_headings_list_nothing() {
    assert_lists(
        "These throw sycl::exception if the device is busy.\nCrash in sycl::queue::submit\n */\n",
        &[],
    );
    for heading in [
        "Unsupported Tests (1):\n```",
        "> Passed Tests (1):",
        "### **Unexpectedly Passed Tests (1):**",
    ] {
        assert_lists(format!("{heading}\n  s :: three.test\n"), &[]);
    }
}

#[test]
fn a_written_list_can_be_read_whatever_the_suite_or_cell_is_called() {
    let suite = Scratch::new()
        .file("lit.yaml", "name: 'omp :: x86'\nsuffixes: .test\nparams: {p: {}}\n")
        .file("t.test", FAILS);
    suite.run(&[".", "--matrix=p=1", "--write-xfail-file=list"]);
    assert_eq!(suite.read("list"), "omp :: x86 :: t.test [p=1]\n");
    suite.run(&[".", "-Dp=1", "--xfail-file=list"]).assert_code(0);
    suite.run(&[".", "-Dp=2", "--xfail-file=list"]).assert_code(1);
    suite.write("list", b"# caf\xe9\n");
    suite
        .run(&[".", "--write-xfail-file=list"])
        .assert_code(2)
        .assert_says("neither UTF-8 nor UTF-16");
}

#[test]
fn other_kinds_of_comment_and_reason() {
    assert_lists("// three.test\n<!-- A/one.test -->\nA/B/two.test: flaky\n", &["A/B/two.test"]);
}

#[test]
fn a_line_that_was_probably_meant_as_an_entry_gets_a_warning() {
    for (line, warning) in [
        ("three.test is flaky", "is taken for prose"),
        ("A", "for the folder, write 'A/'"),
        ("three.test [mood=b]", "unknown parameter 'mood'; did you mean 'mode'?"),
    ] {
        let suite = failing_suite().file("list", line);
        suite.write("lit.yaml", suite.read("lit.yaml") + "params: {mode: {default: b}}\n");
        let ran = suite.run(&[".", "--xfail-file=list"]);
        assert_eq!(with_verdict(ran.assert_says(warning), "XFAIL"), [""; 0]);
    }
}

#[test]
fn a_parameters_default_counts_as_its_value() {
    let suite = Scratch::yaml("params: {mode: {default: b}}\n")
        .file("t.test", FAILS)
        .file("list", "t.test [mode=b]");
    suite.run(&[".", "--xfail-file=list"]).assert_verdicts(&[("t.test", "XFAIL")]);
    suite.run(&[".", "--xfail-file=list", "-Dmode=a"]).assert_verdicts(&[("t.test", "FAIL")]);
}

#[test]
fn a_report_is_not_taken_for_a_list() {
    let suite = failing_suite();
    suite.run(&[".", "-o", "r.json", "--xunit-xml-output", "r.xml"]);
    for report in ["r.json", "r.xml"] {
        suite.run(&[".", "--xfail-file", report]).assert_code(2).assert_says("holds results");
    }
}
