//! `--cache`: the store under damage, pressure, company and kills.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cache_support;
mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use cache_support::Project;
use common::Ran;

fn stored_files(project: &Project, shelf: &str) -> Vec<PathBuf> {
    let folder = project.path(&format!("cache/fastlit/commands/v1/{shelf}"));
    let entries = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    entries.filter(|path| path.is_file()).collect()
}

/// Tests that each write and check a different file of about `lines` times seven bytes.
fn many_tests(count: usize, lines: usize) -> Project {
    (0..count).fold(Project::new("RUN: :"), |project, index| {
        let (first, last) = (100_000 + index, 100_000 + index + lines - 1);
        let script = format!("RUN: seq {first} {last} > %t\nRUN: grep -c . %t | grep -x {lines}\n");
        project.file(&format!("suite/{index}.test"), script)
    })
}

#[test]
fn a_damaged_file_is_a_miss_and_is_mended() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes.push(0),
    ];
    let project = Project::new("RUN: seq 100 > %t\n").primed(1);
    for shelf in ["entries", "outputs"] {
        for damage in damages {
            let [path] = &stored_files(&project, shelf)[..] else { panic!("one in {shelf}") };
            let mut bytes = fs::read(path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
            project.cached().assert_code(0).assert_replays(0);
            project.cached().assert_code(0).assert_replays(1);
            assert_eq!(project.read("suite/Output/a.test.tmp").lines().count(), 100);
        }
    }
}

#[test]
fn it_is_private_and_holds_no_variables_values() {
    let project = Project::configured("env: {TOKEN: hush-hush}\n", "RUN: seq 3 > %t\n").primed(1);
    let mode = project.path("cache/fastlit/commands").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    for path in stored_files(&project, "") {
        assert!(!String::from_utf8_lossy(&fs::read(path).unwrap()).contains("hush-hush"));
    }
}

#[test]
fn it_stays_within_its_size_and_keeps_the_latest() {
    let project = many_tests(20, 20_000);
    project.cached_with(&["--cache-size=1", "-j1", "--order=lexical"]).assert_code(0);
    let sizes = stored_files(&project, "").into_iter().map(|path| path.metadata().unwrap().len());
    assert!(sizes.sum::<u64>() <= 1 << 20);
    project.cached_with(&["--cache-size=1", "--filter= 9.test"]).assert_replays(3);
    project.cached_with(&["--cache-size=1", "--filter= 0.test"]).assert_code(0).assert_replays(0);
}

#[test]
fn an_output_too_large_for_it_is_not_kept() {
    let ran = many_tests(1, 100_000).cached_with(&["--cache-size=1"]);
    ran.assert_code(0).assert_says("its outputs are too large for the store");
}

#[test]
fn an_unusable_store_is_a_warning() {
    let project = Project::new("RUN: true\n").file("cache/fastlit/commands", "");
    project.cached().assert_code(0).assert_says("warning: running without --cache: ");
}

#[test]
fn concurrent_runs_share_it_while_it_evicts() {
    let projects: Vec<Project> = (0..3).map(|_| many_tests(10, 10_000)).collect();
    let shared = projects[0].path("cache");
    std::thread::scope(|scope| {
        for project in &projects {
            scope.spawn(|| {
                for _ in 0..3 {
                    let mut command = project.fastlit(&["--cache", "--cache-size=1"]);
                    Ran::of(command.env("XDG_CACHE_HOME", &shared)).assert_code(0);
                }
            });
        }
    });
}

#[test]
fn a_killed_run_leaves_it_usable() {
    let project = many_tests(20, 1000);
    for milliseconds in [10, 20, 40, 80] {
        let mut command = project.fastlit(&["--cache"]);
        command.env("TMPDIR", project.root()).stdout(Stdio::null());
        let mut running = command.spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        running.kill().unwrap();
        running.wait().unwrap();
    }
    project.cached().assert_code(0);
    project.cached().assert_code(0).assert_replays(60);
}
