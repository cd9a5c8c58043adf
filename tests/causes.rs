//! The causes block after a run, and the same causes from that run's files.
#![cfg(unix)]

mod common;

use std::process::Command;

use common::{Ran, Scratch};

const VARIANTS: &str = "variants:\n  cpu: {env: {DEVICE: cpu}}\n  'gpu:0': {env: {DEVICE: gpu}}\n";

/// The groups' headings: `2 tests: cause`.
fn groups(ran: &Ran) -> Vec<&str> {
    let block = ran.stdout.lines().skip_while(|line| !line.starts_with("Why tests failed"));
    let headings =
        block.take_while(|line| !line.is_empty()).filter_map(|line| line.strip_prefix("  "));
    headings.filter(|line| line.starts_with(|c: char| c.is_ascii_digit())).collect()
}

fn field<'a>(ran: &'a Ran, label: &str) -> &'a str {
    let value = ran.stdout.lines().find_map(|line| line.trim_start().strip_prefix(label));
    value.unwrap_or_else(|| panic!("no {label} in {ran}")).trim()
}

fn with_programs(scratch: Scratch) -> Scratch {
    scratch
        .script("segv", "echo working; kill -SEGV $$")
        .script("abort", "echo \"$@\" >&2; kill -ABRT $$")
        .script("fail", "printf \"$@\" >&2; exit 1")
}

/// Each test, its cause, and whether an external shell's trace shows that cause too.
const CASES: [(&str, &str, bool); 20] = [
    ("RUN: %S/segv | FileCheck %s\nCHECK: absent", "SIGSEGV (segmentation fault) in segv", false),
    ("RUN: %S/segv | FileCheck %s\nCHECK: working", "SIGSEGV (segmentation fault) in segv", true),
    ("RUN: not %S/segv", "SIGSEGV (segmentation fault) in segv", false),
    ("RUN: not %S/fail x && not true", "true was expected to fail, and did not", true),
    (
        "RUN: %S/abort bad &> %t ; FileCheck %s --input-file %t\nCHECK-NOT: bad",
        "FileCheck: excluded string found in the output of abort",
        true,
    ),
    (
        "RUN: %S/segv || echo a | FileCheck %s\nCHECK: absent",
        "FileCheck: expected string not found in the output of echo",
        true,
    ),
    ("RUN: true | FileCheck %s\nCHECK: a", "FileCheck: the output of true is empty", true),
    (
        "RUN: %S/abort 'p: /src/a.c:7: int f(): Assertion `n > 0'\"'\"' failed.'",
        "assertion failed: n > 0",
        true,
    ),
    (
        "RUN: %S/abort 'Assertion failed: (ok), function f, file a.c, line 3.'",
        "assertion failed: ok",
        true,
    ),
    (
        r"RUN: %S/fail '==1==ERROR: AddressSanitizer: heap-use-after-free on address 0x1\nSUMMARY: AddressSanitizer: heap-use-after-free /src/a.c:5:3 in main\n'",
        "AddressSanitizer: heap-use-after-free in main",
        true,
    ),
    (
        r"RUN: %S/fail '/src/a.c:5:3: runtime error: division by zero\n'",
        "UndefinedBehaviorSanitizer: division by zero",
        true,
    ),
    (
        r#"RUN: %S/fail "terminate called after throwing an instance of 'sycl::exception'\n  what():  no device\n""#,
        "uncaught sycl::exception: no device",
        true,
    ),
    (
        r"RUN: %S/fail 'a.c:1:2: warning: w\n/src/a.c:3:1: error: expected expression\n'",
        "fail: error: expected expression",
        true,
    ),
    (
        r"RUN: %S/fail 'C:\\src\\b.cpp(3,1): error C2065: undeclared\n'",
        "fail: error C2065: undeclared",
        true,
    ),
    (
        "RUN: %S/fail 'tool: error: no such option' 2>&1 | FileCheck %s\nCHECK: absent",
        "fail: error: no such option",
        false,
    ),
    ("RUN: no-such-tool-9 | FileCheck %s\nCHECK: a", "missing program: no-such-tool-9", true),
    ("RUN: not no-such-tool-9", "missing program: no-such-tool-9", false),
    ("RUN: not --crash no-such-tool-9", "missing program: no-such-tool-9", false),
    ("RUN: true\nXFAIL: *", "passed, but is expected to fail", true),
    ("no run line", "Test has no 'RUN:' line", true),
];

