//! `--matrix`: one run, several values of a parameter.

mod common;

use common::Scratch;

fn with_tests(suite: Scratch) -> Scratch {
    suite
        .file("both.test", "RUN: echo\n")
        .file("breaks.test", "RUN: %if new %{not%} echo\n")
        .file("mended.test", "RUN: %if !new %{not%} echo\n")
}

#[test]
fn every_value_has_its_own_results_and_the_summary_compares_them() {
    let yaml = Scratch::yaml("params: {mode: {type: bool}}\nwhen: [{if: mode, features: [new]}]\n");
    let python = Scratch::python(
        "if lit_config.params['mode'] == 'True': config.available_features.add('new')\n",
    );
    for suite in [yaml, python].map(with_tests) {
        let ran = suite.run(&[".", "--matrix", "mode=False,True"]);
        ran.assert_code(1).assert_verdicts(&[
            ("both.test [mode=False]", "PASS"),
            ("both.test [mode=True]", "PASS"),
            ("breaks.test [mode=False]", "PASS"),
            ("breaks.test [mode=True]", "FAIL"),
            ("mended.test [mode=False]", "FAIL"),
            ("mended.test [mode=True]", "PASS"),
        ]);
        ran.assert_says("Fails only under mode=True (1):\n  s: breaks.test\n");
        ran.assert_says("Passes only under mode=True (1):\n  s: mended.test\n");
    }
}

#[test]
fn axes_multiply_and_lists_can_name_a_cell() {
    let suite = Scratch::yaml("params: {x: {}, y: {}}\n")
        .file("t.test", "RUN: not echo\n")
        .file("list", "t.test [y=2]\n");
    suite.run(&[".", "--matrix=x=a,b", "--matrix=y=1,2", "--xfail-file=list"]).assert_verdicts(&[
        ("t.test [x=a,y=1]", "FAIL"),
        ("t.test [x=a,y=2]", "XFAIL"),
        ("t.test [x=b,y=1]", "FAIL"),
        ("t.test [x=b,y=2]", "XFAIL"),
    ]);
}

#[cfg(unix)]
#[test]
fn cells_of_one_test_take_turns_with_its_temporary_files() {
    let suite = Scratch::yaml("params: {x: {}}\nsubstitutions: {'%x': '${x}'}\n")
        .file("t.test", "RUN: echo %x > %t && sleep 0.1 && grep %x %t\n");
    suite.run(&[".", "-v", "-j4", "--matrix=x=a,b,c,d"]).assert_code(0);
    assert!(suite.path("Output/t.test.tmp").exists());
}
