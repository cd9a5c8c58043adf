//! Test formats written in Python.

mod common;

use common::Scratch;

/// A suite whose format is `Format` in `module`, which can be imported and so pickled.
fn with_module(module: &str, config: &str) -> Scratch {
    let install = "sys.path.insert(0, os.path.dirname(__file__))\nimport own\n\
                   config.test_format = own.Format()\n";
    let header =
        "import os, sys, time, lit.formats\nfrom lit.Test import *\nfrom lit.TestRunner import *\n";
    Scratch::python(&format!("{install}{config}")).file("own.py", format!("{header}{module}"))
}

/// A subclass of ShTest with `body` as its `execute`.
fn executing(body: &str, config: &str) -> Scratch {
    let body = body.replace('\n', "\n    ");
    let class = "class Format(lit.formats.ShTest):\n  def execute(self, test, lit_config):";
    with_module(&format!("{class}\n    {body}\n"), config)
}

const INHERITED: &str = "return super().execute(test, lit_config)";
const IN_ORDER: [&str; 4] = ["-j1", "--order=lexical", "-v", "."];

fn report(suite: &Scratch) -> serde_json::Value {
    serde_json::from_str(&suite.read("report.json")).unwrap()
}

#[cfg(unix)]
#[test]
fn sh_test_gives_the_same_results_through_python() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/lit");
    let wrap = "import lit.TestRunner\nplain = lit.TestRunner.executeShTest\n\
                lit.TestRunner.executeShTest = lambda *a: print('in' + ' python') or plain(*a)";
    let site = format!(
        "lit_config.load_config(config, r'{cases}/lit.cfg.py')\n\
         config.test_source_root = r'{cases}'\nexec(lit_config.params.get('patch', ''), {{}})"
    );
    let suite = Scratch::new().file("site/lit.site.cfg.py", site);
    let results = |patch: &str| {
        let _ = std::fs::remove_dir_all(suite.path("out"));
        let (out, patch) =
            (format!("-Dout={}", suite.path("out").display()), format!("-Dpatch={patch}"));
        let ran = suite.run(&["site", &out, &patch, "--order=lexical", "-o", "report.json"]);
        let tests = report(&suite)["tests"].as_array().unwrap().clone();
        let results = tests.into_iter().map(|test| {
            // An exception that the engine raises is shown with the format's traceback.
            let is_comparable =
                test["code"] != "UNRESOLVED" && !test["name"].to_string().contains("env-alone");
            (
                test["name"].clone(),
                test["code"].clone(),
                is_comparable.then(|| test["output"].clone()),
            )
        });
        (results.collect::<Vec<_>>(), ran.stdout.matches("in python").count())
    };
    let ((in_rust, none), (in_python, all)) = (results(""), results(wrap));
    assert!(none == 0 && all == in_python.len() && all > 150, "{none} {all}");
    in_rust.iter().zip(&in_python).for_each(|(rust, python)| assert_eq!(rust, python));
}

#[test]
fn both_expression_parsers_agree_with_the_table() {
    let features = "config.available_features = {'apple', 'pear', 'size=large', 'c++17'}";
    let in_python = "from lit.BooleanExpression import BooleanExpression as E\n\
                     text = open(test.getSourcePath(), encoding='utf-8').readline().split(': ', 1)[1]\n\
                     return PASS if E.evaluate(text.strip(), test.config.available_features) else UNSUPPORTED, ''";
    let table = include_str!("cases/expressions.txt").lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<_> = table.map(|row| row.split_once(' ').unwrap()).collect();
    for suite in [Scratch::python(features), executing(in_python, features)] {
        for (index, (_, expression)) in rows.iter().enumerate() {
            suite.write(&format!("{index}.test"), format!("REQUIRES: {expression}\nRUN: echo\n"));
        }
        let ran = suite.run(&["."]);
        for (index, (value, expression)) in rows.iter().enumerate() {
            let wanted = [("true", "PASS"), ("false", "UNSUPPORTED"), ("error", "UNRESOLVED")];
            let wanted = wanted.iter().find(|(name, _)| name == value).unwrap().1;
            assert_eq!(ran.verdicts()[&*format!("{index}.test")], wanted, "{expression}");
        }
    }
}

