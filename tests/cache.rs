//! `--cache`: what is replayed, and each change that makes a command run again.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod cache_support;
mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use cache_support::Project;
use common::Ran;

/// Builds a program that prints `VALUE`, and expects 1.
fn compiling() -> Project {
    let script = "RUN: cc -I%r/early -I%r/late %r/main.c -o %t\nRUN: %t | FileCheck %s\nCHECK: 1\n";
    Project::new(script)
        .file(
            "main.c",
            "#include <value.h>\nint puts(const char *);\nint main() { puts(VALUE); }\n",
        )
        .file("late/value.h", "#define VALUE \"1\"\n")
        .file("early/other.h", "")
}

#[track_caller]
fn assert_fails_because(project: &Project, reason: &str) {
    project.cached().assert_code(1).assert_replays(0).assert_says(reason);
}

#[test]
fn a_build_is_replayed_and_its_program_still_runs() {
    let ran = compiling().primed(1).cached();
    ran.assert_says("Cache: replayed 1 of 2 commands, saving ");
    ran.assert_says("a.test.tmp', which is under the exec root");
}

#[test]
fn nothing_is_replayed_or_explained_unless_asked() {
    let project = compiling().primed(1);
    Ran::of(&mut project.fastlit(&[])).assert_code(0).assert_replays(0).assert_never_says("Cache:");
    Ran::of(&mut project.fastlit(&["--cache"])).assert_replays(1).assert_never_says("because");
}

#[test]
fn a_header_edited_with_its_size_and_time_kept_is_a_miss() {
    // Fresh files are compared by their contents, and older ones by their change times.
    for age in [0, 3100] {
        let project = compiling();
        std::thread::sleep(Duration::from_millis(age));
        let project = project.primed(1);
        project.disguise("late/value.h", "#define VALUE \"2\"\n");
        assert_fails_because(&project, "late/value.h' has changed");
    }
}

#[test]
fn a_new_header_earlier_on_the_include_path_is_a_miss() {
    let project = compiling().primed(1).file("early/value.h", "#define VALUE \"2\"\n");
    assert_fails_because(&project, "early/value.h' has appeared");
}

#[test]
fn a_new_modification_time_is_a_miss_because_tools_can_print_it() {
    let project = Project::new("RUN: cc -E %r/a.c | FileCheck %s\nCHECK: 2001\"\n");
    project.shell("echo __TIMESTAMP__ > a.c; touch -d 2001-06-01 a.c");
    let project = project.primed(2);
    project.shell("touch -d 2002-06-01 a.c");
    assert_fails_because(&project, "a.c' has a new modification time");
}

#[test]
fn a_changed_shared_library_is_a_miss() {
    let project = Project::new("RUN: tool\n")
        .file("tool.c", "int status(void);\nint main() { return status(); }\n")
        .file("status.c", "int status(void) { return STATUS; }\n");
    project.shell(
        "mkdir bin; cc -shared -DSTATUS=0 status.c -o libstatus.so
         cc -shared -DSTATUS=1 status.c -o other.so
         cc tool.c -L. -lstatus -Wl,-rpath,$PWD -o bin/tool",
    );
    let project = project.primed(1);
    project.disguise("libstatus.so", fs::read(project.path("other.so")).unwrap());
    assert_fails_because(&project, "libstatus.so' has changed");
}

#[test]
fn a_changed_compiler_is_a_miss() {
    let project = compiling().tool("cc", "exec /usr/bin/cc -O0 \"$@\"").primed(1);
    project.disguise("bin/cc", "#!/bin/sh\nexec /usr/bin/cc -O? \"$@\"\n");
    assert_fails_because(&project, "bin/cc' has changed");
}

#[test]
fn a_new_compiler_earlier_on_the_path_is_a_miss() {
    let project = compiling().tool("other", "").primed(1).tool("cc", "exit 1");
    assert_fails_because(&project, "bin/cc' has appeared");
}

#[test]
fn a_changed_interpreter_is_a_miss() {
    let project = Project::new("RUN: tool\n");
    project.shell(
        "mkdir bin; cp /bin/true interpreter; echo \"#!$PWD/interpreter\" > bin/tool
         chmod +x bin/tool",
    );
    let project = project.primed(1);
    project.shell("cp /bin/false interpreter");
    assert_fails_because(&project, "/interpreter' has ");
}

#[test]
fn a_changed_flag_is_a_miss() {
    let config = "  '%flag': ${flag}\nparams:\n  flag: {default: '-n'}\n";
    let project = Project::configured(config, "RUN: test %flag word\n").primed(1);
    let ran = project.cached_with(&["-Dflag=-z"]);
    ran.assert_code(1).assert_says("`test -z word` ran because there is no recording of it");
}

