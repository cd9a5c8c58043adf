//! `lit.yaml`: its keys, and what is said when it is wrong.

mod common;

use common::{Ran, Scratch, YAML_CONFIG};

/// What `echo ARGUMENTS` is expanded to under a config.
#[track_caller]
fn expansion(suite: Scratch, arguments: &str, options: &[&str]) -> String {
    let ran = suite
        .file("t.test", format!("RUN: echo {arguments}\n"))
        .run(&[&[".", "-a"], options].concat());
    ran.assert_code(0).stdout.lines().find_map(|line| line.strip_prefix("echo ")).unwrap().into()
}

#[track_caller]
fn assert_refused(config: &str, options: &[&str], message: &str) {
    let suite = Scratch::yaml(config).file("t.test", "RUN: echo\n");
    suite.run(&[&["."], options].concat()).assert_code(2).assert_says(message);
}

#[test]
fn needs_no_python() {
    let suite = Scratch::yaml("").file("t.test", "RUN: echo\n");
    Ran::of(suite.command(&["."]).env("FASTLIT_PYTHON", "absent").env("PATH", "")).assert_code(0);
}

#[test]
fn a_python_config_beside_it_wins() {
    let suite = Scratch::python("").file("lit.yaml", "nonsense").file("t.test", "RUN: echo\n");
    suite.run(&["."]).assert_code(0);
}

#[test]
fn substitutions_are_literal_and_may_come_in_any_order() {
    let config =
        "substitutions:\n  '%std': c++17\n  '%c++': cc %std\n  '%c': C\n  '%{all}': '%c++ %c'\n";
    assert_eq!(expansion(Scratch::yaml(config), "%{all}", &[]), "cc c++17 C");
    let redefining = Scratch::yaml("substitutions: {'%{o}': a, '%{cc}': 'cc %{o}'}\n");
    assert_eq!(
        expansion(
            redefining,
            "%{cc}\nREDEFINE: %{o} = b\nRUN: echo %{cc} | FileCheck %s\nCHECK: cc b{{$}}",
            &[]
        ),
        "cc a"
    );
}

#[test]
fn a_boolean_parameter_is_a_real_boolean() {
    let config = "params: {p: {type: bool}}\nsubstitutions: {'%v': 'off'}\nwhen: [{if: p, substitutions: {'%v': 'on'}}]\n";
    let value = |options: &[&str]| expansion(Scratch::yaml(config), "%v", options);
    assert_eq!(value(&[]), "off");
    ["p", "p=True", "p=1", "p=ON"].iter().for_each(|on| assert_eq!(value(&["--param", on]), "on"));
    ["p=False", "p=false", "p=0", "p=off"]
        .iter()
        .for_each(|off| assert_eq!(value(&["--param", off]), "off"));
    assert_refused(config, &["-Dp=maybe"], "parameter 'p' is a boolean");
}

#[test]
fn misspelt_names_get_a_suggestion() {
    let config = "params: {test-mode: {choices: [full, run-only], default: full}}\n";
    assert_refused(
        config,
        &["-Dtest_mode=full"],
        "unknown parameter 'test_mode'; did you mean 'test-mode'?",
    );
    assert_refused(config, &["-Dtest-mode=runonly"], "did you mean 'run-only'?");
    assert_refused(
        "featurs: [a]\n",
        &[],
        "lit.yaml:3: unknown field `featurs`; did you mean `features`?",
    );
    assert_refused(
        "variants:\n  a:\n    slot: 1\n",
        &[],
        "lit.yaml:5: variants.a: unknown field `slot`",
    );
    assert_refused(
        "env:\n  A: ${sourceroot}\n",
        &[],
        "lit.yaml:4: '${sourceroot}' is no parameter",
    );
    assert_refused("extends: sycll\n", &[], "did you mean 'sycl'?");
}