#[test]
fn each_test_has_its_own_copy_of_the_config() {
    let body = "fresh = 'mine' not in test.config.available_features\n\
                test.config.available_features.add('mine')\nreturn PASS if fresh else FAIL, ''";
    let mut configs = vec![""];
    configs.extend(cfg!(target_os = "linux").then_some("config.unpicklable = lambda: 0"));
    for config in configs {
        let suite = executing(body, config).file("a.test", "").file("b.test", "");
        suite.run(&IN_ORDER).assert_verdicts(&[("a.test", "PASS"), ("b.test", "PASS")]);
    }
}

#[test]
fn custom_codes_metrics_and_micro_results_reach_the_reports() {
    let body = "result = Result(ResultCode('NOEXE', 'Executable Missing', True), 'where is it')\n\
                result.addMetric('time', toMetricValue(0.5))\n\
                result.addMetric('odd', toMetricValue(float('nan')))\n\
                micro = Result(PASS)\nmicro.addMetric('size', toMetricValue([1, 2]))\n\
                result.addMicroResult('inner', micro)\nreturn result";
    let suite = executing(body, "").file("a.test", "");
    let ran = suite.run(&["-v", ".", "-o", "report.json"]);
    ran.assert_code(1).assert_verdicts(&[("a.test", "NOEXE")]).assert_says("where is it");
    ran.assert_says("Executable Missing Tests (1):").assert_says("time: 0.5000");
    let report = report(&suite);
    let named = |name| {
        report["tests"].as_array().unwrap().iter().find(|test| test["name"] == name).unwrap()
    };
    assert_eq!(named("s :: a.test")["metrics"]["time"], 0.5);
    assert_eq!(named("s :: a.test:inner")["metrics"]["size"], serde_json::json!([1, 2]));
}

#[test]
fn a_format_finds_its_own_tests_and_keeps_what_it_attaches() {
    let module = r#"
class Format(lit.formats.FileBasedTest):
  def getTestsForPath(self, suite, path, lit_config, config):
    for word in open(suite.getSourcePath(path)).read().split() if path[-1] == "words" else []:
      test = Test(suite, path + (word,), config)
      test.word = word
      test.xfails = ["*"] if word == "known" else []
      yield test
  def execute(self, test, lit_config):
    return PASS if test.word == "good" else FAIL, ""
"#;
    let suite = with_module(module, "").file("sub/words", "good bad known");
    let wanted =
        [("sub/words/good", "PASS"), ("sub/words/bad", "FAIL"), ("sub/words/known", "XFAIL")];
    suite.run(&["."]).assert_verdicts(&wanted);
    suite.run(&["sub/words"]).assert_verdicts(&wanted);
}

#[test]
fn keywords_of_every_kind_are_parsed() {
    let body = r#"K = ParserKind
kinds = {"T.": K.TAG, "C:": K.COMMAND, "L:": K.LIST, "S:": K.SPACE_LIST, "B:": K.BOOLEAN_EXPR, "I:": K.INTEGER, "D:": K.DEFINE}
parsers = [IntegratedTestKeywordParser(*pair) for pair in kinds.items()]
parsers.append(IntegratedTestKeywordParser("X:", K.CUSTOM, lambda number, text, old: (number, text, old)))
script = parseIntegratedTestScript(test, parsers)
if isinstance(script, Result): return script
tag, commands, *values, defines, custom = [parser.getValue() for parser in parsers]
return PASS, repr([tag, *values, custom, applySubstitutions(defines + commands + script, [])])"#;
    let text = "T.\nC: a \\\nC: %{x} %(line)\nL: a, b\nS: c  d\nB: a && \\\nB: b, c\nI: 4\n\
                D: %{x} = y\nX: z\nRUN: r\nEND.\nI: 5\n";
    let suite = executing(body, "").file("a.test", text).file("b.test", "RUN: r\nB: a b");
    let ran = suite.run(&["-a", "."]);
    ran.assert_verdicts(&[("a.test", "PASS"), ("b.test", "UNRESOLVED")]);
    ran.assert_says("in B: directive on test line 2").assert_says(
        "[True, ['a', 'b'], ['c', 'd'], ['a && b', 'c'], [4], (10, ' z', None), \
         ['%dbg(C: at line 2)  a  y 3', '%dbg(RUN: at line 11)  r']]",
    );
}

