//! Compares exit codes and messages with LLVM's FileCheck. docs/filecheck.md says how to run it.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use bstr::ByteSlice;
use wait_timeout::ChildExt;

use super::generator::generate;
use super::{CHECK_FILE, Case};
use crate::search::Tuning;

const MAX_REPORTS: usize = 10;

#[test]
#[ignore = "needs LLVM's FileCheck 22, named by LLVM_FILECHECK"]
fn agrees_with_llvm() {
    let program = env::var_os("LLVM_FILECHECK").expect("LLVM_FILECHECK names the program");
    let number =
        |name, default| env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let first = number("FIRST_SEED", 0);
    let folder = tempfile::tempdir().unwrap();
    let (mut by_exit_code, mut unanswered, mut disagreements) = ([0; 3], Vec::new(), Vec::new());

    for seed in first..first + number("CASES", 3000) {
        let case = generate(seed);
        let ours = case.run(&program, Tuning::default());
        match run_llvm(&program, &case, folder.path()) {
            None => unanswered.push(seed),
            Some((code, stderr)) if code == ours.exit_code && stderr == ours.stderr => {
                by_exit_code[code as usize] += 1;
            }
            Some((code, stderr)) => {
                println!("seed {seed}: {case:#?}");
                println!("LLVM's exits with {code}:\n{}", stderr.as_bstr());
                println!("ours exits with {}:\n{}", ours.exit_code, ours.stderr.as_bstr());
                disagreements.push(seed);
                if disagreements.len() == MAX_REPORTS {
                    break;
                }
            }
        }
    }
    println!("agreed on exit codes 0, 1 and 2: {by_exit_code:?}");
    println!("LLVM's crashed or hung on seeds {unanswered:?}");
    assert_eq!(disagreements, [0; 0]);
    assert!(by_exit_code.iter().all(|&count| count > unanswered.len()));
}

fn run_llvm(program: &OsStr, case: &Case, folder: &Path) -> Option<(i32, Vec<u8>)> {
    let [input, errors] = ["input", "errors"].map(|name| folder.join(name));
    fs::write(folder.join(CHECK_FILE), &case.check).unwrap();
    fs::write(&input, &case.input).unwrap();
    let mut child = Command::new(program)
        .args(case.args())
        .env("FILECHECK_OPTS", case.filecheck_opts.as_deref().unwrap_or_default())
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .current_dir(folder)
        .stdin(File::open(input).unwrap())
        .stderr(File::create(&errors).unwrap())
        .spawn()
        .unwrap();
    if child.wait_timeout(Duration::from_secs(5)).unwrap().is_none() {
        child.kill().unwrap();
    }
    let code = child.wait().unwrap().code().filter(|code| (0..3).contains(code))?;
    Some((code, fs::read(errors).unwrap()))
}