#[test]
fn mistakes_name_their_line() {
    assert_refused("substitutions:\n  %a: b\n", &[], "quote text that starts with %");
    assert_refused("env:\n  A: 1\n  A: 2\n", &[], "`A` is given twice");
    assert_refused("timeout: soon\n", &[], "lit.yaml:3:");
    assert_refused("when:\n  - if: a &&\n", &[], "lit.yaml:4: expected");
    assert_refused("variants: {a: {slots: 0}}\n", &[], "lit.yaml:3: `slots` must be 1 or more");
    assert_refused("phase: run-only\n", &[], "`phase` needs at least one variant");
}

#[test]
fn endless_configs_are_refused_quickly() {
    assert_refused("extends: lit.yaml\n", &[], "`extends` goes in a circle");
    let levels = (1..40).map(|n| format!("  - &l{n} {{when: [*l{0}, *l{0}, *l{0}]}}\n", n - 1));
    assert_refused(
        &format!("when:\n  - &l0 {{}}\n{}", levels.collect::<String>()),
        &[],
        "limit exceeded",
    );
    assert_refused(&format!("when: {}", "[{when: ".repeat(5000)), &[], "lit.yaml:");
}

#[test]
fn extends_and_local_configs_build_on_what_came_before() {
    let suite = Scratch::yaml(
        "extends: base/b.yaml\nparams: {p: {default: mine}}\nsubstitutions: {'%x': '%x suite'}\n",
    )
    .file("base/b.yaml", "params: {p: {default: base}}\nsubstitutions: {'%x': '${p}'}\n")
    .file("sub/lit.local.yaml", "substitutions: {'%x': '%x local'}\nsuffixes: .txt\n")
    .file("sub/u.txt", "RUN: echo %x\n")
    .file("gpu/lit.local.yaml", "requires: gpu\n")
    .file("gpu/v.test", "RUN: echo\n")
    .file("t.test", "RUN: echo %x\n");
    let ran = suite.run(&[".", "-a"]);
    ran.assert_verdicts(&[
        ("gpu/v.test", "UNSUPPORTED"),
        ("sub/u.txt", "PASS"),
        ("t.test", "PASS"),
    ]);
    ran.assert_says("\necho mine suite\n").assert_says("\necho mine suite local\n");
}

#[test]
fn a_python_local_config_is_never_ignored() {
    let suite = Scratch::yaml("")
        .file("sub/lit.local.cfg", "config.unsupported = True\n")
        .file("sub/t.test", "RUN: echo\n");
    suite.run(&["."]).assert_code(2).assert_says("cannot use a Python local config");
}

#[test]
fn the_file_may_be_saved_as_windows_saves_it() {
    let text = format!("\u{feff}{YAML_CONFIG}substitutions:\n  '%x': é\n").replace('\n', "\r\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        assert_eq!(expansion(Scratch::new().file("lit.yaml", bytes), "%x", &[]), "é");
    }
}

#[test]
fn roots_environment_and_refused_directives() {
    let suite = Scratch::yaml("source_root: src\nexec_root: out\nenv: {A: 1}\npass_env: B\nrefused_directives: 'RUN-IF:'\n")
        .file("src/env.test", "RUN: env > %t\nRUN: FileCheck %s --implicit-check-not=HIDDEN < %t\nCHECK: A=1\nCHECK: B=2\n")
        .file("src/partial.test", "RUN: echo\nRUN-IF: true, false\n");
    let ran = Ran::of(suite.command(&[".", "-v"]).env("B", "2").env("HIDDEN", "3"));
    ran.assert_verdicts(&[("env.test", "PASS"), ("partial.test", "UNRESOLVED")]);
    assert!(suite.path("out/Output/env.test.tmp").exists());
}