#[test]
fn listed_failures_are_expected_even_where_the_format_skips_its_own() {
    let body = format!("if test.xfails: return UNSUPPORTED, ''\n{INHERITED}");
    let suite = executing(&body, "")
        .file("a.test", "RUN: count 2")
        .file("b.test", "RUN: echo")
        .file("c.test", "RUN: count 2")
        .file("list.txt", "c.test # see the tracker");
    let ran = suite.run(&["--xfail=a.test;b.test", "--xfail-file=list.txt", "-a", "."]);
    ran.assert_verdicts(&[("a.test", "XFAIL"), ("b.test", "XPASS"), ("c.test", "XFAIL")]);
    ran.assert_says("see the tracker");
    let ran = suite.run(&["--unsupported=a.test", "--xfail=c.test", "--exclude-xfail", "."]);
    ran.assert_code(0).assert_says("UNSUPPORTED: s :: a.test").assert_says("Excluded");
}

#[test]
fn an_exception_or_a_wrong_result_makes_one_test_unresolved() {
    let body = "return eval(open(test.getSourcePath()).read())";
    let suite = executing(body, "")
        .file("a.test", "1 / 0")
        .file("b.test", "PASS")
        .file("c.test", "lit_config.fatal('stop')")
        .file("d.test", "lit.TestRunner.TimeoutHelper")
        .file("e.test", "applySubstitutions([5], [])")
        .file("f.test", "PASS, None");
    let ran = suite.run(&IN_ORDER);
    let verdicts: Vec<_> = ran.verdicts().into_values().collect();
    assert_eq!(verdicts, [["UNRESOLVED"; 5].as_slice(), &["PASS"]].concat(), "{ran}");
    ran.assert_says("ZeroDivisionError").assert_says("must return a lit.Test.Result");
    ran.assert_says("does not provide lit.TestRunner.TimeoutHelper");
}

#[cfg(unix)]
#[test]
fn killing_a_worker_or_the_host_costs_one_test() {
    let body = format!("exec(open(test.getSourcePath()).readline())\n{INHERITED}");
    let kill_host = "os.kill(test.config.host, 9); os.kill(os.getpid(), 9)\nRUN: echo";
    let suite = executing(&body, "config.host = os.getpid()")
        .file("a.test", "os.kill(os.getpid(), 9)\nRUN: echo")
        .file("b.test", "\nRUN: echo")
        .file("c.test", kill_host)
        .file("d.test", "\nRUN: echo");
    let ran = suite.run(&IN_ORDER);
    let verdicts: Vec<_> = ran.verdicts().into_values().collect();
    assert_eq!(verdicts, ["UNRESOLVED", "PASS", "UNRESOLVED", "PASS"], "{ran}");
    ran.assert_code(1).assert_says("ended abruptly");
}

