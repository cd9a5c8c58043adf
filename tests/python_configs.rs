//! Configs written in Python, and the process that evaluates them.

mod common;

use common::{Ran, Scratch};

const LLVM: &str = "import lit.llvm\nconfig.llvm_tools_dir = os.path.dirname(__file__)\n\
                    lit.llvm.initialize(lit_config, config)\nfrom lit.llvm import llvm_config\n";

fn passing(config: &str) -> Scratch {
    Scratch::python(config).file("a.test", "RUN: echo\n")
}

fn with_llvm(config: &str) -> Scratch {
    Scratch::python(&format!("{LLVM}{config}"))
}

#[test]
fn a_broken_config_is_named_with_its_line_and_cause() {
    for (config, cause) in [
        ("missing_name", "NameError: name 'missing_name'"),
        ("if True\n", "SyntaxError"),
        ("config.recursiveExpansionLimit = -1", "must be a non-negative integer"),
    ] {
        let ran = passing(config).run(&["."]);
        ran.assert_code(2).assert_says("lit.cfg.py\", line 5").assert_says(cause);
    }
    passing("config.test_retry_attempts = 1.5")
        .run(&["."])
        .assert_code(2)
        .assert_says("wrong type");
    passing("os._exit(7)").run(&["."]).assert_code(2).assert_says("7 while loading");
}

#[test]
fn a_config_can_end_itself_or_the_run() {
    passing("sys.exit()\nmissing_name").run(&["."]).assert_code(0);
    passing("sys.exit(5)").run(&["."]).assert_code(5).assert_never_says("PASS");
    passing("sys.exit('no way')").run(&["."]).assert_code(1).assert_says("no way");
    let ran = passing("lit_config.fatal('no way')").run(&["."]);
    ran.assert_code(2).assert_says("lit.cfg.py:5: fatal: no way");
}

#[test]
fn diagnostics_are_counted_and_printing_is_harmless() {
    let ran = passing("lit_config.warning('careful')\nprint('{\"done\": 1}')").run(&["."]);
    ran.assert_code(0).assert_says("lit.cfg.py:5: warning: careful").assert_says("1 warning(s)");
    assert!(ran.stdout.starts_with("{\"done\": 1}"), "{ran}");
    passing("lit_config.error('bad')").run(&["."]).assert_code(2).assert_says("1 errors, exiting");
}

#[test]
fn a_config_may_have_a_byte_order_mark_and_crlf() {
    let config = format!("\u{feff}# é\n{}", common::PYTHON_CONFIG).replace('\n', "\r\n");
    passing("").file("lit.cfg.py", config).run(&["."]).assert_code(0);
}

#[test]
fn a_missing_python_is_an_error_that_says_what_to_do() {
    let suite = passing("");
    let ran = Ran::of(suite.command(&["."]).env("PATH", "").env_remove("FASTLIT_PYTHON"));
    ran.assert_code(2).assert_says("no python3").assert_says("FASTLIT_PYTHON");
    let ran = Ran::of(suite.command(&["."]).env("FASTLIT_PYTHON", suite.path("nothing")));
    ran.assert_code(2).assert_says("cannot start Python");
}

#[test]
fn what_we_lack_of_the_api_is_named() {
    for (config, name) in [
        ("import lit.ShUtil", "lit.ShUtil"),
        ("lit.util.printHistogram([])", "lit.util.printHistogram"),
        ("from lit.formats import TaefTest", "lit.formats.TaefTest"),
        ("lit_config.echo_all_commands", "lit_config.echo_all_commands"),
    ] {
        let ran = passing(config).run(&["."]);
        ran.assert_code(2).assert_says(&format!("fastlit's lit package does not provide {name}"));
    }
}

#[test]
fn a_local_config_changes_a_copy_but_llvm_config_changes_the_root() {
    let local = "config.available_features.add('local')\nfrom lit.llvm import llvm_config\n\
                 llvm_config.config.available_features.add('late')";
    let suite = with_llvm("")
        .file("sub/lit.local.cfg", local)
        .file("sub/a.test", "REQUIRES: local && !late\nRUN: echo")
        .file("b.test", "REQUIRES: !local && late\nRUN: echo");
    suite.run(&["."]).assert_verdicts(&[("sub/a.test", "PASS"), ("b.test", "PASS")]);
}

#[test]
fn substitutions_take_compiled_keys_captures_and_computed_values() {
    let config = r#"
import re
config.substitutions += [(re.compile("%loud", re.I), r"a\1"), (r"<(\w+)>", SubstituteCaptures(r"\1.\1"))]
"#;
    let computed = "class Late:\n  def replace(self, *_): return 'pid' + str(os.getpid() != HOST)\n\
                    HOST = os.getpid()\nconfig.substitutions.append(('%late', Late()))";
    let suite = Scratch::python(config).file("a.test", "RUN: echo '%LOUD' <x>");
    suite.run(&["-a", "."]).assert_says(r"# | a\1 x.x");
    if cfg!(target_os = "linux") {
        let suite = Scratch::python(computed).file("a.test", "RUN: echo %late");
        suite.run(&["-a", "."]).assert_says("# | pidTrue");
    }
}

