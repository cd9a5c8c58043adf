//! `fastlit lint`.

mod common;

use common::{Ran, Scratch};

const RUN: &str = "// RUN: cc %s | FileCheck %s\n// CHECK: a\n";

fn lint(test: &str) -> Ran {
    Scratch::yaml("features: [aspect-fp64]\nsubstitutions: {'%{build}': cc, '%fc': FileCheck}\n")
        .file("a.test", test)
        .run(&["lint", "."])
}

#[track_caller]
fn assert_finds(test: &str, finding: &str) {
    let ran = lint(test);
    assert!(ran.stdout.starts_with(&format!("a.test:{finding}")), "{test}\n{ran}");
    assert_eq!((ran.stdout.lines().count(), ran.code), (1, 1), "{test}\n{ran}");
}

#[track_caller]
fn assert_clean(test: &str) {
    let ran = lint(test);
    assert_eq!((&*ran.stdout, ran.code), ("", 0), "{test}\n{ran}");
}

#[test]
fn misspelt_and_colonless_directives() {
    for (written, meant) in [
        ("CHEKC", "CHECK"),
        ("CHECK-NXET", "CHECK-NEXT"),
        ("CHECK_NOT", "CHECK-NOT"),
        ("CHECK-label", "CHECK-LABEL"),
        ("CEHCK-DAG", "CHECK-DAG"),
    ] {
        let finding = format!("3: '{written}:' is never checked; did you mean '{meant}:'?");
        assert_finds(&format!("{RUN}// {written}: b"), &finding);
    }
    for line in
        ["// CHECK-NEXT b", "// CHECK : b", "f(); // CHECK call", "; CHECK-COUNT-2 b", "# CHECK; b"]
    {
        assert_finds(&format!("{RUN}{line}"), "3: 'CHECK");
    }
    assert_finds(
        &format!("\u{feff}{RUN}// CHECK b").replace('\n', "\r\n"),
        "3: 'CHECK' needs a colon",
    );
}

#[test]
fn prose_code_and_checks_switched_off_on_purpose_are_left_alone() {
    for line in [
        "// Check: that it works",
        "// CHECK that it works",
        "// NOTE: a",
        "CHECK(x);",
        "DEFAULT:",
        "// COM: OTHER-NEXT: a",
        "// FIXME-CHECK-NOT: a",
        "// CHECK-NEXT{LITERAL}: [[a]] // B-NEXT: b",
    ] {
        assert_clean(&format!("{RUN}{line}"));
    }
}

#[test]
fn prefixes_that_no_run_line_enables() {
    assert_finds(
        &format!("{RUN}// ARM: a\n// ARM-NEXT: b"),
        "3: 'ARM:' and 1 more like it are never checked: no RUN line enables that prefix",
    );
    assert_finds(
        "RUN: cc | FileCheck %s -check-prefix A\nA: a\nCHECK: b",
        "3: 'CHECK:' is never checked",
    );
    assert_finds(
        "RUN: cc %s\n// CHECK: a",
        "2: 'CHECK:' is never checked: no RUN line runs FileCheck",
    );
    assert_clean("RUN: cc | %fc %s \\\nRUN: --check-prefixes=CHECK,ARM\nCHECK: a\nARM-NEXT: b");
    assert_clean(
        "RUN: %if gpu %{ cc | FileCheck %s %} %else %{ FileCheck %s --check-prefix=B %}\nCHECK: a\nB-NOT: b",
    );
    assert_clean(
        "DEFINE: %{p} = A\nDEFINE: %{c} = x\nRUN: FileCheck %s --check-prefix=%{p}\nREDEFINE: %{p} = B\nRUN: FileCheck %s --check-prefix=%{p}\nA-NOT: a\nB-NOT: b",
    );
    assert_clean("RUN: python3 wrapper.py %s\nCHECK: a");
}

#[test]
fn one_test_may_enable_the_prefixes_of_another_file() {
    let scratch = Scratch::yaml("")
        .file("a.test", format!("{RUN}// B-NOT: b"))
        .file("b.test", "RUN: FileCheck %S/a.test --check-prefix=B\nRUN: FileCheck %S/Inputs/c.txt")
        .file("Inputs/c.txt", "CHECK: a\nCHECK-NEX: b\nELSEWHERE-NEXT: c");
    let found = scratch.run(&["lint", "."]).stdout.replace('\\', "/");
    assert_eq!(
        found,
        "Inputs/c.txt:2: 'CHECK-NEX:' is never checked; did you mean 'CHECK-NEXT:'?\n"
    );
}

