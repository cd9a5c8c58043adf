//! The built-in tools, and the rule that picks between them and installed programs.

mod common;
mod scripts;

use scripts::check;

#[test]
fn diff_prints_what_difflib_would() {
    let files = r#"echo -e "a\nb\nc\nd" > l && echo -e "a\nB\nc\nd\ne" > r && "#;
    let context = "# | *** 1,4 ****\n# |   a\n# | ! b\n# |   c\n# |   d\n# | --- 1,5 ----\n";
    let unified = "# | @@ -2 +2 @@\n# | -b\n# | +B\n# | @@ -4,0 +5 @@\n# | +e\n";
    check(&[
        ("FAIL", &format!("{files} diff l r"), &[context, "# | + e\n"]),
        ("FAIL", &format!("{files} diff -U0 l r"), &[unified]),
        ("PASS", &format!("{files} diff -I '[bBe]$' l r"), &[]),
        ("FAIL", "diff -U x a b", &["Error: invalid '-U' argument: x"]),
        ("FAIL", "diff a", &["Error: missing or extra operand"]),
        ("FAIL", "diff a b", &["Error: 'diff' command failed, [Errno 2]"]),
        (
            "FAIL",
            "mkdir -p l/x r && : > r/x && : > r/y && diff -r l r",
            &["is a directory while file", "is a regular empty file", "r: y\n"],
        ),
    ]);
}

#[test]
fn count_says_what_it_found() {
    check(&[
        ("FAIL", "%do lines 3 | count 2", &["Expected 2 lines, got 3.", "exit status: 1"]),
        ("PASS", "echo -n unfinished > f && count 0 < f", &[]),
        ("FAIL", "count 1x", &["count: invalid count argument '1x'", "exit status: 2"]),
    ]);
}

#[test]
fn split_file_writes_each_part() {
    check(&[
        (
            "PASS",
            "split-file %s d && cat d/a d/b/c\nEND.\n#--- a\n1\n//--- b/c\n2",
            &["# | 1\n# | 2\n"],
        ),
        ("PASS", "split-file --leading-lines %s d && count 5 < d/a\nEND.\n;--- a\n1", &[]),
        ("PASS", "echo > d && split-file - d < %s && cat d/a\nEND.\n#--- a\r\n1\r", &["# | 1\n"]),
        (
            "FAIL",
            "split-file %s d\nEND.\n#--- a\n#--- a",
            &[":5: error: '#--- a' occurs more than once"],
        ),
        ("FAIL", "split-file %s d", &["no part separator was found"]),
    ]);
}

#[test]
fn not_crash_wants_a_crash() {
    check(&[
        ("PASS", "not --crash %do crash", &[]),
        ("FAIL", "not --crash %do exit 1", &[]),
        ("PASS", "not not --crash %do exit 1", &[]),
        ("FAIL", "not --crash %do env LLVM_DISABLE_SYMBOLIZATION", &["# | 1\n"]),
        ("FAIL", "not --crash absent", &["unable to find `absent' in PATH"]),
        ("FAIL", "not --crash cat absent", &["No such file or directory: 'absent'"]),
    ]);
}

#[test]
fn filecheck_takes_the_folder_and_environment_of_its_command() {
    check(&[
        (
            "PASS",
            "echo 'A: x' > c && echo x > i && FileCheck c --input-file i --check-prefix A",
            &[],
        ),
        ("PASS", "echo 'A: x' > c && env FILECHECK_OPTS=--check-prefix=A FileCheck c < c", &[]),
        (
            "PASS",
            "echo 'CHECK: y' > c && echo x > i && not FileCheck c < i 2>&1 | cat",
            &["c:1:8: error"],
        ),
    ]);
}

#[test]
fn the_tools_are_subcommands_too() {
    let status = |args: &[&str]| common::Scratch::new().run(args).code;
    assert_eq!(status(&["count", "0"]), 0);
    assert_eq!(status(&["count", "1"]), 1);
    assert_eq!(status(&["not", "count", "1"]), 0);
    assert_eq!(status(&["split-file"]), 1);
}

#[cfg(unix)]
mod installed {
    use super::scripts::{Results, Scripts, check};