#[test]
fn a_bad_substitution_costs_only_its_tests() {
    let suite = passing("")
        .file("sub/lit.local.cfg", "config.substitutions.append(('%tool', None))")
        .file("sub/b.test", "RUN: echo");
    let ran = suite.run(&["-v", "."]);
    ran.assert_verdicts(&[("a.test", "PASS"), ("sub/b.test", "UNRESOLVED")]);
    ran.assert_says("the substitution for '%tool' must be a string, not None");
}

#[cfg(unix)]
#[test]
fn tool_substitutions_respect_word_boundaries_and_params() {
    let config = "from lit.llvm.subst import ToolSubst\n\
                  llvm_config.add_tool_substitutions(['opt', ToolSubst('gone', unresolved='ignore')])";
    let suite = with_llvm(config)
        .script("opt", "")
        .file("a.test", "RUN: echo opt -opt opt.exe a/opt adopt gone");
    let rest = "-opt opt.exe a/opt adopt gone";
    suite.run(&["-a", "."]).assert_says(&format!("# | {} {rest}", suite.path("opt").display()));
    suite.run(&["-a", "-Dopt=other", "."]).assert_says(&format!("# | other {rest}"));
    let fatal = "from lit.llvm.subst import ToolSubst\n\
                 llvm_config.add_tool_substitutions([ToolSubst('gone', unresolved='fatal')])";
    with_llvm(fatal).run(&["."]).assert_code(2).assert_says("Did not find gone");
}

#[cfg(unix)]
#[test]
fn llvm_suites_run_without_llvm_in_either_shell() {
    for external in ["False", "True"] {
        let config = format!(
            "llvm_config.use_default_substitutions()\n\
             config.test_format = lit.formats.ShTest({external})"
        );
        let suite = with_llvm(&config)
            .file("a.test", "RUN: echo hi | FileCheck %s\nRUN: echo | count 1\nCHECK: hi")
            .file("b.test", "RUN: echo ho | FileCheck %s\nCHECK: hi");
        suite.run(&["."]).assert_verdicts(&[("a.test", "PASS"), ("b.test", "FAIL")]);
    }
}

#[cfg(unix)]
#[test]
fn configs_for_older_releases_work() {
    let config = "config.test_format = lit.formats.ShTest(not llvm_config.use_lit_shell)\n\
                  assert lit_config.maxIndividualTestTime == 0 and not lit_config.quiet\n\
                  lit_config.maxIndividualTestTime = 1\n\
                  assert lit.util.to_string(lit.util.capture(['echo', 'x'])) == 'x\\n'";
    let suite = with_llvm(config)
        .file("a.test", "REQUIRES: shell\nRUN: test $(echo x) = x")
        .file("b.test", "RUN: sleep 600");
    suite.run(&["."]).assert_verdicts(&[("a.test", "PASS"), ("b.test", "TIMEOUT")]);
}

#[test]
fn a_config_can_run_scripts_while_it_loads() {
    let config = r#"
def probe(*lines):
    suite = lit.Test.TestSuite("probes", os.getcwd(), os.getcwd(), config)
    test = lit.Test.Test(suite, ("probe",), config)
    own = lit.LitConfig.LitConfig(progname="lit", path=[], quiet=False, params={})
    return lit.TestRunner.executeScriptInternal(test, own, "base", lines, None, debug=False)
out, err, status, timeout = probe("echo one", "count 5")
assert (out, status, timeout) == ("one\n", 1, None) and "got 0" in err, (out, err)
out, err, status, timeout, update = probe("echo")
try:
    probe("echo 'open")
except lit.TestRunner.ScriptFatal as error:
    print(error)
"#;
    passing(config).run(&["."]).assert_code(0).assert_says("shell parser error on command line");
}

#[test]
fn a_child_of_a_config_can_import_lit() {
    let config =
        "import subprocess\nsubprocess.check_call([sys.executable, '-c', 'import lit.util'])";
    passing(config).run(&["."]).assert_code(0);
}

#[test]
fn exit_handlers_run_after_the_tests() {
    let config =
        "import atexit\nopen('made', 'w').close()\natexit.register(os.rename, 'made', 'gone')";
    let suite = Scratch::python(config).file("a.test", "RUN: cat %S/made");
    suite.run(&["."]).assert_code(0);
    assert!(suite.path("gone").exists());
}

#[cfg(unix)]
#[test]
fn variables_that_are_not_utf8_reach_tests_unchanged() {
    use std::os::unix::ffi::OsStrExt;
    let suite = Scratch::python("").file("a.test", "RUN: sh -c 'printf $TERM' > %S/seen");
    Ran::of(suite.command(&["."]).env("TERM", std::ffi::OsStr::from_bytes(b"\xe9t\xc3\xa9")))
        .assert_code(0);
    assert_eq!(std::fs::read(suite.path("seen")).unwrap(), b"\xe9t\xc3\xa9");
}

