//! `fastlit filecheck`, on cases whose exit codes and messages are those of FileCheck 22.1.8.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Output};

use bstr::ByteSlice;
use regex::bytes::Regex;
use serde::Deserialize;

/// Its texts are bytes, written as Latin-1.
#[derive(Deserialize)]
struct Case {
    name: String,
    args: Vec<String>,
    check: String,
    input: String,
    exit: i32,
    stderr: String,
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|character| u8::try_from(character).unwrap()).collect()
}

fn filecheck(folder: &Path, check: impl AsRef<[u8]>, input: impl AsRef<[u8]>) -> Command {
    fs::write(folder.join("check.txt"), check).unwrap();
    fs::write(folder.join("input.txt"), input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fastlit"));
    command.args(["filecheck", "check.txt"]).current_dir(folder).env_remove("FILECHECK_OPTS");
    command.stdin(File::open(folder.join("input.txt")).unwrap());
    command
}

fn run(check: &str, input: &str, args: &[&str]) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let output = filecheck(folder.path(), check, input).args(args).output().unwrap();
    (output.status.code().unwrap(), output.stderr.to_str_lossy().into_owned())
}

#[test]
fn cases_end_as_with_llvm() {
    let folder = tempfile::tempdir().unwrap();
    let program_name = Regex::new(r"(?i)([^\s']*fastlit\S* )?[^\s']*filecheck").unwrap();
    let mut wrong = Vec::new();
    for line in include_str!("cases/filecheck.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let mut command = filecheck(folder.path(), latin1(&case.check), latin1(&case.input));
        let Output { status, stderr, .. } = command.args(&case.args).output().unwrap();
        let stderr = program_name.replace_all(&stderr, b"FileCheck");
        // Each system has its own words for a missing file.
        let compares_text = cfg!(unix) || !case.stderr.starts_with("Could not open");
        if status.code() != Some(case.exit) || compares_text && stderr != latin1(&case.stderr) {
            println!("{}: {status}\n{}\nexpected:\n{}", case.name, stderr.as_bstr(), case.stderr);
            wrong.push(case.name);
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn options_come_from_the_environment_and_response_files() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("outer"), "\u{feff}--check-prefix X\r\n@inner\r\n").unwrap();
    let utf16 = "\u{feff}\"-DB=c d\"".encode_utf16().flat_map(u16::to_le_bytes);
    fs::write(folder.path().join("inner"), Vec::from_iter(utf16)).unwrap();
    fs::write(folder.path().join("cycle"), "@cycle").unwrap();
    let status = |options: &str, file: &str| {
        let mut command = filecheck(folder.path(), "X: [[A]] [[B]]\n", "a b c d\n");
        command.env("FILECHECK_OPTS", options).arg(file).output().unwrap().status.code()
    };
    assert_eq!(status("'-DA=a b'", "@outer"), Some(0));
    assert_eq!(status("-DA=a", "@outer"), Some(1));
    assert_eq!(status("", "@cycle"), Some(1));
}

#[test]
fn help_and_version_go_to_standard_output() {
    let folder = tempfile::tempdir().unwrap();
    for (flag, text) in
        [("--help", "--match-full-lines"), ("--version", "22.1.8"), ("--dump-input=help", "X~~")]
    {
        let output = filecheck(folder.path(), "", "").arg(flag).output().unwrap();
        assert!(output.status.success() && output.stdout.contains_str(text), "{flag}");
    }
}

#[test]
fn a_large_input_is_checked_to_its_last_line() {
    let input = "ok:\t\tstep  done\r\n".repeat(40_000) + "error:  late 7\r\n";
    for pattern in ["error: late {{[0-9]+}}", "{{(error|fatal): .* [0-9]$}}"] {
        let (code, message) = run(&format!("CHECK-NOT: {pattern}\n"), &input, &[]);
        assert_eq!(code, 1);
        assert!(
            message.contains("<stdin>:40001:1: note: found here\nerror: late 7\n"),
            "{message}"
        );
    }
}

#[test]
fn what_would_take_too_long_is_refused() {
    let nested = |inside: &str| "(".repeat(100_000) + inside + &")".repeat(100_000);
    let squares: Vec<_> = (0..40).map(|n| format!("-D#N{}=mul(N{n},N{n})", n + 1)).collect();
    let squares: Vec<_> =
        ["-D#N0=3"].into_iter().chain(squares.iter().map(String::as_str)).collect();
    for (pattern, args, message) in [
        ("{{(((a{255}){255}){255})}}".to_owned(), &[][..], "1:8: error: pattern is too large"),
        ("{{(a*)*(a*)*(a*)*-\\1\\2\\3b$}}".to_owned(), &[], "1:8: error: pattern is too slow"),
        (format!("{{{{{}}}}}", nested("a")), &[], "groups nest more than 200 deep"),
        (format!("[[#{}]]", nested("1")), &[], "parentheses nest more than 200 deep"),
        ("[[#%.4000000000d,1]]".to_owned(), &[], "precision is above 1048576"),
        ("a".to_owned(), &squares, "overflow error"),
    ] {
        let input = format!("{}-{}b\n", "a".repeat(40), "a".repeat(200));
        let (code, stderr) = run(&format!("CHECK: {pattern}\n"), &input, args);
        assert!(code == 2 && stderr.contains(message), "{code} {:.200}", stderr);
    }
}

#[test]
fn what_crashes_llvm_is_an_error() {
    let (code, stderr) = run("CHECK: a\n", "a\n", &["-D#N="]);
    assert!(code == 2 && stderr.contains("needs a name and an expression"), "{stderr}");
    let (code, stderr) = run("CHECK: [[#%.300d,]]\n", "a\n", &[]);
    assert!(code == 2 && stderr.starts_with("check.txt:1:11: error: invalid regex"), "{stderr}");
}