#[test]
fn misspelt_directives_of_lit() {
    assert_finds(
        &format!("{RUN}// RUN %clang %s"),
        "3: 'RUN' is not a directive; did you mean 'RUN:'?",
    );
    assert_finds(&format!("{RUN}// Run: %clang %s"), "3: 'Run:' is not");
    assert_finds(
        &format!("{RUN}// REQUIRE: gpu"),
        "3: 'REQUIRE:' is not a directive; did you mean 'REQUIRES:'?",
    );
    assert_finds("RUN: a\nREQUIRES: a &&", "2: the test cannot run: expected");
}

#[test]
fn features_that_nearly_exist() {
    let finding = "1: no feature is named 'aspect_fp64'; did you mean 'aspect-fp64'?";
    assert_finds("REQUIRES: gpu && aspect_fp64\nRUN: a", finding);
    assert_finds("XFAIL: system-windwos\nRUN: a", "1: no feature is named 'system-windwos'");
    assert_clean("UNSUPPORTED: aspect-fp16, cuda, target={{.*}}\nRUN: a");

    // This machine lacks the feature, but the suite's other tests show how it is spelt.
    let scratch = Scratch::yaml("").file("d.test", "REQUIRES: level_zeor\nRUN: a");
    for name in ["a.test", "b.test", "c.test"] {
        scratch.write(name, "REQUIRES: level_zero\nRUN: a");
    }
    let ran = scratch.run(&["lint", "."]);
    assert_eq!(
        ran.stdout,
        "d.test:1: no feature is named 'level_zeor'; did you mean 'level_zero'?\n"
    );
}

#[test]
fn substitutions_that_do_not_exist() {
    assert_finds(
        "RUN: %{biuld}",
        "1: no substitution is named '%{biuld}'; did you mean '%{build}'?",
    );
    assert_finds("RUN: cc %{x}\nDEFINE: %{x} = 1", "1: '%{x}' is not expanded");
    assert_clean("DEFINE: %{x} = 1\nRUN: %{build} %{x} %%{y} %{pathsep} %{readfile:%t}");
    // The config may define it only where the test runs.
    assert_clean("REQUIRES: cuda\nRUN: cc %{cuda_options}");
}

#[test]
fn syntax_that_the_internal_shell_lacks() {
    for line in
        ["echo $(date)", "cd $HOME", "(cd a; b)", "A=1 b", "a & b", "for i in 1; do a; done"]
    {
        assert_finds(&format!("RUN: {line}"), "1: the internal shell ");
    }
    assert_finds("RUN: echo 'a", "1: the quote ' is never closed");
    assert_clean("RUN: ld -rpath $ORIGIN/lib -e foo$bar '$HOME' && sh -c \"echo $HOME\"");
    let external = "config.test_format = lit.formats.ShTest(execute_external=True)\n";
    Scratch::python(external)
        .file("a.test", "RUN: echo $(date)")
        .run(&["lint", "."])
        .assert_code(0);
}

#[test]
fn places_where_filecheck_checks_less_than_it_seems() {
    let dags = "RUN: FileCheck %s --implicit-check-not=x\nCHECK-DAG: a\nCHECK-DAG: b";
    assert_finds(dags, "3: --implicit-check-not is not applied among these CHECK-DAG matches");
    assert_clean(&dags.replace("-DAG", ""));
    let literal = "RUN: FileCheck %s --match-full-lines\nCHECK: a\nCHECK-NEXT{LITERAL}: [[a]]";
    assert_finds(literal, "3: --match-full-lines is not applied to a {LITERAL} directive");
    assert_clean(&literal.replace("--match-full-lines", ""));
}

#[test]
fn files_without_a_working_config_are_read_as_they_are() {
    let test = "// RUN: %clang %{flags} %s | FileCheck %s\n// CHECK-NEXT a";
    let scratch = Scratch::new().file("d/a.c", test).file("d/notes.txt", "CHECK: no test");
    scratch
        .run(&["lint", "d"])
        .assert_code(1)
        .assert_says("a.c:2: ")
        .assert_says("1 finding in 1 test");
    scratch.write("d/lit.cfg.py", "config.set_by_the_site_config");
    scratch
        .run(&["lint", "d"])
        .assert_code(1)
        .assert_says("a.c:2: ")
        .assert_says("read without it");
    scratch.run(&["lint", "absent"]).assert_code(2).assert_says("cannot read 'absent'");
}

#[test]
fn conditions_without_a_colon_and_counts_without_a_number() {
    assert_finds(&format!("{RUN}// XFAIL *"), "3: 'XFAIL' is not a directive");
    assert_finds(&format!("{RUN}// REQUIRES gpu && fp64"), "3: 'REQUIRES' is not a directive");
    assert_clean(&format!("{RUN}// XFAIL until the driver is fixed"));
    assert_finds(
        &format!("{RUN}// CHECK-COUNT: a"),
        "3: 'CHECK-COUNT:' is never checked; it needs a number",
    );
}