#[cfg(unix)]
#[test]
fn the_cache_is_repaired_and_a_shared_one_is_not_used() {
    use std::os::unix::fs::PermissionsExt;
    let suite = passing("print(lit.__file__)");
    let run = || {
        let mut command = suite.command(&["a.test"]);
        let ran =
            Ran::of(command.env("XDG_CACHE_HOME", suite.path("cache")).env("TMPDIR", suite.root()));
        std::path::PathBuf::from(ran.assert_code(0).stdout.lines().next().unwrap())
    };
    let first = run();
    assert!(first.starts_with(suite.path("cache")));
    std::fs::write(first.with_file_name("Test.py"), "").unwrap();
    std::fs::remove_file(first.with_file_name("util.py")).unwrap();
    assert_eq!(run(), first);
    std::fs::set_permissions(suite.path("cache/fastlit"), PermissionsExt::from_mode(0o777))
        .unwrap();
    assert!(!run().starts_with(suite.path("cache")));
}

/// The host holds the runner's output open, so that reading to its end waits for the host too.
#[cfg(unix)]
#[test]
fn a_busy_host_ends_quietly_with_the_runner() {
    use std::os::unix::process::CommandExt;
    for signal in ["os.kill(os.getppid(), 9)", "os.killpg(0, 2)"] {
        let suite = passing(&format!("import time\n{signal}\ntime.sleep(600)"));
        // A shell's background jobs, as on CI, start with Ctrl-C ignored.
        let launch = "import os, signal, sys; signal.signal(2, signal.SIG_DFL); \
                      os.execv(sys.argv[1], sys.argv[1:])";
        let mut command = std::process::Command::new("python3");
        command.args(["-c", launch, common::FASTLIT, "."]).current_dir(suite.root());
        let ran = Ran::of(command.process_group(0));
        assert_ne!(ran.code, 0);
        ran.assert_never_says("Traceback").assert_never_says("PASS");
    }
}

#[cfg(unix)]
#[test]
fn what_a_config_changes_in_lit_config_or_its_process_reaches_the_tests() {
    let external = "config.test_format = lit.formats.ShTest(True)\n";
    let limit = "import resource as r\nr.setrlimit(r.RLIMIT_NOFILE, (321, r.getrlimit(r.RLIMIT_NOFILE)[1]))";
    let cases = [
        ("", "lit_config.per_test_coverage = True", "printenv LLVM_PROFILE_FILE", "PASS"),
        ("", "lit_config.noExecute = True", "false", "PASS"),
        (external, "lit_config.bashPath = '/usr/bin/false'", "true", "FAIL"),
        (
            external,
            "lit_config.useValgrind = True; lit_config.valgrindArgs = ['false']",
            "true",
            "FAIL",
        ),
        ("", "os.umask(0o057)", "sh -c umask | grep 057", "PASS"),
        ("", limit, "sh -c 'ulimit -n' | grep 321", "PASS"),
    ];
    // With a patch, the same test runs through a Python worker.
    let patch = "lit.formats.ShTest.execute = lambda *a, f=lit.formats.ShTest.execute: f(*a)";
    for (format, change, command, verdict) in cases {
        let opposite = if verdict == "PASS" { "FAIL" } else { "PASS" };
        for (change, patch, verdict) in
            [(change, "", verdict), (change, patch, verdict), ("", "", opposite)]
        {
            let suite = Scratch::python(&format!("{format}{change}\n{patch}"));
            let ran = suite.file("t.test", format!("RUN: {command}\n")).run(&[".", "-v"]);
            ran.assert_verdicts(&[("t.test", verdict)]);
        }
    }
}

#[test]
fn a_change_that_would_have_no_effect_is_refused() {
    let cases = [
        ("lit_config.local_config_names = ['my.cfg']", "AttributeError"),
        (
            "lit.TestRunner.parseIntegratedTestScriptCommands = print",
            "for lit.TestRunner.parseIntegratedTestScriptCommands",
        ),
        ("lit.TestRunner.executeBuiltinRm = print", "for lit.TestRunner.executeBuiltinRm"),
        ("lit.TestRunner.IntegratedTestKeywordParser.parseLine = print", "KeywordParser.parseLine"),
        (
            "class G(lit.formats.GoogleTest): prepareCmd = print\nconfig.test_format = G('.', 'T')",
            "or prepareCmd",
        ),
        (
            "lit.formats.GoogleTest.execute = print\nconfig.test_format = lit.formats.GoogleTest('.', 'T')",
            "replace both whole",
        ),
    ];
    for (change, message) in cases {
        let suite = Scratch::python(change).file("t.test", "RUN: echo\n");
        suite.run(&["."]).assert_code(2).assert_says(message);
    }
}

#[test]
fn no_time_limit_reads_as_zero_and_a_feature_that_is_no_text_is_dropped() {
    let suite = Scratch::python(
        "assert lit_config.maxIndividualTestTime == 0\nconfig.available_features.add(None)",
    );
    let ran = suite.file("t.test", "REQUIRES: absent\nRUN: echo\n").run(&["."]);
    ran.assert_verdicts(&[("t.test", "UNSUPPORTED")]);
}
