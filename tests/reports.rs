//! Report files: lit's layouts, valid whatever tests print.

mod common;

use common::Scratch;
use serde_json::{Value, json};

fn json_in(suite: &Scratch, name: &str) -> Value {
    serde_json::from_str(&suite.read(name)).unwrap()
}

/// Fails the first time that it runs.
const FLAKY: &str = "ALLOW_RETRIES: 1\nRUN: cat %t || not echo first-try > %t\n";

#[test]
fn json_has_lits_keys() {
    let suite =
        Scratch::yaml("").file("a.test", "REQUIRES: x\nRUN: echo\n").file("b.test", "RUN: echo\n");
    suite.run(&[".", "-o", "r.json", "--filter=a.test"]);
    let mut report = json_in(&suite, "r.json");
    assert!(report["elapsed"].take().is_f64() && report["tests"][0]["elapsed"].take().is_f64());
    let output = "Test requires the following unavailable features: x";
    let test =
        json!({"code": "UNSUPPORTED", "elapsed": null, "name": "s :: a.test", "output": output});
    assert_eq!(report, json!({"__version__": [23, 1, 8], "elapsed": null, "tests": [test]}));
}

#[test]
fn junit_has_lits_layout() {
    let suite = Scratch::yaml("")
        .file("d.x/a.test", "REQUIRES: x\nRUN: echo\n")
        .file("b.test", "")
        .file("c.test", "");
    suite.run(&[".", "--xunit-xml-output=r.xml", "--filter-out=c.test"]);
    let untimed = regex::Regex::new(r#" time="[0-9.]+""#)
        .unwrap()
        .replace_all(&suite.read("r.xml"), "")
        .into_owned();
    assert_eq!(
        untimed,
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="s" tests="3" failures="1" skipped="2">
<testcase classname="s.s" name="b.test">
  <failure><![CDATA[Test has no 'RUN:' line]]></failure>
</testcase>
<testcase classname="s.s" name="c.test">
  <skipped message="Test not selected (--filter, --max-tests)"/>
</testcase>
<testcase classname="s.d_x" name="a.test">
  <skipped message="Missing required feature(s): x"/>
</testcase>
</testsuite>
</testsuites>
"#
    );
}

#[cfg(target_os = "linux")]
#[test]
fn every_report_is_valid_whatever_names_and_output_hold() {
    use std::os::unix::ffi::OsStrExt;
    let suite = Scratch::yaml("")
        .file("bytes", b"\x00\x1b[31m ]]> ]]\x01> \xff\xfe \xef\xbf\xbe \xf0\x9f\x92\xa5 <&\"")
        .file("<&\"'\x01\u{fffe}.test", "RUN: not cat bytes\n");
    std::fs::write(suite.root().join(std::ffi::OsStr::from_bytes(b"\xff.test")), "RUN: echo\n")
        .unwrap();
    let options = [
        ".",
        "-v",
        "-o=r.json",
        "--resultdb-output=db.json",
        "--time-trace-output=t.json",
        "--xunit-xml-output=r.xml",
    ];
    suite.run(&options).assert_code(1).assert_says("its name is not valid UTF-8");
    assert!(json_in(&suite, "r.json")["tests"][0]["output"].as_str().unwrap().contains('💥'));
    assert!(suite.read("r.json").is_ascii());
    assert_eq!(json_in(&suite, "db.json")["tests"][0]["status"], "FAIL");
    assert_eq!(json_in(&suite, "t.json")["traceEvents"].as_array().unwrap().len(), 2);
    let parse = "import xml.etree.ElementTree as x; assert ']]> ]]>' in x.parse('r.xml').find('.//failure').text";
    assert!(
        std::process::Command::new("python3")
            .args(["-c", parse])
            .current_dir(suite.root())
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn every_attempt_is_kept() {
    let suite = Scratch::yaml("").file("t.test", FLAKY);
    let ran = suite.run(&[".", "-a", "-o=r.json", "--xunit-xml-output=r.xml"]);
    ran.assert_code(0).assert_says("FLAKYPASS: s :: t.test (1 of 1, 2 of 2 attempts)");
    ran.assert_says("Earlier Attempt (1 of 2):\n--\n> Exit Code: 1\n");
    assert!(suite.read("r.json").contains("> Exit Code: 1"));
    assert!(
        suite
            .read("r.xml")
            .contains("<flakyFailure type=\"FAIL\"><stackTrace><![CDATA[Exit Code: 1")
    );
}

#[test]
fn reports_can_hold_only_failures_and_have_unique_names() {
    let suite =
        Scratch::yaml("").file("a.test", "RUN: echo\n").file("b.test", "").file("out/keep", "");
    for _ in 0..2 {
        suite.run(&[
            ".",
            "-o=out/r.json",
            "--report-failures-only",
            "--use-unique-output-file-name",
        ]);
    }
    let names = std::fs::read_dir(suite.path("out"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let reports: Vec<String> =
        names.filter(|name| name.starts_with("r.") && name.ends_with(".json")).collect();
    assert_eq!(reports.len(), 2);
    assert_eq!(
        json_in(&suite, &format!("out/{}", reports[0]))["tests"].as_array().unwrap().len(),
        1
    );
}

#[test]
fn a_report_that_cannot_be_written_is_an_error_that_spares_the_others() {
    let suite = Scratch::yaml("").file("a.test", "RUN: echo\n");
    suite
        .run(&[".", "-o=absent/r.json", "--xunit-xml-output=r.xml"])
        .assert_code(2)
        .assert_says("cannot write 'absent/r.json'");
    assert!(suite.read("r.xml").ends_with("</testsuites>\n"));
    if cfg!(target_os = "linux") {
        suite.run(&[".", "-o=/dev/full"]).assert_code(2).assert_says("No space left on device");
    }
}
