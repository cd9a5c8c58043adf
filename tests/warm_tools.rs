//! `--warm-tools`: a warm command cannot be told from a cold one, and each doubt starts it cold.

mod common;

use common::Scratch;

#[cfg(not(warm_tools))]
#[test]
fn other_systems_say_so_and_run_normally() {
    let suite = Scratch::yaml("").file("a.test", "RUN: echo a | count 1");
    let ran = suite.run(&["--warm-tools", "."]);
    ran.assert_code(0).assert_says("need Linux with glibc").assert_never_says("Warm Starts");
    suite.run(&["."]).assert_never_says("glibc");
}

#[cfg(warm_tools)]
mod supported {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::path::Path;
    use std::process::{Command, Stdio};
    use std::time::Duration;

    use super::Scratch;
    use super::common::{FASTLIT, Ran};

    const TESTS: [&str; 4] = ["a", "b", "c", "d"];
    const IN_ORDER: [&str; 5] = ["-j1", "--order=lexical", "--debug", "-v", "."];
    const PROBE: &str = include_str!("warm_probe.c");

    fn compile(suite: &Scratch, source: &str, output: &str, flags: &[&str]) {
        suite.write("source.c", source);
        fs::create_dir_all(suite.path(output).parent().unwrap()).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-w", "source.c", "-o", output]).args(flags).current_dir(suite.root());
        Ran::of(&mut cc).assert_code(0);
    }

    fn library(suite: &Scratch, source: &str, output: &str) {
        compile(suite, source, output, &["-shared", "-fPIC"]);
    }

    /// Four tests with these lines. Two of them start a tool cold, and two could start it warm.
    fn tests(suite: Scratch, lines: &[&str]) -> Scratch {
        let script: String = lines.iter().map(|line| format!("RUN: {line}\n")).collect();
        TESTS.iter().fold(suite, |suite, name| suite.file(&format!("{name}.test"), &script))
    }

    /// The same, with the probe as `%S/tool`.
    fn probed(flags: &[&str], lines: &[&str]) -> Scratch {
        let suite = tests(Scratch::yaml(""), lines);
        compile(&suite, PROBE, "tool", flags);
        suite
    }

    fn command(suite: &Scratch, args: &[&str]) -> Command {
        // Files are stamped by a coarse clock, and one as young as the run counts as a test's work.
        std::thread::sleep(Duration::from_millis(25));
        let mut command = suite.command(&[&IN_ORDER, args].concat());
        command.env("LIT_PRESERVES_TMP", "1").env_remove("LD_LIBRARY_PATH");
        command
    }

    fn warm(suite: &Scratch) -> Ran {
        Ran::of(&mut command(suite, &["--warm-tools"]))
    }

