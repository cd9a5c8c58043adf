//! `fastlit report` on logs and result files.

mod common;

use common::{Ran, Scratch};

/// lit's `-v` output for one failure.
fn failure(path: &str, status: &str, stream: &str, body: &str) -> String {
    let stars = "*".repeat(20);
    format!(
        "FAIL: GPU :: {path} (7 of 90)\n{stars} TEST 'GPU :: {path}' FAILED {stars}\n\
         Exit Code: {status}\n\nCommand Output ({stream}):\n--\n{body}\n--\n\n{stars}\n"
    )
}

fn crash_on_windows() -> String {
    let step = |line, pool, end| {
        format!(
            "# RUN: at line {line}\n\
             env LOG=1 POOL=\";{pool}\" env DEVICE=gpu C:\\b\\Output\\p.cpp.tmp.out 2>&1 | c:\\bin\\filecheck.exe C:\\s\\p.cpp\n\
             # executed command: env LOG=1 'POOL=;{pool}' env DEVICE=gpu 'C:\\b\\Output\\p.cpp.tmp.out'\n{end}\
             # executed command: 'c:\\bin\\filecheck.exe' 'C:\\s\\p.cpp'\n"
        )
    };
    let body = step(4, "1M", "")
        + &step(5, "2M", "# error: command failed with exit status: 0xc0000409\n");
    failure("Mem/p.cpp", "3221226505", "stdout", &body)
}

fn report_of(log: impl AsRef<[u8]>) -> Ran {
    Scratch::new().file("log", log).run(&["report", "log"])
}

fn json(results: &[(&str, &str)]) -> String {
    let tests = results.iter().map(|(path, code)| {
        serde_json::json!({"name": format!("s :: {path}"), "code": code, "elapsed": 0.5, "output": ""})
    });
    serde_json::json!({"__version__": [23, 1, 8], "elapsed": 2.0, "tests": Vec::from_iter(tests)})
        .to_string()
}

