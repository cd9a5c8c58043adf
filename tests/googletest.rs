//! The GoogleTest format, mostly on a script that speaks GoogleTest's command line and report.

mod common;

use common::Scratch;

/// Each of `CASES` is named after what it does.
const PROGRAM: &str = r#"
import json, os, sys, time
if "--gtest_list_tests" in sys.argv:
    print("Group.", *CASES, sep="\n  ")
    sys.exit("Unlisted" in CASES)
shard = int(os.environ.get("GTEST_SHARD_INDEX", 0)), None, int(os.environ.get("GTEST_TOTAL_SHARDS", 1))
cases = []
for name in CASES[slice(*shard)]:
    print(f"[ RUN      ] Group.{name}\nsays {name} under {os.environ.get('UNDER')}", flush=True)
    if name == "Crashes": os._exit(3)
    if name == "Quits": sys.exit(0)
    if name == "Hangs": time.sleep(600)
    cases.append({"name": name, "time": "0.001s", "result": "SKIPPED" if name == "Skips" else "COMPLETED"})
    if name == "Fails": cases[-1]["failures"] = [{"failure": "two is not three"}]
    print("[  FAILED  ]" if name == "Fails" else "[       OK ]", f"Group.{name} (1 ms)")
with open(os.environ["GTEST_OUTPUT"][5:], "w") as report:
    json.dump({"testsuites": [{"name": "Group", "testsuite": cases}]}, report)
sys.exit(23 if "Leaks" in CASES else any("failures" in case for case in cases))
"#;

fn suite(arguments: &str, cases: &[&str]) -> Scratch {
    Scratch::python(&format!(
        "config.test_format = lit.formats.GoogleTest('bin', 'Tests'{arguments})"
    ))
    .file("bin/MyTests.py", format!("CASES = {cases:?}{PROGRAM}"))
    .file("bin/Other.py", "raise SystemExit('not a test program')")
}

/// Each result in the JSON report, as `VERDICT path`, and then the run.
fn run(suite: &Scratch, args: &[&str]) -> (Vec<String>, common::Ran) {
    let ran = suite.run(&[&["-v", "-o", "report.json"], args].concat());
    let report: serde_json::Value = serde_json::from_str(&suite.read("report.json")).unwrap();
    let tests = report["tests"].as_array().unwrap().iter();
    let words = tests.map(|test| [&test["code"], &test["name"]].map(|word| word.as_str().unwrap()));
    let mut results: Vec<_> = words.map(|[code, name]| format!("{code} {}", &name[5..])).collect();
    results.sort();
    (results, ran)
}

#[test]
fn shards_end_as_a_result_for_each_case() {
    let suite = suite("", &["One", "Fails", "Skips", "Two"]);
    for path in [".", "bin/MyTests.py"] {
        let (results, ran) = run(&suite, &[path]);
        let wanted = [("FAIL", "Fails"), ("PASS", "One"), ("PASS", "Two")];
        assert_eq!(
            results,
            wanted.map(|(code, name)| format!("{code} bin/MyTests.py/Group/{name}"))
        );
        ran.assert_code(1).assert_says("Skipped: 1").assert_says("--gtest_filter=Group.Fails");
        ran.assert_says("says Fails under None\n\ntwo is not three").assert_never_says("says One");
    }
    assert_eq!(std::fs::read_dir(suite.path("bin")).unwrap().count(), 2);
    let (results, _) = run(&suite, &[".", "--no-gtest-sharding"]);
    assert_eq!(results, ["FAIL Group/Fails", "PASS Group/One", "PASS Group/Two"]);
}

#[test]
fn a_shard_that_ends_early_fails_and_names_the_running_case() {
    for (case, verdict) in [("Crashes", "FAIL"), ("Quits", "FAIL"), ("Hangs", "TIMEOUT")] {
        let limit = if case == "Hangs" { "--timeout=3" } else { "--timeout=0" };
        let (results, ran) = run(&suite("", &[case]), &[".", limit]);
        assert_eq!(results, [format!("{verdict} bin/MyTests.py/0/1")]);
        ran.assert_code(1).assert_says(&format!("Group.{case} was running"));
    }
}