#[test]
fn each_kind_of_failure_has_one_cause_live_and_in_every_file() {
    let external = "config.test_format = lit.formats.ShTest(execute_external=True)\n";
    for (scratch, is_external) in [(Scratch::yaml(""), false), (Scratch::python(external), true)] {
        let scratch = with_programs(scratch);
        let cases = CASES.iter().filter(|(.., shows)| *shows || !is_external);
        let mut expected = std::collections::BTreeMap::<&str, usize>::new();
        for (index, (test, cause, _)) in cases.enumerate() {
            scratch.write(&format!("{index}.test"), test);
            *expected.entry(cause).or_default() += 1;
        }
        let live = scratch.run(&["-v", ".", "-o", "r.json", "--xunit-xml-output", "r.xml"]);
        scratch.write("r.log", &live.stdout);
        let mut expected = Vec::from_iter(expected);
        expected.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let plural = |count| if count == 1 { "" } else { "s" };
        let mut expected = Vec::from_iter(
            expected
                .iter()
                .map(|(cause, count)| format!("{count} test{}: {cause}", plural(*count))),
        );
        expected.sort();
        for file in [".", "r.json", "r.xml", "r.log"] {
            let report = scratch.run(&["report", file]);
            let mut found = groups(&report);
            assert_eq!(found[..8], groups(&live), "{file}");
            found.sort();
            assert_eq!(found, expected, "{file}: {report}");
        }
        assert!(field(&live, "not shown:").ends_with(" report ./"), "{live}");
    }
}

#[test]
fn failures_that_differ_in_paths_addresses_and_numbers_are_one_entry() {
    let scratch = with_programs(Scratch::yaml("")).file("z.test", "RUN: %S/segv");
    for index in 0..30 {
        let folder = if index < 20 { "big" } else { "small" };
        let test =
            format!("RUN: true\nRUN: %S/../fail 'error: %t has {index} bytes at 0x{index}f'");
        scratch.write(&format!("{folder}/{index}.test"), test);
    }
    let ran = scratch.run(&["-s", "."]);
    let causes = [
        "30 tests: fail: error: <path> has N bytes at <address>",
        "1 test: SIGSEGV (segmentation fault) in segv",
    ];
    assert_eq!(groups(&ran), causes);
    assert_eq!(field(&ran, "folders:"), "big (20), small (10)");
    assert_eq!(field(&ran, "example:"), "big/0.test, RUN line 2");
    assert!(ran.stdout.find("Why tests failed") < ran.stdout.find("Failed Tests (31):"));
}

#[test]
fn a_timeout_names_the_command_that_hung() {
    let scratch =
        Scratch::yaml("").file("a.test", "RUN: true\nRUN: sleep 30 | FileCheck %s\nCHECK: a");
    let ran = scratch.run(&["--timeout=1", "."]);
    assert_eq!(groups(&ran), ["1 test: timeout in sleep"]);
    assert_eq!(groups(&scratch.run(&["report", "."])), groups(&ran));
}

#[test]
fn quiet_runs_and_runs_that_pass_get_nothing_added() {
    let scratch = Scratch::yaml("").file("a.test", "RUN: false").file("b.test", "RUN: true");
    let quiet = Ran::of(scratch.command(&["-q", "."]).env("GITHUB_ACTIONS", "true"));
    quiet.assert_code(1).assert_never_says("Why").assert_never_says("::error");
    scratch.run(&["b.test"]).assert_code(0).assert_never_says("Why");
}

#[test]
fn the_rerun_command_runs_just_that_result_with_the_same_parameters() {
    let scratch = Scratch::yaml(&format!(
        "{VARIANTS}params:\n  word: {{default: none}}\n  mode: {{default: a}}\n\
         substitutions: {{'%word': '${{word}}-${{mode}}'}}\n"
    ))
    .file("it's here/a (1).test", "RUN: %{run} printenv DEVICE > \"%t\"\nRUN: echo \"%word\" >> \"%t\"\nRUN: cat \"%t\" | tr -d '\\n' | not grep -F 'gpu$x y-b'")
    .file("other.test", "RUN: true");
    let ran = scratch.run(&[".", "-Dword=$x y", "--matrix=mode=a,b"]);
    let from_elsewhere =
        Ran::of(scratch.command(&["report", ".."]).current_dir(scratch.path("it's here")));
    for (ran, folder) in [(&ran, "."), (&from_elsewhere, "it's here")] {
        let mut shell = Command::new("sh");
        let again =
            Ran::of(shell.args(["-c", field(ran, "rerun:")]).current_dir(scratch.path(folder)));
        again.assert_verdicts(&[("it's here/a (1).test [gpu:0] [mode=b]", "FAIL")]);
    }
}