/// What a format starts holds the runner's output open, so the run is over only when that is dead.
#[cfg(unix)]
#[test]
fn a_stuck_format_and_its_children_end_with_the_run() {
    let stuck = |first: &str| {
        let body = format!(
            "import subprocess\nchild = subprocess.Popen(['sleep', '600'])\n{first}\nchild.wait()"
        );
        executing(&body, "config.runner = os.getppid()").file("a.test", "")
    };
    stuck("").run(&["--max-time=1", "."]).assert_says("still running: s :: a.test");
    let ran = stuck("os.kill(test.config.runner, 2)").run(&["."]);
    ran.assert_code(130).assert_never_says("Traceback").assert_never_says("UNRESOLVED");
    stuck("os.kill(test.config.runner, 9)").run(&["."]).assert_code(-1);
}

#[cfg(unix)]
#[test]
fn limits_and_callable_groups_keep_tests_apart() {
    let grouped =
        "config.parallelism_group = lambda test: 'one'\nlit_config.parallelism_groups['one'] = 1";
    for (suite, option) in
        [(Scratch::python(grouped), "-v"), (executing(INHERITED, ""), "--limit=alone=1")]
    {
        let suite = suite.script("alone", "mkdir held && sleep 0.1 && rmdir held");
        (0..4).for_each(|index| suite.write(&format!("{index}.test"), "RUN: %S/alone"));
        suite.run(&["-j4", option, "."]).assert_code(0);
    }
}

#[cfg(unix)]
#[test]
fn scripts_and_commands_of_a_format_time_out() {
    let body = format!(
        "if test.path_in_suite == ('a.test',): {INHERITED}\n\
         try: lit.util.executeCommand(['sh', '-c', 'echo early; sleep 600; :'], timeout=1)\n\
         except lit.util.ExecuteCommandTimeoutException as late: return TIMEOUT, late.out + late.msg"
    );
    let suite = executing(&body, "").file("a.test", "RUN: sleep 600").file("b.test", "");
    let ran = suite.run(&["--timeout=1", "-v", "."]);
    ran.assert_verdicts(&[("a.test", "TIMEOUT"), ("b.test", "TIMEOUT")]);
    ran.assert_says("early\nReached timeout of 1 seconds");
}

#[test]
fn update_tests_rewrites_references_and_parts() {
    let split = "ALLOW_RETRIES: 1\nRUN: split-file %s %t\nRUN: cd %t && echo new > got && diff want got\n\
                 #--- want\nold\n#--- other\nkept\n";
    let suite = Scratch::python("")
        .file("a.test", "RUN: echo new > %t && diff a.txt %t")
        .file("a.txt", "old\n")
        .file("b.test", split)
        .file("c.test", "XFAIL: *\nRUN: echo new > %t && diff c.txt %t")
        .file("c.txt", "old\n");
    let ran = suite.run(&["--update-tests", "."]);
    ran.assert_verdicts(&[("a.test", "FAIL"), ("b.test", "FIXED"), ("c.test", "XFAIL")]);
    ran.assert_says("update-diff-test: copied got to slice want in");
    let read = |path| suite.read(path).replace('\r', "");
    assert_eq!([read("a.txt"), read("c.txt")], ["new\n", "old\n"]);
    assert_eq!(read("b.test"), split.replace("old", "new"));
}

#[test]
fn a_suites_own_updater_sees_the_failed_command() {
    let module = "Format = lit.formats.ShTest\ndef update(result, test, commands):\n  \
                  return f'{result.command.args} {result.exitCode} {1 // int(result.command.args[1])}'";
    let suite = with_module(module, "lit_config.test_updaters.append(own.update)")
        .file("a.test", "RUN: count 2")
        .file("b.test", "RUN: count 0 < %s\n");
    let ran = suite.run(&["--update-tests", "-v", "."]);
    ran.assert_verdicts(&[("a.test", "FAIL"), ("b.test", "UNRESOLVED")]);
    ran.assert_says("['count', '2'] 1 0").assert_says("Exception occurred in test updater");
}