#[test]
fn a_program_that_cannot_list_its_tests_fails() {
    let (results, ran) = run(&suite("", &["Unlisted"]), &["."]);
    assert_eq!(results, ["FAIL bin/MyTests.py/failed_to_discover_tests_from_gtest"]);
    ran.assert_says("unable to discover google-tests");
}

#[test]
fn cases_are_expected_to_fail_by_name() {
    let suite = suite("", &["One", "Fails"]);
    let (results, ran) = run(&suite, &[".", "--xfail=bin/MyTests.py/Group/Fails"]);
    assert_eq!(results, ["PASS bin/MyTests.py/Group/One", "XFAIL bin/MyTests.py/Group/Fails"]);
    ran.assert_code(0).assert_never_says("FAILED");

    suite.run(&[".", "--write-xfail-file=list.txt"]).assert_code(1);
    assert_eq!(suite.read("list.txt"), "s :: bin/MyTests.py/Group/Fails\n");
    suite.run(&[".", "--xfail-file=list.txt"]).assert_code(0).assert_never_says("warning");
    let (results, ran) =
        run(&suite, &[".", "--xfail-file=list.txt", "--xfail=bin/MyTests.py/Group/One"]);
    assert_eq!(results, ["XFAIL bin/MyTests.py/Group/Fails", "XPASS bin/MyTests.py/Group/One"]);
    ran.assert_code(1);
}

#[test]
fn an_expected_failure_does_not_hide_a_sanitizers() {
    let args = [".", "--no-gtest-sharding", "--xfail=Group/Fails"];
    let (results, ran) = run(&suite("", &["Leaks", "Fails"]), &args);
    assert_eq!(results, ["FAIL bin/MyTests.py", "PASS Group/Leaks", "XFAIL Group/Fails"]);
    ran.assert_code(1).assert_says("exit: 23");
}

#[test]
fn a_malformed_report_fails_its_shard() {
    let suite = suite("", &["One"]);
    suite.write("bin/MyTests.py", suite.read("bin/MyTests.py").replace("json.dump(", "print("));
    let (results, ran) = run(&suite, &["."]);
    assert_eq!(results, ["FAIL bin/MyTests.py/0/1"]);
    ran.assert_says("shard JSON output is malformed");
}

#[test]
fn an_unsupported_folder_runs_nothing() {
    let suite = suite("", &["Fails"]).file("lit.local.cfg", "config.unsupported = True");
    assert_eq!(run(&suite, &["."]).0, ["UNSUPPORTED bin/MyTests.py/0/1"]);
}

#[cfg(unix)]
#[test]
fn run_under_takes_a_string_or_a_list() {
    for launcher in ["'env \"UNDER=a b\"'", "['env', 'UNDER=a b']"] {
        let (_, ran) = run(&suite(&format!(", run_under={launcher}"), &["Fails"]), &["."]);
        ran.assert_says("says Fails under a b");
    }
}

#[cfg(unix)]
#[test]
fn a_real_program_in_the_suites_root() {
    let source = "#include <gtest/gtest.h>\nTEST(Sum, Right) { EXPECT_EQ(1 + 1, 2); }\n\
                  TEST(Sum, Wrong) { EXPECT_EQ(1 + 1, 3); }\nTEST(Sum, DISABLED_Off) { FAIL(); }\n";
    let suite = Scratch::python("config.test_format = lit.formats.GoogleTest('.', 'Tests')")
        .file("sum.cpp", source)
        .file("list", "SumTests/Sum/Wrong");
    let mut compiler = std::process::Command::new("c++");
    compiler.args(["sum.cpp", "-lgtest_main", "-lgtest", "-pthread", "-o", "SumTests"]);
    common::Ran::of(compiler.current_dir(suite.root())).assert_code(0);
    for path in [".", "SumTests"] {
        let (results, ran) = run(&suite, &[path]);
        assert_eq!(results, ["FAIL ./SumTests/Sum/Wrong", "PASS ./SumTests/Sum/Right"]);
        ran.assert_code(1).assert_says("1 test: a GoogleTest expectation failed");
    }
    suite.run(&[".", "--xfail-file=list"]).assert_code(0).assert_never_says("warning");
}
