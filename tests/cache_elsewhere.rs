//! `--cache` on systems where commands cannot be traced.
#![cfg(not(all(target_os = "linux", target_arch = "x86_64")))]

mod common;

#[test]
fn it_says_so_and_runs_normally() {
    let ran = common::Scratch::yaml("").file("a.test", "RUN: :").run(&["--cache", "."]);
    ran.assert_code(0).assert_says("running without --cache: it needs Linux on x86-64");
}
