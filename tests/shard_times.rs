//! `--num-shards` with `--shard-times`.

mod common;

use std::collections::BTreeMap;

use common::Scratch;

fn shard(suite: &Scratch, times: &str, number: usize, count: usize) -> Vec<String> {
    let shard = [format!("--num-shards={count}"), format!("--run-shard={number}")];
    let ran = suite.run(&[&shard[0], &shard[1], "--shard-times", times, "--no-execute", "."]);
    ran.assert_code(0).verdicts().into_keys().map(Into::into).collect()
}

#[test]
fn the_slowest_of_16_shards_is_within_5_percent_of_the_best_possible() {
    let mut random = fastrand::Rng::with_seed(1);
    // Pareto's distribution: most take about a second, and a few take minutes. Without the cap
    // one test would outlast an even split, and any plan that set it apart would do.
    let mut times: BTreeMap<String, f64> = (0..2000)
        .map(|index| (format!("t{index}.test"), (1.0 - random.f64()).powf(-1.0 / 1.3).min(300.0)))
        .collect();
    let suite = Scratch::yaml("");
    times.keys().for_each(|name| suite.write(name, "RUN: true\n"));
    suite.write(
        "times",
        String::from_iter(times.iter().map(|(name, time)| format!("{time} {name}\n"))),
    );
    // No plan can beat an even split, or the longest test.
    let bound = times.values().copied().fold(times.values().sum::<f64>() / 16.0, f64::max);

    let loads = (1..=16).map(|number| {
        let names = shard(&suite, "times", number, 16);
        names.iter().map(|name| times.remove(name).expect("a test is in two shards")).sum()
    });
    let slowest = loads.fold(0.0, f64::max);
    println!("slowest shard {slowest:.3} s, bound {bound:.3} s");
    assert!(times.is_empty(), "in no shard: {times:?}");
    assert!(slowest <= bound * 1.05, "{slowest} against {bound}");
}

#[test]
fn times_come_from_a_times_file_or_a_report() {
    let suite = Scratch::yaml("")
        .file("saved", "\u{feff}1 a.test\r\n-9e0 b.test\r\n1 c.test\r\n5 gone.test\r\n")
        .file(
            "report.json",
            r#"{"tests": [{"name": "s :: a.test [x]", "code": "PASS", "elapsed": 1},
                          {"name": "s :: b.test [x]", "code": "FAIL", "elapsed": 9},
                          {"name": "s :: c.test [x]", "code": "PASS", "elapsed": 1}]}"#,
        )
        .file("empty", "");
    ["a", "b", "c", "new"]
        .iter()
        .for_each(|name| suite.write(&format!("{name}.test"), "RUN: true"));
    for times in ["saved", "report.json"] {
        assert_eq!(shard(&suite, times, 1, 2), ["b.test"]);
        assert_eq!(shard(&suite, times, 2, 2), ["a.test", "c.test", "new.test"]);
    }
    assert_eq!(shard(&suite, "empty", 1, 2), ["a.test", "c.test"]);
}

#[test]
fn a_file_without_times_is_refused() {
    let suite = Scratch::yaml("").file("a.test", "RUN: true\n");
    for (file, message) in [("absent", "cannot read 'absent'"), ("lit.yaml", "holds no times")] {
        let ran = suite.run(&["--num-shards=2", "--run-shard=1", "--shard-times", file, "."]);
        ran.assert_code(2).assert_says(message);
    }
    suite.run(&["--shard-times=a.test", "."]).assert_code(2).assert_says("--num-shards");
}