#[test]
fn the_rerun_command_goes_through_the_site_config() {
    let site = "config.test_exec_root = os.path.join(os.path.dirname(__file__), 'out')\n\
                config.test_source_root = os.path.join(os.path.dirname(__file__), '..', 'src')\n";
    let scratch = Scratch::new()
        .file("build/lit.site.cfg.py", format!("{}{site}", common::PYTHON_CONFIG))
        .file("src/d/a.test", "RUN: false");
    assert!(field(&scratch.run(&["build"]), "rerun:").ends_with(" -v build/d/a.test"));
    scratch.run(&["report", "build"]).assert_says("1 test: false exited with status 1");
}

#[test]
fn what_we_add_to_a_log_names_no_test_to_a_list_file() {
    let noisy = "RUN: %S/abort 'x::y if (( s :: b.test s :: b.test'";
    let scratch =
        with_programs(Scratch::yaml("")).file("a.test", noisy).file("b.test", "RUN: true");
    let first = Ran::of(scratch.command(&["."]).env("GITHUB_ACTIONS", "true"));
    first.assert_says("x::y if");
    scratch.write("list", &first.stdout);
    let second = scratch.run(&[".", "--xfail-file=list"]);
    second.assert_verdicts(&[("a.test", "XFAIL"), ("b.test", "PASS")]).assert_never_says("warning");
}

#[test]
fn repeats_are_counted_for_each_variant_with_each_cause() {
    let sporadic = "[ $DEVICE = cpu ] && exit; echo >> \"$1\"\n\
                    case $(($(wc -l < \"$1\"))) in 2|5) kill -SEGV $$;; 7) exit 3;; esac";
    let scratch = Scratch::yaml(VARIANTS).script("sporadic", sporadic);
    let counter = Scratch::new();
    scratch.write("a.test", format!("RUN: %{{run}} %S/sporadic {}", counter.path("n").display()));
    let expected = "How often tests failed:\n  failed 3 of 9: a.test [gpu:0]\n    \
                    2 times: SIGSEGV (segmentation fault) in sporadic, RUN line 1\n    \
                    1 time: sporadic exited with status 3, RUN line 1\n\n";
    let ran = scratch.run(&["-v", "--repeat=9", "."]);
    ran.assert_code(1).assert_says(expected);
    scratch.run(&["report", "."]).assert_says(expected);
    scratch.write("log", &ran.stdout);
    scratch.run(&["report", "log"]).assert_says("failed 3 of 9: a.test [gpu:0]");
}

#[test]
fn a_test_that_passes_alone_is_reported_with_its_failure_under_load() {
    let scratch = Scratch::yaml("")
        .script("once", "[ -e \"$1\" ] && exit; touch \"$1\"; kill -SEGV $$")
        .file("a.test", "RUN: %S/once %t");
    let expected =
        "  fails only under load: a.test\n    1 time: SIGSEGV (segmentation fault) in once";
    let ran = scratch.run(&["-v", "--retry-alone", "."]);
    ran.assert_code(0).assert_says(expected);
    scratch.write("log", &ran.stdout);
    for file in [".", "log"] {
        scratch.run(&["report", file]).assert_says(expected).assert_never_says("Why tests failed");
    }
}

#[test]
fn a_failed_build_that_the_log_shows_once_is_the_cause_on_every_variant() {
    let scratch =
        with_programs(Scratch::yaml(VARIANTS)).file("a.test", "RUN: %S/segv\nRUN: %{run} true");
    scratch.write("log", scratch.run(&["-v", "."]).stdout);
    let report = scratch.run(&["report", "log"]);
    assert_eq!(groups(&report), ["2 tests: SIGSEGV (segmentation fault) in segv"]);
    assert_eq!(field(&report, "variants:"), "cpu (1), gpu:0 (1)");
}

#[test]
fn github_gets_the_failing_line_and_only_text() {
    let scratch =
        Scratch::yaml("").file("d/a,b.test", "RUN: echo x | FileCheck %s\n\nCHECK: 100% ##[group]");
    let ran = Ran::of(
        scratch
            .command(&["."])
            .env("GITHUB_ACTIONS", "true")
            .env("GITHUB_WORKSPACE", scratch.root()),
    );
    ran.assert_says(
        "\n::error file=d/a%2Cb.test,line=3,title=d/a%2Cb.test::FileCheck: expected string",
    );
    ran.assert_says("%0Aa,b.test:3: CHECK: 100%25 # #[group]%0A").assert_never_says("##[");
    scratch.run(&["."]).assert_never_says("::error");
}