#[test]
fn a_log_reads_the_same_however_it_was_pasted() {
    let clean = crash_on_windows();
    let expected = report_of(&clean);
    expected
        .assert_code(0)
        .assert_says(
            "STATUS_STACK_BUFFER_OVERRUN (0xc0000409, also how abort() ends) in the test's program",
        )
        .assert_says("Mem/p.cpp, RUN line 5, with POOL=;2M DEVICE=gpu\n")
        .assert_says("the log ends without a summary, at result 7 of 90");
    let each_line = |before: &str, after: &str| {
        String::from_iter(clean.lines().map(|line| format!("{before}{line}{after}"))).into_bytes()
    };
    let pasted = [
        each_line("2025-01-02T03:04:05.1234567Z ", "\n"),
        each_line("job\tstep\t2025-01-02T03:04:05.1234567Z ", "\r\n"),
        each_line("    ", "\n"),
        each_line("> ", "\n"),
        each_line("\x1b[31m", "\x1b[0m\r\r\n"),
        format!("It fails:\n```\n{}", clean.split("\n\n--\n").next().unwrap()).into_bytes(),
        clean.replace("\n\n", "\n").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (index, log) in pasted.iter().enumerate() {
        assert_eq!(report_of(log).stdout, expected.stdout, "form {index}");
    }
}

#[test]
fn a_log_cut_anywhere_still_names_its_test() {
    let log = crash_on_windows();
    let first_line = log.find('\n').unwrap();
    for end in (first_line..log.len()).step_by(41) {
        report_of(&log[..end]).assert_code(0).assert_says("1 test: ").assert_says("Mem/p.cpp");
    }
    report_of(&log[first_line..]).assert_says("STATUS_STACK_BUFFER_OVERRUN");
    let before_the_crash = &log[..log.find("# RUN: at line 5").unwrap()];
    report_of(before_the_crash).assert_says("also how abort() ends); the transcript ends before");
}

#[test]
fn the_transcripts_of_each_release_and_shell_give_the_same_cause() {
    let complaint = "/s/a.c:9:11: error: CHECK: expected string not found in input\n// CHECK: ret";
    let line = "crash ; cc /s/a.c | FileCheck /s/a.c";
    let trace = "+ crash\n+ FileCheck /s/a.c\n+ cc /s/a.c";
    let lit_13 = format!(
        "$ \":\" \"RUN: at line 2\"\n$ \"crash\"\nerror: command failed with exit status: -11\n\
         $ \"cc\" \"/s/a.c\"\n$ \"FileCheck\" \"/s/a.c\"\n# command stderr:\n{complaint}\n\n\
         error: command failed with exit status: 1\n"
    );
    let script = format!("Script:\n--\n: 'RUN: at line 2';   {line}\n--\nExit Code");
    let logs = [
        failure("a.c", "1", "stdout", &lit_13).replace("Exit Code", &script),
        failure("a.c", "1", "stderr", &format!("+ : 'RUN: at line 2'\n{trace}\n{complaint}")),
        failure("a.c", "1", "stderr", &format!("RUN: at line 2: {line}\n{trace}\n{complaint}")),
        failure("a.c", "1", "stderr", &format!("{line} # RUN: at line 2\n{trace}\n{complaint}")),
    ];
    for log in logs {
        report_of(log).assert_says(
            "1 test: FileCheck: expected string not found in the output of cc\n    \
             test:     a.c, RUN line 2\n    detail:   a.c:9: CHECK: ret\n",
        );
    }
    report_of(failure("a.c", "1", "stderr", complaint)).assert_says("a.c:9: CHECK: ret");
}

#[test]
fn the_output_of_a_nested_run_adds_no_results() {
    let inner = "-- Testing: 1 tests, 1 workers --\nFAIL: inner :: x (1 of 1)\n********************\n\
                 Failed Tests (1):\n  inner :: x\n\nTesting Time: 0.1s";
    report_of(failure("a.py", "1", "stdout", inner)).assert_says("1 result: 1 failed");
}

#[test]
fn a_summary_or_a_bare_list_is_enough() {
    let summary = "Unsupported Tests (1):\n  s :: u\n\nFailed Tests (1):\n  s :: d\\f.c\n\n\
                   Unexpectedly Passed Tests (1):\n  s :: x\n\nTesting Time: 1.00s\n";
    report_of(summary)
        .assert_says("3 results: 1 unsupported, 1 failed, 1 unexpectedly passed")
        .assert_says("test:     d/f.c")
        .assert_never_says("note:");
    report_of("These fail:\n  s :: a\n  s :: b\n").assert_says("2 results: 2 failed");
}

#[test]
fn bad_input_is_an_error_that_names_the_file() {
    let cases = [
        ("just prose", "'log' holds no test results"),
        ("{\"tests\": [\n{\"name\": 3}]}", "at line 2"),
        ("<?xml version=\"1.0\"?>\n<testsuites>", "cannot read the results in 'log'"),
        ("{\"fastlit_results\":1,\"planned\":1}\nnonsense\n", "line 2 is not a result"),
        ("{\"fastlit_results\":99,\"planned\":1}\n", "a newer fastlit"),
    ];
    for (text, message) in cases {
        report_of(text).assert_code(2).assert_says(message);
    }
    Scratch::new().run(&["report", "absent.json"]).assert_code(2).assert_says("'absent.json'");
    Scratch::new().run(&["report", "."]).assert_code(2).assert_says("no run has left its results");
}

#[test]
fn a_folder_means_its_newest_run_and_a_killed_run_says_so() {
    let scratch = Scratch::yaml("").file("a.test", "RUN: not echo").file("b.test", "RUN: echo");
    scratch.run(&["b.test"]);
    scratch.run(&["."]);
    scratch
        .run(&["report", "."])
        .assert_says("2 results: 1 passed, 1 failed")
        .assert_never_says("note:");
    scratch.run(&[".", "--results-file=all"]);
    let all = scratch.read("all");
    scratch.write("part", &all[..all.rfind("\"code\"").unwrap()]);
    scratch
        .run(&["report", "part"])
        .assert_says("cut short, or is still going: it has 1 of 2 results");
}

#[test]
fn shards_merge_into_what_one_run_writes() {
    let scratch = Scratch::yaml("")
        .file("v1.0/a.test", "RUN: not echo '<&]]>'")
        .file("b.test", "RUN: echo")
        .file("c.test", "REQUIRES: absent\nRUN: echo");
    let run = |name: &str, more: &[&str]| {
        let (json, xml) = (format!("-o{name}.json"), format!("--xunit-xml-output={name}.xml"));
        scratch.run(&[&[".", "--order=lexical", &json, &xml], more].concat());
    };
    run("whole", &[]);
    run("1", &["--num-shards=2", "--run-shard=1"]);
    run("2", &["--num-shards=2", "--run-shard=2"]);
    scratch.run(&["report", "1.json", "2.json", "-o", "merged.json"]).assert_code(0);
    scratch.run(&["report", "1.xml", "2.xml", "-o", "merged.xml"]).assert_code(0);
    let untimed = |file| {
        let time = regex::Regex::new(r#"time="[0-9.]+"|"elapsed": .*"#).unwrap();
        let mut lines =
            Vec::from_iter(time.replace_all(&scratch.read(file), "").lines().map(String::from));
        lines.sort();
        lines
    };
    assert_eq!(untimed("merged.json"), untimed("whole.json"));
    assert_eq!(untimed("merged.xml"), untimed("whole.xml"));
    // JUnit calls the folder `v1_0`.
    scratch
        .run(&["report", "whole.json", "--baseline=whole.xml"])
        .assert_code(0)
        .assert_says("Still failing (1)");
}

#[test]
fn a_conflict_is_never_hidden() {
    let scratch = Scratch::new()
        .file("1.json", json(&[("a", "PASS"), ("b", "EXCLUDED")]))
        .file("2.json", json(&[("a", "FAIL"), ("b", "PASS")]));
    let conflict = "'a' is PASS in '1.json' but FAIL in '2.json'";
    scratch
        .run(&["report", "1.json", "2.json", "-o", "m.json"])
        .assert_code(2)
        .assert_says(conflict);
    assert!(!scratch.path("m.json").exists());
    let report = scratch.run(&["report", "1.json", "2.json"]);
    report
        .assert_says(conflict)
        .assert_says("2 results: 1 passed, 1 failed")
        .assert_says("failed 1 of 2: a");
    scratch.run(&["report", "x=1.json", "y=2.json", "-o", "m.json"]).assert_code(0);
    scratch.run(&["report", "m.json"]).assert_says("Fails on y, passes on x (1):\n  s :: a\n");
    scratch
        .run(&["report", "1.json", "--html", "./1.json"])
        .assert_code(2)
        .assert_says("one of the inputs");
}

#[test]
fn a_baseline_sorts_failures_into_new_fixed_and_old() {
    let scratch = Scratch::new()
        .file(
            "old",
            json(&[
                ("new", "PASS"),
                ("fixed", "FAIL"),
                ("still", "FAIL"),
                ("gone", "FAIL"),
                ("off", "FAIL"),
            ]),
        )
        .file(
            "now",
            json(&[
                ("new", "TIMEOUT"),
                ("fixed", "PASS"),
                ("still", "FAIL"),
                ("added", "FAIL"),
                ("off", "UNSUPPORTED"),
            ]),
        );
    scratch.run(&["report", "now", "--baseline", "old"]).assert_code(1).assert_says(
        "Newly failing (2):\n  s :: added (not in the baseline)\n  s :: new\n\n\
         Newly passing (1):\n  s :: fixed\n\nStill failing (1):\n  s :: still\n\n\
         No longer failing, but not seen to pass (2):\n  s :: gone (no result now)\n  s :: off (now UNSUPPORTED)\n",
    );
    scratch.run(&["report", "now", "--baseline", "now"]).assert_code(0);
    scratch.write("part", "PASS: s :: new (1 of 5)\n");
    scratch.run(&["report", "part", "--baseline", "old"]).assert_code(1);
}

#[test]
fn labelled_runs_and_variants_are_grouped_by_where_they_fail() {
    let on = |path: &str, codes: [&'static str; 3]| {
        Vec::from_iter(
            ["cuda", "hip", "opencl"]
                .iter()
                .zip(codes)
                .map(|(variant, code)| (format!("{path} [{variant}]"), code)),
        )
    };
    let file = |all: &[Vec<(String, &str)>]| {
        json(&Vec::from_iter(all.iter().flatten().map(|(name, code)| (&**name, *code))))
    };
    let hip = ["PASS", "FAIL", "PASS"];
    let scratch = Scratch::new()
        .file(
            "l",
            file(&[
                on("os", ["FAIL"; 3]),
                on("amd", hip),
                on("both", hip),
                on("lone", ["FAIL"; 3]),
            ]),
        )
        .file("w", file(&[on("os", ["PASS"; 3]), on("amd", hip), on("both", ["PASS"; 3])]));
    scratch
        .run(&["report", "Linux=l", "Windows=w"])
        .assert_says("Fails on Linux, passes on Windows (1):\n  s :: os\n")
        .assert_says("Fails only on hip (1):\n  s :: amd\n")
        .assert_says("Fails only on Linux hip (1):\n  s :: both\n")
        .assert_says("Fails on Linux, no result on Windows (1):\n  s :: lone\n");
}

#[test]
fn an_xfail_file_is_updated_and_then_works() {
    let scratch = Scratch::yaml("")
        .file("a.test", "RUN: not echo")
        .file("b.test", "RUN: echo")
        .file("list", "# kept\nb.test\nb.test if !gpu && absent\nb.test if !gpu\n");
    scratch.write("log", scratch.run(&["."]).stdout);
    scratch.run(&["report", "ci=log", "--write-xfail-file=list"]).assert_says("1 added, 1 removed");
    assert_eq!(
        scratch.read("list"),
        "# kept\nb.test if !gpu && absent\nb.test if !gpu\ns :: a.test\n"
    );
    scratch.run(&["a.test", "--xfail-file=list"]).assert_verdicts(&[("a.test", "XFAIL")]);
}

#[test]
fn text_from_tests_stays_text_in_markdown_and_html() {
    let markup = "``` </script><!-- <b>@all</b>";
    let body = format!("RUN: at line 1: cc\n+ cc\nerror: {markup}\n````");
    let scratch = Scratch::new().file("log", failure("<i>`.c", "1", "stderr", &body));
    let ran = scratch.run(&["report", "log", "--markdown=-", "--html=page.html"]);
    ran.assert_says(&format!("### 1 test: ```` cc: error: {markup} ````\n"))
        .assert_says("- Example: `` <i>`.c, RUN line 1 ``\n")
        .assert_says("\n`````text\nExit Code: 1\n");
    let page = scratch.read("page.html");
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    assert!(!data.contains('<'));
    let data: serde_json::Value = serde_json::from_str(data).unwrap();
    assert_eq!(data[0]["groups"][0]["title"], format!("cc: error: {markup}"));
}

#[test]
fn a_test_that_stops_running_is_a_change() {
    let scratch = Scratch::new()
        .file("old", json(&[("off", "PASS"), ("gone", "PASS"), ("same", "PASS")]))
        .file("now", json(&[("off", "UNSUPPORTED"), ("added", "PASS"), ("same", "PASS")]));
    scratch.run(&["report", "now", "--baseline", "old"]).assert_code(0).assert_says(
        "Other changes (3):\n  s :: added (not in the baseline)\n  s :: gone (no result now)\n  \
         s :: off (was PASS, now UNSUPPORTED)\n",
    );
}

#[test]
fn part_of_a_run_is_never_taken_for_the_whole() {
    let suite = Scratch::yaml("").file("a.test", "RUN: not echo").file("b.test", "RUN: not echo");
    suite.run(&[".", "-o", "whole.json"]);
    suite.run(&[".", "-j1", "--max-failures=1", "-o", "stopped.json"]);
    for shard in ["1", "2"] {
        suite.run(&[".", "--num-shards=2", "--run-shard", shard, "-o", &format!("{shard}.json")]);
    }
    suite.run(&["report", "1.json", "-o", "merged.json"]).assert_code(0);
    let compare =
        |files: &[&str]| suite.run(&[&["report", "--baseline=whole.json"], files].concat());
    compare(&["1.json", "2.json"]).assert_code(0);
    compare(&["stopped.json"]).assert_code(1).assert_says("the run was cut short");
    for part in ["1.json", "merged.json"] {
        compare(&[part]).assert_code(1).assert_says("of 2 shards, only these are here: 1");
    }
    suite.run(&["report", "whole.json", "-o", "a.html"]).assert_code(2).assert_says("use --html");
}
