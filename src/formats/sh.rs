//! ShTest: a test is a file whose RUN lines make a script.

use super::judge::Judge;
use super::{Job, variants};
use crate::outcome::{Outcome, TestResult, Verdict};
use crate::script::{Action, Expander, Scanner, Script, ScriptError, Step, TestPaths, mark};
use crate::shell::Context;
use crate::shell::script_run::ScriptRun;
use crate::suite::ShFormat;

pub fn run(job: &Job<'_>, format: &ShFormat) -> Vec<TestResult> {
    let (test, settings) = (&job.planned.test, &job.engine.settings);
    let config = &*test.config;
    if config.unsupported {
        return job.same_for_all(Verdict::Unsupported, Outcome::from_text("Test is unsupported"));
    }
    let exec_path = test.exec_path();
    let wants_slashes =
        settings.params.get("use_normalized_slashes").is_some_and(|value| !value.is_empty());
    let paths =
        TestPaths::new(test.source_path(), &exec_path, format.external_shell || wants_slashes);
    let unresolved =
        |error: ScriptError| job.same_for_all(Verdict::Unresolved, Outcome::from_text(error.0));
    let script = match read_script(job, &paths, format) {
        Ok(script) => script,
        Err(error) => return unresolved(error),
    };

    let test_name = [&*test.suite.name, &*test.path].join(" :: ");
    let script_run = ScriptRun {
        context: Context {
            tools: &job.engine.tools,
            settings,
            environment: &config.environment,
            cwd: exec_path.parent().unwrap_or(&exec_path).to_owned(),
            pipefail: config.pipefail,
            switches: &config.switches,
            warm_tools: settings.warms_tools(config.warm_tools),
            test_name: &test_name,
            test_path: &test.path,
            keep_all_output: false,
            gate: job.gate.if_limited(),
            cache: job.cache(),
        },
        temp_base: &paths.temp_base,
        external_shell: format.external_shell,
        timeout: config.timeout,
        retries: script.allowed_retries.unwrap_or(config.retries),
    };
    if !config.extras.variants.selected.is_empty() {
        return variants::run(job, &script, &paths, script_run);
    }

    let expected = job.expected(None);
    let judge = Judge { config, features: &config.features, script: &script, expected: &expected };
    let result = |(verdict, outcome)| vec![TestResult::new(test.name(), verdict, outcome)];
    if let Some(refusal) = judge.refusal() {
        return result(refusal);
    }
    if config.switches.no_execute {
        return result(judge.conclude((Verdict::Pass, Outcome::default())));
    }
    let expander = Expander::new(&config.substitutions, Some(&paths), config.recursion_limit);
    match expander.and_then(|expander| expander.expand_script(&script.steps, &config.features)) {
        Ok(lines) => job.repeated(|| result(judge.conclude(script_run.run(&lines)))),
        // lit shows these errors as the last line of a traceback.
        Err(error) => unresolved(ScriptError(format!("ValueError: {error}"))),
    }
}

fn read_script(job: &Job<'_>, paths: &TestPaths, format: &ShFormat) -> Result<Script, ScriptError> {
    let source = std::fs::read(&paths.source).map_err(|error| {
        let is_garbled = job.planned.test.path.contains(char::REPLACEMENT_CHARACTER);
        let why = if is_garbled { "its name is not valid UTF-8".into() } else { error.to_string() };
        ScriptError(format!("cannot read '{}': {why}", paths.source.display()))
    })?;
    let refused = &job.planned.test.config.extras.refused_directives;
    if !refused.is_empty()
        && let Some(found) = Scanner::new(refused).scan(&source).next().transpose()?
    {
        let (keyword, line) = (found.keyword, found.line);
        return Err(ScriptError(format!(
            "This suite's config does not support the {keyword} directive on test line {line}"
        )));
    }
    let mut script = Script::parse(&source, format.preamble.is_empty())?;
    let preamble = format.preamble.iter().map(|command| Step {
        first_line: 0,
        last_line: 0,
        action: Action::Run(mark("preamble command line", command)),
    });
    script.steps.splice(0..0, preamble);
    Ok(script)
}