    /// The same run, from a shell that first does `setup`.
    fn after(setup: &str, suite: &Scratch, option: &str) -> Ran {
        let direct = command(suite, &[option]);
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{setup}; exec \"$@\""), "sh", FASTLIT]).args(direct.get_args());
        shell.env_clear().env("PATH", "/usr/bin:/bin").env("LIT_PRESERVES_TMP", "1");
        Ran::of(shell.current_dir(suite.root()))
    }

    #[track_caller]
    fn assert_warm(ran: &Ran, warm: usize, total: usize) {
        ran.assert_code(0).assert_says(&format!("\nWarm Starts: {warm} of {total} commands\n"));
    }

    #[track_caller]
    fn assert_cold(suite: &Scratch, reason: &str) {
        let ran = warm(suite);
        ran.assert_code(0).assert_says("Warm Starts: 0 of");
        ran.assert_says(&format!("debug: not warm, as {reason}"));
    }

    /// The processes that run `program`.
    fn running(program: &Path) -> Vec<String> {
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let runs =
            |it: &fs::DirEntry| fs::read_link(it.path().join("exe")).is_ok_and(|it| it == program);
        processes.filter(runs).map(|entry| entry.file_name().display().to_string()).collect()
    }

    fn wait_until(is_done: impl Fn() -> bool) {
        let waited = (0..6000).find(|_| {
            std::thread::sleep(Duration::from_millis(10));
            is_done()
        });
        assert!(waited.is_some());
    }

    #[test]
    fn a_command_sees_the_same_process_warm_and_cold() {
        let early = "-DEARLY=noted += 1 + !!getenv(\"LD_PRELOAD\"); kept = getenv(\"PLUGIN\"); \
                     first_argv = argv; first_envp = envp; errno = 77; atexit(farewell); signal(SIGUSR1, ignore); \
                     pthread_atfork(on_fork, on_fork, on_fork)";
        let lines = [
            "mkdir -p %t.dir && cd %t.dir && export PLUGIN=%S/plugin.so",
            "%S/tool describe '' 'two words' é %s < %s > %t.out 2>&1",
            "%S/ld.alias describe >> %t.out",
        ];
        for flags in [&[early][..], &[early, "-no-pie", "-fno-pie"]] {
            let suite = probed(flags, &lines);
            symlink("tool", suite.path("ld.alias")).unwrap();
            let plugin = "__attribute__((constructor)) void loaded(int count, char **values) {\
                          __builtin_printf(\"plugin %d %s\\n\", count, values[count - 1]); }";
            library(&suite, plugin, "plugin.so");
            let seen = || TESTS.map(|name| suite.read(&format!("Output/{name}.test.tmp.out")));
            let setup = "umask 027; trap '' USR2 HUP; exec 7</dev/null";
            after(setup, &suite, "--no-warm-tools").assert_code(0);
            let cold = seen();
            for part in
                ["argument two words", "plugin 6 ", "farewell 1\n", "signalled: 1", "errno 77"]
            {
                assert!(cold[3].contains(part), "no {part} in {}", cold[3]);
            }
            assert_warm(&after(setup, &suite, "--warm-tools"), 4, 8);
            assert_eq!(seen(), cold);
        }
    }

    #[test]
    fn statuses_signals_and_pipes_give_the_same_transcripts() {
        let lines = [
            "%S/tool exit 3 || %S/tool raise 6 || %S/tool raise 9 || %S/tool raise 13 || echo on",
            "%S/tool run 'seq 50000' | %S/tool run 'tail -1; echo error >&2' | count 1",
            "%S/tool raise 15",
        ];
        let suite = probed(&[], &lines);
        let transcripts = |ran: &Ran| ran.stdout.split_once("Testing Time").unwrap().0.to_owned();
        let (cold, warm) = (
            after("ulimit -c 0", &suite, "--no-warm-tools"),
            after("ulimit -c 0", &suite, "--warm-tools"),
        );
        warm.assert_says("Warm Starts: 14 of 28").assert_says("exit status: -6");
        assert_eq!(transcripts(&warm), transcripts(&cold));
    }

    #[test]
    fn two_uses_in_one_test_have_different_addresses() {
        let lines = ["%S/tool address > %t.1", "%S/tool address > %t.2"];
        let suite = probed(&[], &lines);
        assert_warm(&warm(&suite), 4, 8);
        let address =
            |name: &str| suite.read(&format!("Output/{}.test.tmp.{}", &name[..1], &name[1..]));
        assert_eq!(address("c1"), address("d1"), "both are forks of one copy");
        // Unless the machine gives every process the same ones.
        assert_eq!(address("d1") == address("d2"), address("a1") == address("a2"));
    }

    #[test]
    fn a_repeated_test_never_gets_the_same_copy_and_their_number_is_bounded() {
        let suite = probed(&[], &["%S/tool"]);
        let ran = Ran::of(&mut command(&suite, &["--warm-tools", "--repeat=20"]));
        assert_warm(&ran, 32, 80);
        ran.assert_says("the test had used every parked copy of it: tool (8)");
    }

    #[test]
    fn copies_leave_descriptors_for_the_tests_and_make_way_when_unused() {
        let suite = probed(&[], &["%S/tool"; 10]);
        let ran = after("ulimit -n 64", &suite, "--warm-tools");
        assert_warm(&ran, 16, 40);
        ran.assert_says("the parked copies were at their limit: tool (4)");

        symlink("tool", suite.path("other")).unwrap();
        (0..300).for_each(|index| suite.write(&format!("later{index}.test"), "RUN: %S/other"));
        let ran = after("ulimit -n 64", &suite, "--warm-tools");
        assert_warm(&ran, 16 + 300 - 246, 340);
    }

    #[test]
    fn the_memory_of_the_copies_is_bounded() {
        let early = "-DEARLY=memset(kept = malloc(200 << 20), 1, 200 << 20)";
        let suite = probed(&[early], &["%S/tool"]).file("d.test", "RUN: %S/tool\n".repeat(6));
        let ran = warm(&suite);
        assert_warm(&ran, 6, 9);
        ran.assert_says("the parked copies were at their limit: tool (1)");
    }

    #[test]
    fn a_timeout_kills_a_warm_command_with_its_children_and_spares_the_copy() {
        let suite = probed(&[], &["%S/tool"]).file("e.test", "RUN: %S/tool");
        suite.write("d.test", "RUN: %S/tool run 'setsid %S/child run \"sleep 600\" & sleep 600'");
        fs::copy(suite.path("tool"), suite.path("child")).unwrap();
        let ran = Ran::of(&mut command(&suite, &["--warm-tools", "--timeout=5"]));
        ran.assert_says("TIMEOUT: s :: d.test").assert_says("PASS: s :: e.test");
        ran.assert_says("Warm Starts: 3 of 5").assert_never_says("had ended");
        assert_eq!(running(&suite.path("child")), [""; 0]);
    }

    #[test]
    fn what_a_warm_command_leaks_is_killed_and_named() {
        let suite = probed(&[], &["%S/tool run 'sleep 600 >/dev/null 2>&1 &'"]);
        let ran = Ran::of(&mut command(&suite, &["--warm-tools", "-a"]));
        assert_warm(&ran, 2, 4);
        assert_eq!(ran.stdout.matches("killed what the test left running").count(), 4, "{ran}");
    }

    #[test]
    fn no_copy_outlives_the_run_however_it_ends() {
        use rustix::process::{Pid, Signal, kill_process};
        let suite = probed(&[], &["%S/tool"]);
        let copies = || running(&suite.path("tool"));
        assert_warm(&warm(&suite), 2, 4);
        assert_eq!(copies(), [""; 0]);

        let wait = "touch %S/started; while [ -e %S/started ]; do sleep 0.01; done";
        suite.write("d.test", format!("RUN: %S/tool run '{wait}'"));
        for signal in [Signal::INT, Signal::KILL] {
            let mut run = command(&suite, &["--warm-tools"]);
            let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            wait_until(|| suite.path("started").exists());
            assert_eq!(copies().len(), 2, "the copy and its fork");
            kill_process(Pid::from_child(&run), signal).unwrap();
            let status = run.wait().unwrap();
            if signal == Signal::INT {
                assert_eq!((status.code(), copies()), (Some(130), Vec::new()));
            }
            fs::remove_file(suite.path("started")).unwrap();
            wait_until(|| copies().is_empty());
        }
    }

    #[test]
    fn a_copy_that_dies_costs_no_verdict() {
        let suite = probed(&[], &["%S/tool"]).file("e.test", "RUN: %S/tool");
        let script = "for process in /proc/[0-9]*; do\n\
                      [ $process/exe -ef $1 ] && kill -KILL ${process#/proc/}\ndone; true";
        suite.write("kill.sh", script);
        suite.write("cc.test", "RUN: sh %S/kill.sh %S/tool");
        let ran = warm(&suite);
        assert_warm(&ran, 2, 6);
        ran.assert_says("its parked copy had ended: tool (1)");
    }

    #[test]
    fn a_missing_folder_fails_as_it_does_cold() {
        let suite = probed(&[], &["mkdir -p %t.dir && cd %t.dir && rm -r %t.dir", "%S/tool"]);
        let ran = warm(&suite);
        ran.assert_says("the fork could not enter its folder or group: tool (2)");
        assert_eq!(ran.stdout.matches("# | Could not create process").count(), 4, "{ran}");
    }

    #[test]
    fn many_workers_share_the_copies() {
        let suite = probed(&[], &[]);
        for name in (0..200).map(|index| index.to_string()).chain(TESTS.map(String::from)) {
            let script = format!("RUN: %S/tool run 'echo {name}.' | %S/tool run 'grep -x {name}.'");
            suite.write(&format!("{name}.test"), script);
        }
        let ran = Ran::of(command(&suite, &["--warm-tools"]).arg("-j32"));
        ran.assert_code(0).assert_says(" of 408 commands").assert_never_says("Warm Starts: 0");
    }

    #[test]
    fn the_command_line_or_a_config_turns_it_on_and_either_can_forbid_it() {
        let custom = "class Own(lit.formats.ShTest):\n    def execute(self, *args):\n        \
                      return super().execute(*args)\nconfig.test_format = Own()\n";
        let with = |yaml: &str, python: &str| {
            [
                Scratch::yaml(yaml),
                Scratch::python(python),
                Scratch::python(&format!("{custom}{python}")),
            ]
            .map(|suite| tests(suite, &["true"]))
        };
        for suite in with("warm_tools: true\n", "config.warm_tools = True\n") {
            assert_warm(&Ran::of(&mut command(&suite, &[])), 2, 4);
            Ran::of(&mut command(&suite, &["--no-warm-tools"])).assert_never_says("Warm Starts");
        }
        for suite in with("warm_tools: false\n", "config.warm_tools = False\n") {
            warm(&suite).assert_code(0).assert_never_says("Warm Starts");
        }
        for suite in with("", "") {
            assert_warm(&warm(&suite), 2, 4);
            Ran::of(&mut command(&suite, &[])).assert_never_says("Warm Starts");
        }
    }

    #[test]
    fn a_tool_that_few_tests_use_is_cold() {
        let suite = Scratch::yaml("").file("a.test", "RUN: true\n".repeat(5));
        assert_cold(&suite, "too few tests had used it yet: true (5)");
    }

    #[test]
    fn an_external_shell_is_cold() {
        let suite = tests(Scratch::yaml("external_shell: true\n"), &["true"]);
        assert_cold(&suite, "it runs a whole test, as the external shell: bash (4)");
    }

    #[test]
    fn a_constructor_that_could_tell_commands_apart_makes_its_tool_cold() {
        for (early, deed) in [
            ("pthread_t thread; pthread_create(&thread, 0, idle, 0)", "starts a thread"),
            ("if (!fork()) _exit(0)", "starts a thread or a process"),
            ("open(\"/dev/null\", O_RDONLY)", "opens a file"),
            ("fclose(fopen(\"/proc/self/cmdline\", \"r\"))", "opens a file"),
            ("write(2, \"!\", 1)", "writes output"),
            ("noted = isatty(1)", "examines a file or a stream"),
            ("kept = argv; noted = argc", "captures its arguments"),
            ("kept = argv[1]", "captures its arguments"),
            ("*(char ***)(kept = malloc(8)) = envp + 1", "captures its arguments or environment"),
            ("kept = getenv(\"LIT_CURRENT_TESTCASE\")", "captures its arguments or environment"),
            ("noted = argc > 1 && *argv[1] == 45", "reads its arguments"),
            (
                "noted = strlen(getenv(\"LIT_CURRENT_TESTCASE\"))",
                "reads its arguments or the test's name",
            ),
            ("setenv(\"NEW\", \"1\", 1)", "changes its environment"),
            ("setenv(\"PATH\", \"/\", 1)", "changes its environment"),
            ("noted = getpid()", "asks for its pid"),
            ("kept = getcwd(0, 0)", "asks for its folder"),
            ("noted = time(0)", "reads the clock"),
            ("struct timespec now; clock_gettime(CLOCK_MONOTONIC, &now)", "reads the clock"),
            ("syscall(SYS_getrandom, &noted, 4, 0)", "draws random numbers"),
            ("kept = mmap(0, 1, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0)", "makes system call"),
            ("kept = malloc(300 << 20)", "takes much memory"),
        ] {
            assert_cold(
                &probed(&[&format!("-DEARLY={early}")], &["%S/tool"]),
                &format!("it {deed}"),
            );
        }
        assert_cold(&probed(&["-DEARLY=exit(0)"], &["%S/tool"]), "it ends before main");
    }

    #[test]
    fn a_trial_leaves_no_trace() {
        let early = "-DEARLY=write(open(getenv(\"LOG\"), O_WRONLY | O_APPEND), \"!\", 1)";
        let suite = probed(&[early], &["env LOG=%S/log %S/tool"]).file("log", "");
        assert_cold(&suite, "it opens a file before main");
        assert_eq!(suite.read("log"), "!!!!");
    }

    #[test]
    fn a_trial_that_takes_long_costs_little_of_the_time_limit() {
        // Only the trial has this many arguments.
        let suite = probed(&["-DEARLY=while (argc > 1) noted++"], &["%S/tool"]);
        let ran = Ran::of(&mut command(&suite, &["--warm-tools", "--timeout=5"]));
        assert_warm(&ran, 0, 4);
        ran.assert_says("there was no time to wait for it: tool (2)");

        let ran = Ran::of(command(&suite, &["--warm-tools", "--timeout=30"]).arg("-j4"));
        ran.assert_code(0).assert_says("its trial was still under way: tool (1)");
    }

    #[test]
    fn the_constructors_of_libraries_are_watched_too() {
        let source = "void *kept; __attribute__((constructor)) void keep(int count, void **values) {\
                      kept = values[1]; }";
        for (flags, reason) in [
            (&[][..], "it captures its arguments"),
            (&["-Wl,-z,initfirst"], "it has a library that insists on starting first"),
        ] {
            let suite = tests(Scratch::yaml(""), &["%S/tool"]);
            compile(&suite, source, "libkeep.so", &[&["-shared", "-fPIC"], flags].concat());
            compile(&suite, PROBE, "tool", &["-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", "-lkeep"]);
            assert_cold(&suite, reason);
        }
    }

    #[test]
    fn kinds_of_program_that_cannot_be_parked_are_cold() {
        let lines = ["%S/tool"];
        assert_cold(&tests(Scratch::yaml("").script("tool", "true"), &lines), "it is a script");
        assert_cold(&probed(&["-static"], &lines), "it is linked statically");
        assert_cold(&probed(&["--coverage"], &lines), "it is instrumented");
        for sanitizer in ["-fsanitize=address", "-fsanitize=undefined"] {
            let suite = probed(&[sanitizer], &["%S/tool || true"]);
            assert_cold(&suite, "it is instrumented");
        }
        let go = "-DEARLY=static char mark __attribute__((used, section(\".go.buildinfo\")))";
        assert_cold(&probed(&[go], &lines), "it has the Go runtime");

        let suite = probed(&[], &lines);
        fs::set_permissions(suite.path("tool"), fs::Permissions::from_mode(0o4755)).unwrap();
        assert_cold(&suite, "it is setuid");
        // Only root can give a file capabilities. This is an empty set, in the kernel's format 2.
        if rustix::process::geteuid().is_root() {
            let (suite, mut set) = (probed(&[], &lines), [0; 20]);
            set[..4].copy_from_slice(&0x0200_0000_u32.to_le_bytes());
            let flags = rustix::fs::XattrFlags::CREATE;
            rustix::fs::setxattr(suite.path("tool"), "security.capability", &set, flags).unwrap();
            assert_cold(&suite, "it is setuid or setgid, or has capabilities");
        }

        let suite = tests(Scratch::yaml(""), &["%S/own-start"]);
        compile(
            &suite,
            "void _start() { _exit(0); }",
            "own-start",
            &["-nostartfiles", "-include", "unistd.h"],
        );
        assert_cold(&suite, "it is a script, or not a glibc program");
    }

    #[test]
    fn a_rust_program_is_cold() {
        let suite = tests(Scratch::yaml(""), &["%S/tool word"]);
        suite.write(
            "tool.rs",
            "fn main() { assert_eq!(std::env::args().nth(1).unwrap(), \"word\") }",
        );
        Ran::of(Command::new("rustc").arg("tool.rs").current_dir(suite.root())).assert_code(0);
        assert_cold(&suite, "it captures its arguments");
    }

    #[test]
    fn restricted_and_oversized_commands_are_cold() {
        for restriction in ["ulimit -n 100", "umask 077"] {
            assert_cold(
                &probed(&[], &[restriction, "%S/tool"]),
                "it is built in, or runs under ulimit",
            );
        }
        let long = format!("%S/tool {0} {0}", "x".repeat(70_000));
        for line in [long, format!("%S/tool{}", " x".repeat(1500))] {
            assert_cold(&probed(&[], &[&line]), "its arguments and environment are too long");
        }
    }

    #[test]
    fn another_environment_gets_no_copy_made_for_this_one() {
        let early = "-DEARLY=noted = !!getenv(\"MODE\"); atexit(farewell)";
        let suite = probed(&[early], &["%S/tool"]);
        suite.write("e.test", "RUN: env MODE=1 %S/tool | FileCheck %s\nCHECK: farewell 1");
        suite.write("f.test", "RUN: env -u LIT_CURRENT_TESTCASE %S/tool");
        let ran = warm(&suite);
        assert_warm(&ran, 2, 6);
        ran.assert_says("its environment or its kind of standard error differs from the parked copy's: tool (2)");
    }

    #[test]
    fn a_constructor_may_note_what_standard_error_is_as_llvms_do() {
        let early = "-DEARLY=struct stat found; fstat(2, &found); atexit(farewell); \
                     noted = (found.st_mode >> 12) * 100 + lseek(2, 0, SEEK_CUR)";
        let lines = [
            "%S/tool | grep -x 'farewell 99'",
            "%S/tool 2> %t | grep -x 'farewell 800'",
            "%S/tool 2> /dev/null | grep -x 'farewell 200'",
            "echo four > %t && %S/tool 2>> %t | grep -x 'farewell 805'",
        ];
        let ran = warm(&probed(&[early], &lines));
        ran.assert_code(0).assert_says("not a pipe, an empty file or /dev/null: tool (4)");
        ran.assert_says("had used it yet: grep (8), tool (6)\n").assert_never_says("main: tool");
    }

    #[test]
    fn the_loaders_settings_make_a_tool_cold() {
        assert_cold(
            &probed(&[], &["env LD_PRELOAD=libm.so.6 %S/tool"]),
            "LD_PRELOAD changes how it is loaded",
        );
        assert_cold(&probed(&["-Wl,-rpath,$LIB"], &["%S/tool"]), "a $ in its RUNPATH changes");
        assert_cold(&probed(&["-Wl,--audit=none.so"], &["%S/tool"]), "an audit library changes");
        let suite = probed(&[], &["env LD_LIBRARY_PATH=.%S %S/tool"]);
        library(&suite, "", "libnear.so");
        let rpath = "-Wl,--no-as-needed,-rpath,$ORIGIN";
        compile(&suite, PROBE, "tool", &[rpath, "-L.", "-lnear"]);
        assert_cold(&suite, "a relative library path changes");
    }

    #[test]
    fn what_a_test_built_is_cold() {
        let suite = probed(&[], &["%S/built"]).file("0.test", "RUN: cp %S/tool %S/built");
        assert_cold(
            &suite,
            "it or one of its libraries was built or changed during the run: built (4)",
        );
    }

    #[test]
    fn a_tool_or_library_that_changes_on_disk_is_cold_from_then_on() {
        for change in [
            "cp %S/new/tool %S/next && mv %S/next %S/tool",
            "cp %S/new/libvalue.so %S/next && mv %S/next %S/old/libvalue.so",
            "ln -sf %S/new/libvalue.so %S/old/libvalue.so",
            "mkdir %S/first && cp %S/new/libvalue.so %S/first",
            "cp %S/new/libvalue.so %S/listed",
            "mkdir -p %S/here && cp %S/new/libvalue.so %S/here",
        ] {
            let run = "env LD_LIBRARY_PATH=%S/listed:here %S/tool";
            let suite = tests(Scratch::yaml(""), &["cd %S && touch listed/%basename_t", run]);
            suite.write("listed/unrelated", "");
            suite.write("e.test", format!("RUN: cd %S && {change}\nRUN: not {run}"));
            library(&suite, "int value() { return 0; }", "old/libvalue.so");
            library(&suite, "int value() { return 1; }", "new/libvalue.so");
            let flags = ["-Wl,-rpath,$ORIGIN/first:$ORIGIN/old", "-Lold", "-lvalue"];
            compile(&suite, "int value(); int main() { return value(); }", "tool", &flags);
            compile(&suite, "int main() { return 1; }", "new/tool", &[]);
            let ran = warm(&suite);
            ran.assert_code(0).assert_says("built or changed during the run: tool (1)");
        }
    }

    #[test]
    fn a_kernel_that_refuses_makes_every_tool_cold() {
        let refuse = r#"#include <linux/filter.h>
            #include <linux/seccomp.h>
            #include <sys/prctl.h>
            #include <sys/syscall.h>
            #include <unistd.h>
            int main(int count, char **values) {
                struct sock_filter code[] = {
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16),
                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OPTION, 0, 1),
                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 22),
                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
                struct sock_fprog program = {6, code};
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
                return execv(values[1], values + 1);
            }"#;
        for option in ["-DOPTION=PR_SET_SECCOMP", "-DOPTION=PR_SET_MM"] {
            let suite = probed(&[], &["%S/tool"]);
            compile(&suite, refuse, "refuse", &[option]);
            let ran = after("set -- ./refuse \"$@\"", &suite, "--warm-tools");
            assert_warm(&ran, 0, 4);
            ran.assert_says(
                "the kernel refuses seccomp, PR_SET_MM_MAP or the preloaded library: tool (2)",
            );
        }
    }

    #[test]
    fn an_old_glibc_makes_a_tool_cold() {
        let suite = tests(Scratch::yaml(""), &["%S/tool"]);
        let source = "const char *gnu_get_libc_version() { return \"2.9\"; } int main() {}";
        compile(&suite, source, "tool", &["-rdynamic"]);
        assert_cold(&suite, "it needs glibc 2.34 or later");
    }
}