#[test]
fn a_changed_variable_is_a_miss_and_both_values_stay_recorded() {
    let project = Project::configured("pass_env: [MODE]\n", "RUN: printenv MODE\n");
    let with = |mode| Ran::of(project.fastlit(&["--explain-cache"]).env("MODE", mode));
    with("first").assert_replays(0);
    with("second").assert_replays(0).assert_says("the variable 'MODE' has changed");
    with("first").assert_replays(1).assert_says("# | first");
    with("second").assert_replays(1).assert_says("# | second");
    assert_fails_because(&project, "the variable 'MODE' has changed");
}

#[test]
fn the_shells_own_state_is_part_of_a_command() {
    let script =
        |setup| format!("RUN: {setup}\nRUN: sh -c 'pwd; umask; echo $A' | FileCheck %r/checks");
    let project = Project::new(&script("umask 022; export A=one"))
        .file("checks", "CHECK: suite\nCHECK: 0022\nCHECK: one\n")
        .primed(2);
    for setup in
        ["umask 077; export A=one", "umask 022; export A=two", "umask 022; export A=one; cd %r"]
    {
        project.write("suite/a.test", script(setup));
        project.cached().assert_code(1).assert_replays(0);
    }
}

#[test]
fn a_changed_link_is_a_miss_wherever_it_is_in_a_path() {
    for (link, other) in [("folder", "bad"), ("good/link", "../bad/link")] {
        let project = Project::new("RUN: grep yes %r/folder/link\n")
            .file("good/file", "yes")
            .file("bad/link", "no");
        project.shell("ln -s good folder; ln -s file good/link");
        let project = project.primed(1);
        project.shell(&format!("ln -sfn {other} {link}"));
        assert_fails_because(&project, &format!("/{link}' has changed"));
    }
}

#[test]
fn a_changed_folder_listing_is_a_miss() {
    for line in ["ls %r/list | count 1", "cat %r/list/* | count 1", "diff -r %r/list %r/copy"] {
        let project =
            Project::new(&format!("RUN: {line}\n")).file("list/a", "\n").file("copy/a", "\n");
        let project = project.primed(line.split('|').count()).file("list/b", "\n");
        assert_fails_because(&project, "the list of files in");
    }
}

#[test]
fn what_the_shell_and_built_in_tools_read_is_a_dependency() {
    for line in [
        "grep yes < %r/input",
        "grep %{readfile:%r/input} %r/yes",
        "FileCheck %r/checks --input-file=%r/input",
        "cat %r/input | grep yes",
        "diff %r/input %r/yes",
        "sh -c 'grep yes /dev/stdin' < %r/input",
    ] {
        let project = Project::new(&format!("RUN: {line}\n"))
            .file("input", "yes")
            .file("yes", "yes")
            .file("checks", "CHECK: yes");
        let project = project.primed(line.split('|').count());
        project.disguise("input", "nay");
        assert_fails_because(&project, "input' has changed");
    }
}

#[test]
fn a_file_changed_during_the_recording_is_not_recorded() {
    // The command waits for a signal, since any file that it watched would be blamed instead.
    let body = "grep yes $1/input && trap 'exit 0' USR1 && echo $$ > $1/new && mv $1/new $1/pid &&
                while :; do :; done";
    let project = Project::new("RUN: tool %r\n").tool("tool", body).file("input", "yes");
    let mut command = project.fastlit(&["--explain-cache"]);
    let running = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_for(&project, "pid");
    project.disguise("input", "nay");
    project.shell("kill -USR1 $(cat pid)");
    let ran = Ran::from(running.wait_with_output().unwrap());
    ran.assert_code(0).assert_says("input' changed while it ran");
    assert_fails_because(&project, "there is no recording of it");
}

