//! `fastlit slurm` with stand-ins for Slurm's commands. `cluster.rs` has the real ones.
#![cfg(unix)]

mod common;

use std::process::Command;

use common::{Ran, Scratch};

/// Logs its arguments, and runs the array's jobs one after another with `$GRES` set.
const SBATCH: &str = r#"printf '%s\n' "$@" >> "$0.args"
while case $1 in */job.sh) false;; esac; do
    case $1 in
    --test-only) exit;;
    --array=*) last=${1#*-*-*-};;
    --gres=*) export GRES=${1#*=};;
    esac
    shift
done
echo >> "$0.arrays"
for index in $(seq 0 $last); do
    SLURM_ARRAY_TASK_ID=$index ${LAUNCH:-env} sh "$@"
done
echo "$(wc -l < "$0.arrays");cluster""#;

const TWO_DEVICES: &str = "pass_env: [GRES]
variants:
  a: {features: [a], env: {DEVICE: a}, slurm: {gres: a}}
  b: {features: [b], env: {DEVICE: b}, slurm: {gres: b}}
";

fn with_slurm(suite: Scratch) -> Scratch {
    suite.script("bin/sbatch", SBATCH).script("bin/squeue", "").script("bin/scancel", "")
}

fn command(suite: &Scratch, args: &[&str]) -> Command {
    let mut command = suite.command(&[&["slurm"], args].concat());
    let path = format!("{}:{}", suite.path("bin").display(), std::env::var("PATH").unwrap());
    command.env("PATH", path);
    command
}

fn submit(suite: &Scratch, args: &[&str]) -> Ran {
    Ran::of(&mut command(suite, args))
}

#[test]
fn a_missing_or_refusing_sbatch_is_an_error() {
    let suite = Scratch::yaml("").file("a.test", "RUN: true\n");
    Ran::of(command(&suite, &["--", "."]).env("PATH", suite.path("bin")))
        .assert_code(2)
        .assert_says("'sbatch' is not on PATH");
    let suite = with_slurm(suite).script("bin/sbatch", "echo 'error: no account' >&2; exit 1");
    submit(&suite, &["--", "."]).assert_code(2).assert_says("refused the job: error: no account");
}

#[test]
fn misuse_is_explained() {
    let suite = with_slurm(Scratch::yaml("").file("a.test", "RUN: true\n"));
    for (args, message) in [
        (&["."][..], "`--` must come before the tests"),
        (&["--shards=0", "--", "."], "positive integer"),
        (&["-a1-4", "--", "."], "--array cannot be used"),
        (&["--wait", "--", "."], "--wait cannot be used"),
    ] {
        submit(&suite, args).assert_code(2).assert_says(message);
    }
    submit(&suite, &["--help"]).assert_code(0).assert_says("--shards");
    suite.write("lit.yaml", "variants:\n  a:\n    slurm: {grse: gpu}\n");
    suite.run(&["."]).assert_code(2).assert_says("lit.yaml:3").assert_says("gres");
}

#[test]
fn options_reach_sbatch_and_the_nodes_without_the_environment() {
    let suite =
        with_slurm(Scratch::yaml("params: {word: {default: none}}\nenv: {WORD: '${word}'}\n"))
            .file("a.test", "RUN: printenv WORD > %S/seen\n")
            .file("b.test", "RUN: false\n")
            .file("c.test", "RUN: false\n");
    let (comment, word) = ("--comment=it's $x \"y\"", "'a' \"b\" $c `d` %e \\ é\n-- *");
    let mut command = command(
        &suite,
        &["-p", "big", "--shards", "2", comment, "--", &format!("-Dword={word}"), "."],
    );
    command.env("LAUNCH", "env -u LIT_XFAIL -u LIT_OPTS");
    Ran::of(command.env("LIT_XFAIL", "b.test").env("LIT_OPTS", "--unsupported=c.test"))
        .assert_code(0)
        .assert_verdicts(&[("a.test", "PASS"), ("b.test", "XFAIL"), ("c.test", "UNSUPPORTED")]);
    assert_eq!(suite.read("seen"), format!("{word}\n"));
    let args = suite.read("bin/sbatch.args");
    assert!(
        args.contains(&format!("-p\nbig\n{comment}\n")) && args.contains("--array=0-1\n"),
        "{args}"
    );
}

#[test]
fn a_shard_that_never_reports_is_tried_three_times_and_then_unresolved() {
    let suite = with_slurm(Scratch::yaml("").file("a.test", "RUN: true\n"));
    Ran::of(command(&suite, &["--", "-v", "."]).env("LAUNCH", "true"))
        .assert_code(1)
        .assert_verdicts(&[("a.test", "UNRESOLVED")])
        .assert_says("Every node must share");
    assert_eq!(suite.read("bin/sbatch.arrays").len(), 3);
    suite.run(&["report", "."]).assert_says("a.test");
}

#[test]
fn a_test_that_a_node_does_not_find_is_unresolved() {
    let suite = with_slurm(Scratch::yaml(""))
        .file("a.test", "RUN: rm %S/b.test\n")
        .file("b.test", "RUN: true\n");
    submit(&suite, &["--", "."]).assert_verdicts(&[("a.test", "PASS"), ("b.test", "UNRESOLVED")]);
}

#[test]
fn building_apart_changes_no_verdict() {
    let scripts = [
        ("plain", "RUN: echo x$GRES > %t\nRUN: %{run} cat %t > %t.out\nRUN: grep x %t.out"),
        (
            "rebuilds",
            "RUN: echo 1 > %t\nRUN: %{run} grep 1 %t\nRUN: echo 2 > %t\nRUN: %{run} grep 2 %t",
        ),
        ("litters", "RUN: rm -rf %t; mkdir %t\nRUN: %{run} true\nRUN: mkdir %t/once"),
        ("moves", "RUN: mkdir -p %t\nRUN: cd %t\nRUN: echo x > f\nRUN: %{run} cat f"),
        ("no-build", "RUN: %{run} sh -c 'test $DEVICE = a'"),
        ("no-run", "RUN: true"),
        ("broken", "XFAIL: b\nRUN: false\nRUN: %{run} true"),
        ("fails-later", "XFAIL: b\nRUN: true\nRUN: %{run} false"),
        ("xpass", "XFAIL: b\nRUN: true\nRUN: %{run} true"),
        ("only-b", "REQUIRES: b\nRUN: true\nRUN: %{run} true"),
        (
            "flaky",
            "ALLOW_RETRIES: 1\nRUN: sh -c 'test -e %s.mark || ! touch %s.mark'\nRUN: %{run} true",
        ),
        ("limited/slow", "RUN: sleep 1.2\nRUN: %{run} sleep 1.2"),
    ];
    let suite = || {
        let suite =
            with_slurm(Scratch::yaml(TWO_DEVICES)).file("limited/lit.local.yaml", "timeout: 2");
        scripts.iter().for_each(|(name, text)| suite.write(&format!("{name}.test"), text));
        suite
    };
    let local = suite().run(&["-j4", "."]);
    let merged = submit(&suite(), &["--shards=1", "--", "-j4", "."]);
    assert_eq!(merged.verdicts(), local.verdicts(), "{merged}");
    let verdicts = merged.verdicts();
    assert_eq!(verdicts.len(), scripts.len() * 2);
    assert_eq!(
        ["rebuilds.test [b]", "litters.test [b]", "flaky.test [a]", "limited/slow.test [a]"]
            .map(|name| verdicts[name]),
        ["PASS", "PASS", "FLAKYPASS", "TIMEOUT"]
    );
}

#[test]
fn a_test_is_built_once_and_its_transcript_is_whole() {
    let suite = with_slurm(Scratch::yaml(TWO_DEVICES)).file(
        "a.test",
        "RUN: sh -c 'echo built$GRES' >> %S/log\nRUN: echo x > %t\n\
         RUN: %{run} sh -c 'echo $DEVICE-on-$GRES' >> %S/log\nRUN: %{run} not cat %t\n",
    );
    submit(&suite, &["--", "-v", "."])
        .assert_code(1)
        .assert_says("at line 1")
        .assert_says("at line 4");
    assert_eq!(suite.read("log"), "built\na-on-a\nb-on-b\n");
}

#[test]
fn a_variant_whose_probe_fails_on_its_node_is_an_error() {
    let probe = "variant_probes: [{command: [sh, -c, 'test \"$GRES\" = a']}]\n";
    let suite = with_slurm(Scratch::yaml(&format!("{TWO_DEVICES}{probe}")))
        .file("a.test", "RUN: %{run} true\n");
    submit(&suite, &["--", "."]).assert_code(2).assert_says("variant 'b' is not available");
}

#[test]
fn retry_alone_and_max_failures_span_the_shards() {
    let suite = with_slurm(Scratch::yaml(""))
        .file("a.test", "RUN: sh -c 'test -e %s.mark || ! touch %s.mark'\n")
        .file("b.test", "RUN: false\n");
    submit(&suite, &["--", "--retry-alone", "."])
        .assert_verdicts(&[("a.test", "FLAKYPASS"), ("b.test", "FAIL")]);
    submit(&suite, &["--", "--max-failures=1", "."]).assert_says("maximum number of test failures");
}

#[test]
#[cfg(target_os = "linux")]
fn googletest_shards_are_the_submitters_on_a_node_with_fewer_cores() {
    let program = r#"[ "$1" = --gtest_list_tests ] && printf 'G.\n  A\n  B\n' && exit
for case in $(seq $GTEST_SHARD_INDEX $GTEST_TOTAL_SHARDS 1); do
    cases="${cases:+$cases,}{\"name\": \"C$case\", \"time\": \"0s\", \"result\": \"COMPLETED\"}"
done
echo "{\"testsuites\": [{\"name\": \"G\", \"testsuite\": [$cases]}]}" > "${GTEST_OUTPUT#json:}""#;
    let suite =
        with_slurm(Scratch::python("config.test_format = lit.formats.GoogleTest('.', 'Tests')"))
            .script("unit/MyTests", program);
    let allowed = rustix::thread::sched_getaffinity(None).unwrap();
    let core = (0..).find(|&core| allowed.is_set(core)).unwrap();
    Ran::of(command(&suite, &["--", "."]).env("LAUNCH", format!("taskset -c {core}")))
        .assert_code(0)
        .assert_says("Passed: 2 (100.00%)");
}