#[test]
fn changes_to_substitutions_features_and_environment_always_count() {
    let body = r#"all = getDefaultSubstitutions(test, *getTempPaths(test))
for turn in [*range(40), 0, 39]:
  changed = [("%a", str(turn)), *all, ("%z", str(turn))]
  if turn % 2: changed[changed.index(("%{pathsep}", os.pathsep)) + 1] = ("%basename_t", "mine")
  line = f"%a %z %basename_t %if f{turn} %{{yes%}}"
  got = applySubstitutions([line], changed, {f"f{turn}": True})
  assert got == [f"{turn} {turn} {'mine' if turn % 2 else 'a.test'} yes"], got
  test.config.environment["TURN"] = str(turn)
  out = executeScriptInternal(test, lit_config, "base", ["env"], None, debug=False)[0]
  assert f"TURN={turn}" in out.split(), out
  try: applySubstitutions([line], [("%a", f"other{turn}")], {}, recursion_limit=object())
  except TypeError: assert applySubstitutions(["%a"], [("%a", f"other{turn}")]) == [f"other{turn}"]
return PASS, """#;
    executing(body, "").file("a.test", "").run(&["-v", "."]).assert_code(0);
}

#[cfg(unix)]
#[test]
fn a_replaced_step_of_lit_has_its_say() {
    let wrap = "import lit.TestRunner as r\n\
                def run(*a, plain=r.executeScriptInternal):\n  \
                  out, err, status, *rest = plain(*a)\n  \
                  return (out, 'leaked', 7, *rest) if 'LEAK' in out else (out, err, status, *rest)\n\
                r.executeScriptInternal = run\n\
                lit.BooleanExpression.BooleanExpression.evaluate = staticmethod(lambda *a: True)";
    let suite = Scratch::python(wrap)
        .file("leaks.test", "RUN: echo LEAK\n")
        .file("needs.test", "REQUIRES: absent\nRUN: echo\n");
    let ran = suite.run(&IN_ORDER);
    ran.assert_verdicts(&[("leaks.test", "FAIL"), ("needs.test", "PASS")]);
    ran.assert_says("Exit Code: 7\n\nCommand Output (stdout):")
        .assert_says("(stderr):\n--\nleaked\n--");
}

#[test]
fn a_script_without_commands_does_not_pass() {
    let body =
        "return lit.TestRunner._runShTest(test, lit_config, False, [], getTempPaths(test)[1])";
    let suite = executing(body, "").file("t.test", "");
    suite.run(&IN_ORDER).assert_verdicts(&[("t.test", "UNRESOLVED")]).assert_says("no commands");
}

#[test]
fn unsupported_on_the_command_line_holds_for_any_format() {
    let suite = executing("return FAIL, ''", "").file("t.test", "");
    suite.run(&[".", "--unsupported=t.test"]).assert_verdicts(&[("t.test", "UNSUPPORTED")]);
}

#[cfg(unix)]
#[test]
fn an_executable_test_has_the_time_limit() {
    let suite = Scratch::python("config.test_format = lit.formats.ExecutableTest()")
        .script("t.test", "sleep 60");
    suite.run(&[".", "--timeout=1"]).assert_verdicts(&[("t.test", "TIMEOUT")]);
}

#[cfg(unix)]
#[test]
fn a_test_that_a_format_made_keeps_its_own_parallelism_group() {
    let module = "import copy\nclass Format(lit.formats.ShTest):\n  \
                  def getTestsForPath(self, *a):\n    \
                    for test in super().getTestsForPath(*a):\n      \
                      test.config = copy.copy(test.config)\n      \
                      test.config.parallelism_group = 'one'\n      \
                      yield test\n";
    let exclusive = "RUN: sh -c 'mkdir busy && sleep 0.3 && rmdir busy'\n";
    let suite = with_module(module, "lit_config.parallelism_groups['one'] = 1");
    suite
        .file("a.test", exclusive)
        .file("b.test", exclusive)
        .run(&[".", "-j2", "-v"])
        .assert_code(0);
}