fn wait_for(project: &Project, path: &str) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !project.path(path).exists() {
        assert!(Instant::now() < deadline, "{path} never appeared");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_deleted_or_altered_output_is_restored() {
    // With and without an output that an uncached run has left.
    for is_clean in [true, false] {
        let project = compiling();
        if !is_clean {
            Ran::of(&mut project.fastlit(&[])).assert_code(0);
        }
        let project = project.primed(1);
        let program = project.path("suite/Output/a.test.tmp");
        let built = fs::read(&program).unwrap();
        for damage in ["rm -r Output", "echo junk > Output/a.test.tmp", "chmod -x Output/*.tmp"] {
            project.shell(&format!("cd suite; {damage}"));
            project.cached().assert_code(0).assert_replays(1);
            assert_eq!(fs::read(&program).unwrap(), built);
        }
    }
}

#[test]
fn folders_links_modes_and_removals_are_replayed() {
    let body = "mkdir -p a/b; echo text > a/new; mv a/new a/b/file; chmod 640 a/b/file
                ln -s b/file a/link; rm old; echo more >> log; echo said; echo warned >&2";
    let script =
        "RUN: rm -rf %t && split-file %s %t && cd %t\nRUN: tool\n#--- old\n#--- log\nfirst\n";
    let project = Project::new(script).tool("tool", body).primed(2);
    project.cached().assert_says("# | said").assert_says("# | warned");
    let path = |name: &str| format!("suite/Output/a.test.tmp/{name}");
    assert_eq!(project.read(&path("a/link")), "text\n");
    assert_eq!(project.read(&path("log")), "first\nmore\n");
    let mode = project.path(&path("a/b/file")).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o640);
    assert!(!project.path(&path("old")).exists() && !project.path(&path("a/new")).exists());
}

#[test]
fn appending_to_an_old_output_is_never_replayed() {
    let project = Project::new("RUN: echo line >> %t\n");
    (0..3).for_each(|_| _ = project.cached().assert_replays(0));
    assert_eq!(project.read("suite/Output/a.test.tmp"), "line\n".repeat(3));
}

#[test]
fn a_script_that_looks_at_its_output_depends_on_it() {
    let project = Project::new("RUN: sh -c '[ ! -e %t ] && echo > %t'\n");
    project.cached().assert_code(0);
    assert_fails_because(&project, "a.test.tmp' has appeared");
}

#[test]
fn an_output_that_an_earlier_line_wrote_is_no_leftover() {
    let script = "RUN: rm -f %t\nRUN: tool %t\nRUN: cp -n %r/yes %t\nRUN: grep yes %t\n";
    let project = Project::new(script).tool("tool", "").file("yes", "yes").primed(3);
    let project = project.tool("tool", "echo no > $1");
    assert_fails_because(&project, "an earlier command has written");
}

#[test]
fn the_same_command_twice_has_two_recordings() {
    let script = "RUN: echo one > %t\nRUN: cat %t\nRUN: echo two > %t\nRUN: cat %t\n";
    Project::new(script).primed(4).cached().assert_says("# | one").assert_says("# | two");
}

#[test]
fn replayed_files_stay_in_the_order_of_their_writing() {
    let script = "RUN: cp %r/input %t.1\nRUN: echo > %t.2\nRUN: not test %t.1 -nt %t.2\n";
    let project = Project::new(script).file("input", "old").primed(3).file("input", "new");
    project.cached().assert_code(0).assert_replays(1);
    project.cached().assert_code(0).assert_replays(3);
}

#[test]
fn temporary_files_do_not_defeat_it() {
    let script = "RUN: sh -c 'file=$(mktemp); echo a > $file; cat $file; rm $file'\n\
                  RUN: sh -c 'echo b > $TMPDIR/left'\nRUN: sh -c 'grep b $TMPDIR/left'\n";
    Project::new(script).primed(3);
}

#[test]
fn a_file_that_names_the_temporary_folder_is_not_kept() {
    let script = "RUN: sh -c 'printf %%s $(mktemp)' > %t\nRUN: test -e %{readfile:%t}\n";
    let project = Project::new(script).primed(0);
    project.cached().assert_says("names the run's temporary folder");
}

#[test]
fn bash_scripts_are_replayed() {
    Project::new("RUN: bash -c 'echo $(echo a) | cat'\n").primed(1);
}

#[test]
fn it_combines_with_warm_tools() {
    let project = compiling();
    project.cached_with(&["--warm-tools"]).assert_code(0).assert_replays(0);
    project.cached_with(&["--warm-tools"]).assert_code(0).assert_replays(1);
}

#[test]
fn a_format_written_in_python_gains_too() {
    let config = "import lit.formats, lit.TestRunner\nconfig.name = 's'\n\
        config.suffixes = ['.test']\nclass Own(lit.formats.ShTest):\n  \
        def execute(self, test, lit_config):\n    \
        return lit.TestRunner.executeShTest(test, lit_config, False)\n\
        config.test_format = Own()\n";
    let script = "RUN: cp /bin/true %t\nRUN: env A=1 %t\n";
    let project = Project::new(script).file("suite/lit.cfg.py", config).primed(1);
    project.cached().assert_says("which is under the exec root");
}