#[cfg(unix)]
#[test]
fn probes_and_tools_become_features() {
    let suite = Scratch::yaml(
        "tools: {found: [absent, sh], lost: absent}\nwhen: [{if: found && !lost, features: [tools]}]\nprobes:\n\
         - {command: [sh, -c, 'exit 0'], features: good}\n- {command: [sh, -c, 'exit 1'], features: bad}\n\
         - {command: [echo, version 12], scan: [{match: 'version (\\d+)', feature: 'v{}'}]}\n",
    );
    let suite = suite.file("t.test", "REQUIRES: tools, good, !bad, v12\nRUN: echo\n");
    suite.run(&["."]).assert_verdicts(&[("t.test", "PASS")]);
}

#[test]
fn natural_spellings_mean_what_they_seem_to() {
    let config = "params: {p: {default: false}}\nfeatures: a, b\nwhen: [{if: p, features: c}]\n";
    assert_eq!(expansion(Scratch::yaml(config), "%if a && b && !c %{yes%}", &[]), "yes");
    let tools = Scratch::yaml("substitutions: {cc: /bin/cc -O, lint: lint -q, '%b': cc x}\n");
    assert_eq!(expansion(tools, "%b lint a.cc gcc", &[]), "/bin/cc -O x lint -q a.cc gcc");
    assert_refused(
        "when:\n  - if: ! linux\n",
        &[],
        "lit.yaml:4: quote a value that starts with '!'",
    );
    assert_refused("when:\n  - if:\n", &[], "expected: '!'");
}

#[test]
fn a_condition_that_could_never_hold_is_an_error() {
    let declared = "params: {fast: {type: bool}, mode: {choices: [a, b], default: a}, cc: {}}\n";
    for (name, hint) in [("fsat", "fast"), ("mode=c", "mode="), ("linx", "linux")] {
        let message = format!(
            "lit.yaml:4: '{name}' is no feature, tool or parameter of this config; did you mean '{hint}"
        );
        assert_refused(&format!("{declared}when: [{{if: {name}}}]\n"), &[], &message);
    }
    let elsewhere = "when:\n- {if: darwin && windows, features: rare}\n- {if: rare || cc=any || mode=b, features: x}\n";
    assert_eq!(
        expansion(Scratch::yaml(&format!("{declared}{elsewhere}")), "a%if x %{b%}", &[]),
        "a"
    );
}

#[test]
fn tests_know_their_system_without_being_told() {
    let text = "%if system-windows %{w%} %else %{%if system-linux || system-darwin %{u%}%}";
    assert_eq!(
        expansion(Scratch::yaml(""), text, &[]).trim(),
        if cfg!(windows) { "w" } else { "u" }
    );
}

#[test]
fn switches_take_any_spelling_of_a_boolean_or_a_parameter() {
    for (value, verdict) in [("yes", "UNSUPPORTED"), ("Off", "PASS"), ("${p}", "UNSUPPORTED")] {
        let config = format!("params: {{p: {{default: true}}}}\nunsupported: {value}\n");
        let suite = Scratch::yaml(&config).file("t.test", "RUN: echo\n");
        suite.run(&["."]).assert_verdicts(&[("t.test", verdict)]);
    }
    assert_refused("pipefail: maybe\n", &[], "lit.yaml:3: `pipefail` is a boolean");
}

#[test]
fn a_tool_that_was_asked_for_is_never_replaced() {
    let config = "params: {cc: {}}\ntools: {compiler: ['${cc}', other]}\n";
    assert_refused(config, &["-Dcc=absent"], "${cc} is 'absent', which is not a program");
    assert_eq!(expansion(Scratch::yaml(config), "x", &[]), "x");
}

#[test]
fn habits_from_other_configs_get_the_right_spelling() {
    assert_refused("features: a b\n", &[], "separate 'a b' with commas");
    assert_refused("env: {A: '${PATH}'}\n", &[], "did you mean '${env.PATH}'?");
    assert_refused("probes: [{command: cc -v}]\n", &[], "write a command as a list of words");
    assert_refused("variants: {a: &a {}, b: {<<: *a}}\n", &[], "merge keys (<<) are not supported");
}
