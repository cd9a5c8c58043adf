//! After every random edit to a C++ suite, a cached run and an uncached one must agree.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cache_support;
mod common;

use std::collections::BTreeMap;
use std::fs;

use cache_support::Project;
use common::Ran;

const TESTS: [(&str, &str); 4] = [
    (
        "a.test",
        "RUN: c++ @%r/flags -I%r/early -I%r/current -c %r/part.cpp -o %t.o\n\
         RUN: c++ -nodefaultlibs %r/main.cpp %t.o -lc -o %t\nRUN: %t | FileCheck %r/checks\n",
    ),
    ("b.test", "RUN: c++ -E -P -I%r/early -I%r/current %r/part.cpp > %t\nRUN: not grep 3 %t\n"),
    ("c.test", "RUN: cat %r/current/*.h > %t.cpp\nRUN: c++ -Werror -dM -E %t.cpp | grep VALUE\n"),
    (
        "d.test",
        "RUN: rm -rf %t && mkdir %t && cd %t\nRUN: cp %r/part.cpp copy.cpp\n\
         RUN: c++ -S -I%r/one copy.cpp\nRUN: ls %r/early > list\n",
    ),
];

/// `FASTLIT_CACHE_SEEDS=N` tries more seeds.
#[test]
fn cached_and_uncached_runs_agree() {
    let seeds = std::env::var("FASTLIT_CACHE_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let project = project();
        let (mut replays, mut verdicts) = (0, Vec::new());
        for step in 0..25 {
            let edit = edit(&project, &mut random);
            // Both start from the same outputs, and the cached run's are what the next edit meets.
            project.shell("mkdir -p suite/Output; cp -a suite/Output saved");
            let uncached = Ran::of(&mut project.fastlit(&[]));
            let expected = observe(&project, &uncached);
            project.shell("rm -r suite/Output; mv saved suite/Output");
            let cached = project.cached();
            assert_eq!(
                observe(&project, &cached),
                expected,
                "seed {seed}, {step}: {edit}\n{cached}"
            );
            replays += cached.replays();
            verdicts.extend(cached.verdicts().into_values().map(str::to_owned));
        }
        let failures = verdicts.iter().filter(|verdict| *verdict == "FAIL").count();
        assert!(replays > 25 && (1..verdicts.len()).contains(&failures), "{replays} {verdicts:?}");
    }
}

fn project() -> Project {
    let project = Project::new("")
        .file("main.cpp", "extern \"C\" int printf(const char *, ...);\nint part();\nint main() { printf(\"%d\\n\", part()); }\n")
        .file("part.cpp", part(0))
        .file("one/value.h", header(1))
        .file("two/value.h", header(2))
        .file("early/other.h", "")
        .file("flags", "-O0")
        .file("checks", "CHECK: {{[12]}}");
    project.shell("ln -s one current");
    TESTS
        .iter()
        .fold(project, |project, (name, script)| project.file(&format!("suite/{name}"), script))
}

fn part(addend: u8) -> String {
    format!("#include <value.h>\nint part() {{ return VALUE + {addend}; }}\n")
}

fn header(value: u8) -> String {
    format!("#define VALUE {value}\n")
}

/// Makes one edit, and describes it.
fn edit(project: &Project, random: &mut fastrand::Rng) -> String {
    let folder = random.choice(["one", "two"]).unwrap();
    let value = random.u8(1..4);
    let disguised = [
        (format!("{folder}/value.h"), header(value)),
        ("part.cpp".into(), part(value % 2)),
        ("flags".into(), format!("-O{value}")),
        ("checks".into(), format!("CHECK: {{{{[{value}2]}}}}")),
    ];
    let lines = [
        format!("echo '#define VALUE {value}' > early/value.h"),
        "rm -f early/value.h".into(),
        format!("ln -sfn {folder} current"),
        format!("echo '#define VALUE {value}' > {folder}/extra.h"),
        "rm -f one/extra.h two/extra.h".into(),
        "mv one other; mv two one; mv other two".into(),
        format!("touch {folder}/value.h"),
        "rm -rf suite/Output".into(),
        "mkdir -p suite/Output; echo junk > suite/Output/a.test.tmp.o".into(),
        "rm -f suite/Output/a.test.tmp suite/Output/b.test.tmp".into(),
        "true".into(),
    ];
    if random.usize(..3) == 0 {
        let (path, contents) = random.choice(disguised).unwrap();
        project.disguise(&path, &contents);
        return format!("{path} = {contents}");
    }
    let line = random.choice(lines).unwrap();
    project.shell(&line);
    line
}

/// Each test's verdict and transcript, and a digest of each output file.
fn observe(project: &Project, ran: &Ran) -> BTreeMap<String, String> {
    let mut seen = BTreeMap::new();
    let mut test = None;
    for line in ran.stdout.lines().filter(|line| !line.starts_with("# note: replayed")) {
        if line.starts_with("PASS: ") || line.starts_with("FAIL: ") {
            test = line.split(" (").next();
        } else if line == "********************" {
            test = None;
        } else if let Some(test) = test {
            *seen.entry(test.to_owned()).or_insert_with(String::new) += &format!("{line}\n");
        }
    }
    assert_eq!(seen.len(), TESTS.len(), "{ran}");
    for entry in walkdir::WalkDir::new(project.path("suite/Output")) {
        let path = entry.unwrap().into_path();
        let contents = fs::read(&path).map(|bytes| blake3::hash(&bytes).to_string());
        seen.insert(path.display().to_string(), contents.unwrap_or_default());
    }
    seen
}
