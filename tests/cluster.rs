//! `fastlit slurm` on the real cluster that `.ci/slurm` starts: nodes n1 and n2, which are the
//! partition `cpu`, and g1 with two GPUs.
#![cfg(target_os = "linux")]

mod common;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use common::{Ran, Scratch};

const ON_NODES: &str = "pass_env: [SLURMD_NODENAME]\n";
const GPU_AND_CPU: &str = "pass_env: [SLURMD_NODENAME]
variants:
  cpu: {env: {DEVICE: cpu}}
  gpu: {env: {DEVICE: gpu}, slurm: {partition: all, gres: 'gpu:1', constraint: sm90}}
";

fn slurm(program: &str, args: &[&str]) -> String {
    let conf = std::fs::read_to_string(std::env::var("SLURM_CONF").expect("run .ci/slurm"));
    assert!(conf.unwrap().starts_with("ClusterName=test\n"), "this is not .ci/slurm's cluster");
    let ran = Ran::of(Command::new(program).args(args));
    ran.assert_code(0);
    ran.stdout
}

fn start(suite: &Scratch, args: &[&str]) -> Child {
    slurm("sinfo", &[]);
    let mut command = suite.command(&[&["slurm"], args].concat());
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn lines(suite: &Scratch, file: &str) -> Vec<String> {
    let text = std::fs::read_to_string(suite.path(file)).unwrap_or_default();
    text.lines().map(Into::into).collect()
}

/// Tests of every verdict, each of which first runs `first_line`.
fn mixed_suite(first_line: &str) -> Scratch {
    let suite = Scratch::yaml(ON_NODES);
    let bodies = [
        "RUN: true",
        "RUN: false",
        "XFAIL: *\nRUN: false",
        "XFAIL: *",
        "REQUIRES: no",
        "RUN: true",
    ];
    for (index, body) in bodies.iter().cycle().take(24).enumerate() {
        suite.write(&format!("t{index:02}.test"), format!("RUN: {first_line}\n{body}\n"));
    }
    suite.file("empty.test", "")
}

/// All from the causes on, but the time.
fn conclusion(ran: &Ran) -> Vec<&str> {
    let lines = ran.stdout.lines().filter(|line| !line.starts_with("Testing Time"));
    lines.skip_while(|line| line.starts_with("-- Testing") || line.ends_with(" of 25)")).collect()
}

#[test]
#[ignore = "needs the cluster of .ci/slurm"]
fn the_merged_run_equals_a_local_one() {
    let suite = mixed_suite("sh -c 'echo $SLURMD_NODENAME >> %S/nodes'");
    let local = suite.run(&["--order=lexical", "-o", "local.json", "."]);
    std::fs::remove_file(suite.path("nodes")).unwrap();
    let args = ["--shards", "3", "-c4", "--", "--order=lexical", "-o", "merged.json", "."];
    let merged = finish(start(&suite, &args));

    merged.assert_code(1);
    assert_eq!((merged.verdicts().len(), merged.order().len()), (25, 25));
    assert_eq!(merged.verdicts(), local.verdicts());
    assert_eq!(conclusion(&merged), conclusion(&local));
    let report = |file: &str| {
        let mut report: serde_json::Value = serde_json::from_str(&suite.read(file)).unwrap();
        let tests = report["tests"].as_array_mut().unwrap();
        tests.iter_mut().for_each(|test| test["elapsed"] = 0.into());
        tests.clone()
    };
    assert_eq!(report("merged.json"), report("local.json"));
    let mut nodes = lines(&suite, "nodes");
    assert_eq!(nodes.len(), 20, "each supported test runs once");
    nodes.sort();
    nodes.dedup();
    assert!(nodes.len() > 1, "{nodes:?}");
}

#[test]
#[ignore = "needs the cluster of .ci/slurm"]
fn a_node_that_goes_down_costs_no_verdict() {
    // On n2 the fourth test hangs, so the node goes down with some tests done and some not.
    let suite = mixed_suite("sh %S/visit %s").file(
        "visit",
        "echo $1 >> on-$SLURMD_NODENAME\n\
         if [ \"$SLURMD_NODENAME\" = n2 ] && [ $(wc -l < on-n2) = 4 ]; then\n\
         sleep 1; touch hangs; sleep 100; fi\n",
    );
    let local = suite.run(&["."]);
    let child = start(&suite, &["--shards=2", "-c4", "-p", "cpu", "--", "-j1", "."]);
    wait_until(|| suite.path("hangs").exists());
    slurm("scontrol", &["update", "nodename=n2", "state=down", "reason=test"]);
    let merged = finish(child);
    slurm("scontrol", &["update", "nodename=n2", "state=resume"]);

    merged.assert_code(1).assert_says("ended as NODE_FAIL");
    assert_eq!(merged.verdicts(), local.verdicts());
    assert_eq!(merged.order().len(), 25);
    let (on_n1, on_n2) = (lines(&suite, "on-n1"), lines(&suite, "on-n2"));
    let ran_again = Vec::from_iter(on_n2[..4].iter().map(|test| on_n1.contains(test)));
    assert_eq!(ran_again, [false, false, false, true], "{on_n2:?}");
}

#[test]
#[ignore = "needs the cluster of .ci/slurm"]
fn a_gpu_variant_is_probed_and_run_on_the_gpu_node_and_built_elsewhere() {
    let probe = "variant_probes:\n- command: [sh, -c, 'echo $SLURMD_NODENAME']\n  \
                 scan: [{match: '(g1)', feature: 'at-{}'}]\n";
    let suite = Scratch::yaml(&format!("{GPU_AND_CPU}{probe}"))
        .file("log", "echo $SLURMD_NODENAME ${CUDA_VISIBLE_DEVICES:+has-gpu} >> $1$DEVICE\n")
        .file("both.test", "RUN: sh %S/log built\nRUN: %{run} sh %S/log ran-\n")
        .file("probed.test", "REQUIRES: at-g1\nRUN: true\nRUN: %{run} true\n");
    finish(start(&suite, &["--partition=cpu", "--", "."])).assert_code(0).assert_verdicts(&[
        ("both.test [cpu]", "PASS"),
        ("both.test [gpu]", "PASS"),
        ("probed.test [cpu]", "UNSUPPORTED"),
        ("probed.test [gpu]", "PASS"),
    ]);
    assert_eq!(lines(&suite, "ran-gpu"), ["g1 has-gpu"]);
    for file in ["built", "ran-cpu"] {
        let nodes = lines(&suite, file);
        assert!(nodes == ["n1"] || nodes == ["n2"], "{file}: {nodes:?}");
    }
}

#[test]
#[ignore = "needs the cluster of .ci/slurm"]
fn a_job_that_slurm_refuses_is_an_error_before_anything_runs() {
    let suite = Scratch::yaml(&GPU_AND_CPU.replace("sm90", "sm20"))
        .file("a.test", "RUN: touch %S/built\nRUN: %{run} true\n");
    finish(start(&suite, &["--", "."]))
        .assert_code(2)
        .assert_says("Slurm refused the job with --constraint=sm20")
        .assert_says("Invalid feature");
    finish(start(&suite, &["-p", "absent", "--", "."])).assert_code(2).assert_says("absent");
    assert!(!suite.path("built").exists());
}

#[test]
#[ignore = "needs the cluster of .ci/slurm"]
fn ctrl_c_cancels_the_jobs_and_keeps_the_results() {
    let suite = Scratch::yaml("")
        .file("a.test", "RUN: true\n")
        .file("b.test", "RUN: sleep 1.5\nRUN: touch %S/hangs\nRUN: sleep 100\n");
    let child =
        start(&suite, &["--shards=1", "--", "--order=lexical", "--xunit-xml-output=out.xml", "."]);
    wait_until(|| suite.path("hangs").exists());
    let pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    finish(child)
        .assert_code(130)
        .assert_verdicts(&[("a.test", "PASS")])
        .assert_says("was still running: s :: b.test");
    assert!(suite.read("out.xml").contains("<skipped"));
    wait_until(|| slurm("squeue", &["--noheader"]).is_empty());
}

#[test]
#[ignore = "needs the cluster of .ci/slurm"]
fn the_tests_of_a_job_that_someone_cancels_are_unresolved() {
    let suite = Scratch::yaml("").file("a.test", "XFAIL: *\nRUN: touch %S/hangs\nRUN: sleep 100\n");
    let child = start(&suite, &["--job-name=doomed", "--", "-v", "."]);
    wait_until(|| suite.path("hangs").exists());
    slurm("scancel", &["--name=doomed"]);
    finish(child)
        .assert_code(1)
        .assert_verdicts(&[("a.test", "UNRESOLVED")])
        .assert_says("ended as CANCELLED");
}

#[test]
#[ignore = "needs the cluster of .ci/slurm"]
fn arguments_and_paths_reach_the_nodes_unchanged() {
    let (folder, value) = ("a %j 'b' $HOME `c` *", "\"x\" 'y' $(z) `w` %a\\ é,\n#SBATCH -- *");
    let config = "import os\nopen(os.path.dirname(__file__) + '/seen-' + \
                  os.environ.get('SLURM_ARRAY_TASK_ID', ''), 'wb').write(lit_config.params['v'].encode())\n";
    let suite = Scratch::new()
        .file(&format!("{folder}/lit.cfg.py"), format!("{}{config}", common::PYTHON_CONFIG))
        .file(&format!("{folder}/a.test"), "RUN: true\n");
    let param = format!("-Dv={value}");
    finish(start(&suite, &["--", &param, folder])).assert_verdicts(&[("a.test", "PASS")]);
    assert_eq!(suite.read(&format!("{folder}/seen-0")), value);
}
