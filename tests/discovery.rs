//! Which tests are found, from which paths.

mod common;

use common::{PYTHON_CONFIG, Scratch};

const TEST: &str = "RUN: echo\n";

#[track_caller]
fn listed(suite: &Scratch, inputs: &[&str]) -> Vec<String> {
    let ran = suite.run(&[&["--show-tests"], inputs].concat());
    ran.assert_code(0).stdout.lines().skip(1).map(|line| line.trim().into()).collect()
}

#[test]
fn suffixes_excludes_and_local_configs_decide() {
    let suite = [
        "a.test",
        ".hidden.test",
        "a.txt",
        "Output/b.test",
        "Inputs/b.test",
        "skip.test",
        "sub/c.test",
        "sub/c.txt",
        "sub-x/d.test",
    ]
    .iter()
    .fold(Scratch::python("config.excludes = ['Inputs', 'skip.test']\n"), |suite, name| {
        suite.file(name, TEST)
    })
    .file("sub/lit.local.cfg", "config.suffixes = ['.txt']\n");
    assert_eq!(listed(&suite, &["."]), ["s :: a.test", "s :: sub/c.txt", "s :: sub-x/d.test"]);
    assert_eq!(listed(&suite, &["sub/../Inputs/b.test"]), ["s :: Inputs/b.test"]);
    suite.run(&["a.txt"]).assert_code(2).assert_says("input 'a.txt' contained no tests");
}

#[test]
fn a_path_may_be_given_in_the_build_tree() {
    let site = format!(
        "{PYTHON_CONFIG}config.test_source_root = os.path.join(os.path.dirname(__file__), '..', 'src')\n"
    );
    let suite = Scratch::new()
        .file("build/lit.site.cfg.py", site)
        .file("src/d/a.test", "RUN: echo > %t\n")
        .file("src/unit/lit.yaml", "name: inner\nsuffixes: .t\n")
        .file("src/unit/b.t", TEST);
    assert_eq!(listed(&suite, &["build"]), ["inner :: b.t", "s :: d/a.test"]);
    suite.run(&["build/d/a.test"]).assert_verdicts(&[("d/a.test", "PASS")]);
    assert!(suite.path("build/d/Output/a.test.tmp").exists());
}

#[test]
fn a_path_outside_any_suite_is_an_error() {
    Scratch::new().run(&["."]).assert_code(2).assert_says("unable to find test suite for '.'");
}

#[cfg(unix)]
#[test]
fn a_link_loop_lists_each_test_once() {
    let suite = Scratch::yaml("").file("a.test", TEST).file("d/e/b.test", TEST);
    for (link, target) in [("d/e/up", ".."), ("d/here", "."), ("d/root", ".."), ("d/self", "self")]
    {
        std::os::unix::fs::symlink(target, suite.path(link)).unwrap();
    }
    assert_eq!(listed(&suite, &["."]), ["s :: a.test", "s :: d/e/b.test"]);
}

#[test]
fn paths_may_hold_spaces_and_any_letters() {
    let suite = Scratch::new().file("mein Ördner/lit.yaml", common::YAML_CONFIG).file(
        "mein Ördner/測 試.test",
        "RUN: echo x > \"%t\"\nRUN: FileCheck \"%s\" < \"%t\"\nCHECK: x\n",
    );
    suite.run(&["mein Ördner", "-v"]).assert_verdicts(&[("測 試.test", "PASS")]);
}

#[test]
fn suites_and_used_features_can_be_listed() {
    let suite = Scratch::yaml("features: [b, a]\nsubstitutions: {'%x': y}\n")
        .file("t.test", "REQUIRES: p || !q\nXFAIL: *\nUNSUPPORTED: r={{.*}}\n");
    suite
        .run(&[".", "--show-suites"])
        .assert_says("  s - 1 tests\n")
        .assert_says("Features: a b ")
        .assert_says("%x => y");
    assert_eq!(suite.run(&[".", "--show-used-features"]).stdout, "p q r={{.*}}\n");
}

#[test]
fn a_path_without_tests_is_told_why() {
    let assert_why = |suite: Scratch, path, why| {
        suite.run(&[path]).assert_code(2).assert_says(why);
    };
    assert_why(Scratch::yaml(""), "absent.test", "absent.test' does not exist");
    assert_why(Scratch::yaml("").file("a.txt", TEST), ".", "name must end in '.test'");
    assert_why(Scratch::new().file("lit.yaml", "name: s"), ".", "the config sets no suffixes");
    assert_why(Scratch::new().file("lit.cfg.py", ""), ".", "the config sets no test_format");
    assert_why(Scratch::new().file("lit.yml", ""), ".", "lit.yml' to lit.yaml");
    let local = Scratch::yaml("").file("d/lit.local.yml", "").file("d/a.test", TEST);
    assert_why(local, ".", "rename it to end in .yaml");
}