    /// A native program that passes for LLVM's, says that it ran, and exits with `status`.
    fn install(scripts: Scripts, name: &str, version: u32, status: i32) -> Scripts {
        let source = format!(
            r#"#include <stdio.h>
            #include <string.h>
            int main(int count, char **args) {{
                if (count > 99) puts("check-prefixes <expected line count>");
                if (!strcmp(args[1], "--version")) return !puts("LLVM version {version}.1.0");
                printf("installed program read '%c'\n", getchar());
                return {status};
            }}"#
        );
        let scripts = scripts.file("bin/tool.c", &source);
        let mut compiler = std::process::Command::new("cc");
        compiler.current_dir(scripts.path("bin")).args(["tool.c", "-o", name]);
        assert!(compiler.status().unwrap().success());
        scripts
    }

    fn checks(version: u32, status: i32) -> Scripts {
        install(Scripts::new(), "FileCheck", version, status)
            .test("matching", "echo a | FileCheck %s\nCHECK: a")
            .test("failing", "echo a | FileCheck %s\nCHECK: b")
            .test("new-directive", "echo a | FileCheck %s\nCHECK: a\nCHECK-SOON: b")
            .test("new-flag", "echo a | FileCheck --new-flag %s\nCHECK: a")
            .test("FileCheck/own", "echo a | FileCheck %s\nCHECK: a")
    }

    fn decided_by_installed(results: &Results) -> Vec<&'static str> {
        let names = ["matching", "failing", "new-directive", "new-flag", "FileCheck/own"];
        let ran = |name: &&str| results.output(name).contains("installed program read 'a'");
        names.into_iter().filter(ran).collect()
    }

    #[test]
    fn its_version_says_which_checks_the_installed_filecheck_decides() {
        let decided = |version| decided_by_installed(&checks(version, 0).run(&[]));
        assert_eq!(decided(22), ["new-flag", "FileCheck/own"]);
        assert_eq!(decided(13), ["failing", "new-flag", "FileCheck/own"]);
        assert_eq!(decided(23), ["failing", "new-directive", "new-flag", "FileCheck/own"]);
        assert_eq!(decided(12).len(), 5);
        assert_eq!(checks(13, 0).run(&[]).verdict("failing"), "PASS");
    }

    #[test]
    fn options_can_ask_for_the_installed_program() {
        let scripts = checks(22, 0);
        for option in ["--external-tools", "-Dchecker=/opt/bin/FileCheck"] {
            assert_eq!(decided_by_installed(&scripts.run(&[option])).len(), 5, "{option}");
        }
        let without = Scripts::new().test("a", "count 0").run(&["--external-tools"]);
        assert!(without.output("a").contains("'count': command not found"));
    }

    #[test]
    fn verify_tools_reports_only_disagreements() {
        let results = checks(22, 1).run(&["--verify-tools"]);
        assert_eq!(results.verdict("matching"), "FAIL");
        assert!(results.output("matching").contains("the built-in FileCheck exited with 0, but"));
        assert!(!results.output("failing").contains("--verify-tools"));
        let alone = Scripts::new().test("a", "echo a | FileCheck %s\nCHECK: a");
        assert_eq!(alone.run(&["--verify-tools"]).verdict("a"), "UNRESOLVED");
    }

    #[test]
    fn only_llvms_own_program_is_stood_in_for() {
        let native = install(Scripts::new(), "count", 22, 1).test("a", "count 0").run(&[]);
        assert_eq!(native.verdict("a"), "PASS");
        let write = "echo '#!/bin/sh' > count && echo 'echo \"<expected line count>\"' >> count";
        check(&[
            ("PASS", &format!("{write} && chmod +x count && ./count 5"), &["# | <expected line"]),
            ("FAIL", "%t/count 0", &["command not found"]),
        ]);
    }

    #[test]
    fn tools_can_read_devices_and_named_pipes() {
        check(&[
            ("PASS", "echo a | cat /dev/stdin | count 1", &[]),
            ("PASS", "echo a | FileCheck %s --input-file=/dev/stdin\nCHECK: a", &[]),
            ("PASS", "mkfifo p && sh -c 'echo a > p' | cat p | count 1", &[]),
            ("PASS", "diff /dev/null /dev/null", &[]),
        ]);
    }

    #[test]
    fn not_crash_reports_the_signal_on_the_commands_own_stream() {
        check(&[("PASS", "not --crash sh -c 'kill -KILL $$' 2>&1 | grep 'error: Killed'", &[])]);
    }
}
