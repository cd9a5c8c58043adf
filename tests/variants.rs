//! Variants: one build, a result for each backend.
#![cfg(unix)]

mod common;

use common::Scratch;

const VARIANTS: &str = r#"
params:
  mode: {default: full}
  on: {default: all}
phase: ${mode}
select_variants: ${on}
run_phase_keys: ["%{aux}"]
separators: {"%{target}": "+"}
substitutions:
  "%log": "sh %S/log.sh"
variants:
  a:
    features: [fa]
    build_features: [for-a]
    env: {V: a}
    substitutions: {"%{target}": ta}
  b:
    features: [fb]
    env: {V: b}
    substitutions: {"%{target}": tb}
"#;

/// `%log WORDS` appends the words and the variant to the file `log`. It does not name that file,
/// which therefore stays common to the variants.
fn suite(test: &str) -> Scratch {
    Scratch::yaml(VARIANTS).file("log.sh", "echo \"$*$V\" >> \"${0%.sh}\"\n").file("t.test", test)
}

fn log(suite: &Scratch) -> String {
    suite.read("log").lines().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_both(suite: &Scratch, args: &[&str], a: &str, b: &str) -> common::Ran {
    let ran = suite.run(&[&[".", "-v"], args].concat());
    ran.assert_verdicts(&[("t.test [a]", a), ("t.test [b]", b)]);
    ran
}

#[test]
fn builds_once_and_runs_line_by_line() {
    let suite = suite("RUN: %log build\nRUN: %{run} %log 1\nRUN: %{run} %log 2\nRUN: %log end\n");
    assert_both(&suite, &["-a"], "PASS", "PASS").assert_says("# RUN: at line 2\nenv V=a sh ");
    assert_eq!(log(&suite), "build 1a 1b 2a 2b end");
}

#[test]
fn a_failure_on_the_first_variant_does_not_hide_the_second() {
    let suite = suite("RUN: %{run} sh -c 'test $V = b'\nRUN: %{run} %log 2\n");
    assert_both(&suite, &[], "FAIL", "PASS").assert_code(1).assert_says("  s :: t.test [a]\n");
    assert_eq!(log(&suite), "2b");
}

#[test]
fn a_hang_on_the_first_variant_leaves_the_second_its_time() {
    let suite = suite("RUN: %{run} sh -c 'test $V = b || sleep 60'\nRUN: true\n");
    assert_both(&suite, &["--timeout=2"], "TIMEOUT", "PASS");
}

#[test]
fn conditions_are_judged_for_each_variant() {
    assert_both(&suite("REQUIRES: fb\nRUN: %{run} true\n"), &[], "UNSUPPORTED", "PASS");
    assert_both(&suite("UNSUPPORTED: fb\nRUN: %{run} true\n"), &[], "PASS", "UNSUPPORTED");
    assert_both(&suite("XFAIL: fa\nRUN: %{run} false\n"), &[], "XFAIL", "FAIL");
    assert_both(&suite("XFAIL: fa\nRUN: %{run} true\n"), &[], "XPASS", "PASS");
    assert_both(&suite("RUN: %{run} %if fa %{false%} %else %{true%}\n"), &[], "FAIL", "PASS");
    assert_both(&suite("RUN: %if fb %{ false %}\n"), &[], "PASS", "FAIL");
}

#[test]
fn run_is_seen_through_a_define() {
    let suite = suite("DEFINE: %{go} = %{run} %log go\nRUN: %{go}\n");
    assert_both(&suite, &[], "PASS", "PASS");
    assert_eq!(log(&suite), "goa gob");
}

#[test]
fn a_shared_line_is_built_for_the_variants_that_remain() {
    let test = "RUN: %log %{target}%if for-a %{/x%}\nRUN: %{run} %log %{target}:\n";
    let both = suite(test);
    assert_both(&both, &[], "PASS", "PASS");
    assert_eq!(log(&both), "ta+tb/x ta:a tb:b");
    let one = suite(&format!("UNSUPPORTED: fa\n{test}"));
    assert_both(&one, &[], "UNSUPPORTED", "PASS");
    assert_eq!(log(&one), "tb tb:b");
}

#[test]
fn a_failed_shared_line_fails_all_and_is_shown_once() {
    let suite = suite("RUN: sh -c 'echo bro\"\"ken; exit 1'\nRUN: %{run} true\n");
    let ran = assert_both(&suite, &["-o", "r.json"], "FAIL", "FAIL");
    assert_eq!(ran.stdout.matches("# | broken").count(), 1, "{ran}");
    assert_eq!(suite.read("r.json").matches("# | broken").count(), 2);
}

#[test]
fn a_target_that_is_expected_not_to_build_does_not_fail_the_others() {
    let suite = suite("XFAIL: fa\nRUN: test %{target} = tb\nRUN: %{run} true\n");
    assert_both(&suite, &[], "XFAIL", "PASS");
}

#[test]
fn a_later_check_sees_each_variants_own_output() {
    let scripts = [
        "RUN: %{run} printenv V > %t.txt\nRUN: true\nRUN: FileCheck --input-file=%t.txt %s",
        "RUN: %{run} printenv V > out.txt\nRUN: FileCheck %s < out.txt",
        "RUN: %{run} sh -c 'echo $V > $0' %t.dump\nRUN: cat %t.d* | FileCheck %s",
        "RUN: %{run} sh %S/implicit.sh\nRUN: FileCheck %s < implicit.txt",
        "RUN: %{run} printenv V > %t.1\nRUN: cp %t.1 %t.2\nRUN: FileCheck %s < %t.2",
        "RUN: echo x > %t\nRUN: %{run} printenv V >> %t\nRUN: count 2 < %t\nRUN: FileCheck %s < %t",
        "RUN: rm -rf %t && mkdir %t && cd %t\nRUN: %{run} printenv V > o\nRUN: FileCheck %s < o",
        "RUN: rm -rf %t\nRUN: %{run} sh -c 'mkdir $0; touch $0/$V' %t\nRUN: ls %t | FileCheck %s",
    ];
    for script in scripts {
        for (wanted, a, b) in [("a", "PASS", "FAIL"), ("b", "FAIL", "PASS")] {
            let suite = suite(&format!("{script}\nCHECK: {{{{^{wanted}$}}}}\n"))
                .file("implicit.sh", "echo $V > implicit.txt");
            assert_both(&suite, &[], a, b);
            assert_both(&suite, &[], a, b);
        }
    }
}

#[test]
fn no_variant_passes_on_a_file_that_only_another_wrote() {
    let suite =
        suite("RUN: %{run} sh -c 'test $V = b || echo ok > $0' %t.txt\nRUN: grep ok %t.txt\n");
    assert_both(&suite, &[], "PASS", "FAIL");
    assert_eq!(suite.read("Output/t.test.tmp.txt"), "ok\n");
    assert_both(&suite, &["-Don=b;a"], "PASS", "FAIL");
    suite.run(&[".", "-Don=a"]).assert_verdicts(&[("t.test [a]", "PASS")]);
    suite.run(&[".", "-Don=b"]).assert_verdicts(&[("t.test [b]", "FAIL")]);
}

#[test]
fn nothing_that_a_variant_wrote_is_lost() {
    let suite = suite(
        "RUN: %{run} printenv V >> %t.log\nRUN: %{run} printenv V > %t.txt\nRUN: echo end >> %t.log\n",
    );
    assert_both(&suite, &[], "PASS", "PASS");
    assert_eq!(suite.read("Output/t.test.tmp.log"), "a\nb\nend\n");
    assert_eq!(suite.read("Output/t.test.tmp.txt"), "a\n");
    assert_eq!(suite.read("Output/t.test.variants/b-t.test.tmp.txt"), "b\n");
}

#[test]
fn a_retry_keeps_the_variants_own_files_unless_the_script_clears_them() {
    let counting = "ALLOW_RETRIES: 1\nRUN: %{run} printenv V >> %t.n\nRUN: count 2 < %t.n\n";
    assert_both(&suite(counting), &[], "FLAKYPASS", "FLAKYPASS");
    assert_both(&suite(&format!("RUN: rm -f %t.n\n{counting}")), &[], "FAIL", "FAIL");
}

/// Fails on variant b until it has run there twice.
const FLAKY_ON_B: &str = "test $V = a || test $(grep -c '^1b' \"$1\") -ge 2";

#[test]
fn a_retry_repeats_the_variants_run_lines_and_checks_but_not_the_build() {
    let suite = suite(
        "ALLOW_RETRIES: 1\nRUN: %log build && touch %t.exe\nRUN: %{run} %log 1 > %t.txt\n\
         RUN: %log check < %t.txt\nRUN: %{run} sh %S/flaky.sh %S/log\n",
    )
    .file("flaky.sh", FLAKY_ON_B);
    assert_both(&suite, &[], "PASS", "FLAKYPASS");
    assert_eq!(log(&suite), "build 1a 1b check check 1b check");
}

#[test]
fn a_retry_rebuilds_a_program_that_a_later_line_overwrote() {
    let suite = suite(
        "ALLOW_RETRIES: 1\nRUN: %log first && echo one > %t.exe\n\
         RUN: %{run} %log 1 && grep one %t.exe && %{run} sh %S/flaky.sh %S/log\n\
         RUN: %log second && echo two > %t.exe\nRUN: %{run} grep two %t.exe\n",
    )
    .file("flaky.sh", FLAKY_ON_B);
    assert_both(&suite, &[], "PASS", "FLAKYPASS");
    assert_eq!(log(&suite), "first 1a 1b second first 1b second");
}

#[test]
fn repeat_builds_once_and_counts_each_variants_failures() {
    let suite = suite(
        "RUN: %log build && touch %t\nRUN: %{run} %log 1\nRUN: %{run} sh %S/flaky.sh %S/log\n",
    )
    .file("flaky.sh", FLAKY_ON_B);
    assert_both(&suite, &["--repeat=3"], "PASS", "FAIL")
        .assert_code(1)
        .assert_says("failed 1 of 3");
    assert_eq!(log(&suite), "build 1a 1b 1a 1b 1a 1b");
}

#[test]
fn build_only_and_run_only_split_the_script_between_them() {
    let suite = suite(
        "XFAIL: fb\nRUN: %log build && touch %t.exe\nRUN: %{aux} %log aux\n\
         RUN: test -e %t.exe && %{run} printenv V > %t.txt\nRUN: grep a %t.txt && %log check\n",
    );
    assert_both(&suite, &["-Dmode=build-only"], "PASS", "PASS");
    assert_eq!(log(&suite), "build");
    assert_both(&suite, &["-Dmode=run-only"], "PASS", "XFAIL");
    assert_eq!(log(&suite), "build aux check");
}

#[test]
fn a_test_with_nothing_to_run_is_unsupported_in_run_only() {
    assert_both(&suite("RUN: true\n"), &["-Dmode=run-only"], "UNSUPPORTED", "UNSUPPORTED");
}

#[test]
fn each_variant_is_in_every_report_and_can_be_filtered() {
    let suite = suite("RUN: %{run} true\n");
    assert_both(
        &suite,
        &["-o=r.json", "--xunit-xml-output=r.xml", "--time-trace-output=t.json"],
        "PASS",
        "PASS",
    );
    for report in ["r.json", "r.xml", "t.json"].map(|name| suite.read(name)) {
        assert!(report.contains("t.test [a]") && report.contains("t.test [b]"), "{report}");
    }
    suite
        .run(&[".", r"--filter=\[b\]"])
        .assert_verdicts(&[("t.test [b]", "PASS")])
        .assert_says("1 of 2 tests");
    assert_both(&suite, &[r"--filter=t\.test$", "--xfail=t.test [b]"], "PASS", "XPASS");
}

#[test]
fn a_misspelt_variant_is_an_error() {
    let suite = Scratch::yaml("select_variants: gpuu\nvariants: {gpu: {}, cpu: {}}\n");
    suite.run(&["."]).assert_code(2).assert_says("unknown variant 'gpuu'; did you mean 'gpu'?");
}

const ONE_SLOT: &str = "variants: {gpu: {env: {V: gpu}, slots: 1}}\n";
/// Fails if another copy is running.
const EXCLUSIVE: &str = "mkdir \"$1/busy\" || exit 1; sleep ${2:-0.05}; rmdir \"$1/busy\"";

#[test]
fn slots_and_limits_keep_commands_apart() {
    let by_slot = (Scratch::yaml(ONE_SLOT), "%{run}", "--no-progress-bar");
    let by_limit = (Scratch::python(""), "", r"--limit=exclusive\.sh=1");
    for (suite, prefix, option) in [by_slot, by_limit] {
        suite.write("exclusive.sh", EXCLUSIVE);
        (0..6).for_each(|n| {
            suite.write(&format!("{n}.test"), format!("RUN: {prefix} sh %S/exclusive.sh %S\n"))
        });
        suite.run(&[".", "-v", "-j6", option]).assert_code(0);
    }
}

#[test]
fn waiting_for_a_slot_frees_the_worker() {
    // Whichever of the first two tests gets the slot keeps it until the third has been built.
    let run = "RUN: %{run} sh -c 'until test -e $0/built; do sleep 0.02; done' %S\n";
    let suite = Scratch::yaml(ONE_SLOT)
        .file("1.test", run)
        .file("2.test", run)
        .file("3.test", "RUN: touch %S/built && %{run} true\n");
    suite.run(&[".", "-v", "-j2", "--timeout=20"]).assert_code(0);
}

#[test]
fn waiting_for_a_slot_does_not_count_toward_the_timeout() {
    let suite = Scratch::yaml(ONE_SLOT).file("exclusive.sh", EXCLUSIVE);
    (0..8)
        .for_each(|n| suite.write(&format!("{n}.test"), "RUN: %{run} sh %S/exclusive.sh %S 0.5\n"));
    suite.run(&[".", "-v", "-j8", "--timeout=3"]).assert_code(0);
}

#[test]
fn a_file_that_was_there_before_is_every_variants_start() {
    let suite = suite("RUN: %{run} sh -c 'echo $V >> $0' data\nRUN: count 2 < data\n")
        .file("data", "old\n");
    let old = std::time::SystemTime::UNIX_EPOCH;
    std::fs::File::open(suite.path("data")).unwrap().set_modified(old).unwrap();
    assert_both(&suite, &[], "PASS", "PASS");
    assert_eq!(suite.read("data"), "old\na\n");
}

#[test]
fn a_check_sees_a_variants_output_however_it_reaches_it() {
    let scripts = [
        "RUN: rm -rf %t && mkdir %t && cd %t\nRUN: %{run} sh -c 'touch $V'\nRUN: ls | FileCheck %s",
        "RUN: export F=%t.f\nRUN: %{run} sh -c 'echo $V > $F'\nRUN: sh -c 'cat $F' | FileCheck %s",
        "RUN: %{run} printenv V > %t.f\nRUN: printf %{readfile:%t.f} | FileCheck %s",
        "RUN: %{run} printenv V > %t.f\nRUN: find %T -maxdepth 1 -name '*.f' | xargs cat | FileCheck %s",
        "RUN: mkdir -p %T/d\nRUN: %{run} sh -c 'echo $V > $0/k' %T/d\nRUN: cat %T/d/* | FileCheck %s",
        "RUN: mkdir -p d\nRUN: %{run} sh -c 'echo $V > $0/k' d\nRUN: grep -rh . d | FileCheck %s",
        "RUN: %{run} printenv V | tee %S/f\nRUN: FileCheck %s < %S/f",
        "RUN: %{run} printenv V | tee %S/f\nRUN: sort %S/f | FileCheck %s",
        "RUN: %{run} printenv V | tee %S/f\nRUN: awk '/a/ {exit 1}' %S/f",
        "RUN: ln -sf %t.f %t.l\nRUN: %{run} printenv V > %t.f\nRUN: not grep a %t.l > %t.log",
        "RUN: mkdir -p %t.d && ln -sfn %t.d %t.l\nRUN: %{run} printenv V > %t.d/f\nRUN: not grep a %t.l/f > %t.log",
        "RUN: echo b > %t.f && echo 'grep b %t.f' > %t.sh\nRUN: %{run} printenv V > %t.f\nRUN: sh %t.sh",
        "RUN: %{run} true > %t.f\nRUN: cat %t.f && echo %if for-a %{a%} %else %{b%} | FileCheck %s",
        "RUN: %{run} true > %t.f\nRUN: cat %t.f && echo %{target} | cut -c2- | FileCheck %s",
    ];
    for script in scripts {
        let suite = suite(&format!("{script}\nCHECK: {{{{^b$}}}}\n"));
        assert_both(&suite, &[], "FAIL", "PASS");
        assert_both(&suite, &["--max-retries-per-test=1"], "FAIL", "PASS");
    }
}

#[test]
fn a_leftover_of_unknown_origin_passes_no_variant() {
    let suite =
        suite("RUN: %{run} true %t.txt\nRUN: grep ok %t.txt\n").file("Output/t.test.tmp.txt", "ok");
    assert_both(&suite, &[], "FAIL", "FAIL");
}

#[test]
fn a_check_belongs_to_the_run_phase_even_if_its_file_is_never_written() {
    for (script, verdict) in [
        (
            "RUN: touch %t.exe\nRUN: %{run} true %t.exe\nRUN: FileCheck %s --input-file %t.log\n",
            "FAIL",
        ),
        ("RUN: rm -f %t.txt\nRUN: %{run} printenv V > %t.txt\nRUN: count 1 < %t.txt\n", "PASS"),
        ("RUN: echo %if fa %{a%} %else %{b%} > %t\nRUN: %{run} sh -c 'grep $V $0' %t\n", "PASS"),
    ] {
        let suite = suite(script);
        assert_both(&suite, &["-Dmode=build-only"], "PASS", "PASS");
        assert_both(&suite, &["-Dmode=run-only"], verdict, verdict);
    }
    suite("RUN: true\n").run(&[".", "-Dmode=run-only", "--matrix=on=a,b"]).assert_code(2);
}

#[test]
fn a_retry_starts_from_what_the_first_attempt_found() {
    let cleared = "ALLOW_RETRIES: 1\nRUN: rm -f %t.lib\nRUN: %{run} sh -c 'test $V = b || test -e $0' %t.lib\nRUN: touch %t.lib\n";
    assert_both(&suite(cleared), &[], "FAIL", "PASS");
    let stripped = suite(
        "ALLOW_RETRIES: 1\nRUN: %log build && echo > %t\nRUN: echo x > %t\nRUN: %{run} false\n",
    );
    assert_both(&stripped, &[], "FAIL", "FAIL");
    assert_eq!(log(&stripped), "build");
}

#[test]
fn repeat_runs_all_of_a_test_that_has_no_run_line() {
    let suite = suite("RUN: %log x\n");
    assert_both(&suite, &["--repeat=3"], "PASS", "PASS");
    assert_eq!(log(&suite), "x x x");
}

#[test]
fn a_list_keeps_its_entry_when_only_some_variants_ran() {
    let suite = suite("RUN: %{run} sh -c 'test $V = a'\n").file("list", "t.test # why\n");
    suite.run(&[".", "-Don=a", "--write-xfail-file=list"]).assert_code(0);
    assert_eq!(suite.read("list"), "t.test # why\n");
}
