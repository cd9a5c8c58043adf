//! Directives and substitutions, beyond the cases in `cases/lit`.

mod common;

use common::Scratch;

#[test]
fn expressions_follow_the_shared_table() {
    let suite = Scratch::yaml("features: [apple, pear, size=large, c++17]\n");
    let rows = include_str!("cases/expressions.txt").lines().filter(|line| !line.starts_with('#'));
    let mut expected = Vec::new();
    for (index, (value, expression)) in rows.map(|row| row.split_once(' ').unwrap()).enumerate() {
        let name = format!("{index}.test");
        suite.write(&name, format!("REQUIRES: {expression}\nRUN: echo\n"));
        let verdict = match value {
            "true" => "PASS",
            "false" => "UNSUPPORTED",
            _ => "UNRESOLVED",
        };
        expected.push((name, verdict));
    }
    let expected: Vec<_> =
        expected.iter().map(|(name, verdict)| (name.as_str(), *verdict)).collect();
    suite.run(&["."]).assert_verdicts(&expected);
}

#[track_caller]
fn assert_unresolved(test: impl AsRef<[u8]>, message: &str) {
    let ran = Scratch::yaml("").file("t.test", test).run(&[".", "-v"]);
    ran.assert_verdicts(&[("t.test", "UNRESOLVED")]).assert_says(message);
}

#[test]
fn a_malformed_directive_names_its_line_and_cause() {
    assert_unresolved(
        "RUN: echo\nXFAIL: a b\n",
        "in expression: 'a b'\nin XFAIL: directive on test line 2",
    );
    assert_unresolved(
        "\nRUN: %if a %{ x\n",
        "'%}' is missing for %if substitution\nin RUN: directive on test line 2",
    );
    assert_unresolved(
        "REDEFINE: %{a} = 1\nRUN: echo\n",
        "No substitution for '%{a}' is defined before 'REDEFINE:' directive at line 1",
    );
    assert_unresolved(
        "RUN: echo \\\nDEFINE: %{a} = 1\nRUN: b\n",
        "unterminated 'RUN:' directive (with '\\') at line 1",
    );
    assert_unresolved("RUN: echo\rRUN: not echo\r", "bare carriage return");
    assert_unresolved(b"\xff\xfeR\0U\0N\0:\0", "the file is UTF-16");
}

#[test]
fn nesting_and_growth_have_limits() {
    assert_unresolved(
        format!("REQUIRES: {}a\nRUN: echo\n", "(!".repeat(100_000)),
        "nested more than 200 deep",
    );
    assert_unresolved(
        format!("RUN: {}\n", "%if a %{".repeat(100_000)),
        "nested more than 200 deep",
    );
    assert_unresolved("DEFINE: %{a} = %{a}%{a}%{a}%{a}%{a}%{a}\nRUN: %{a}\n", "longer than 16 MiB");
    assert_unresolved(
        "DEFINE: %{a} = x%{a}\nRUN: %{a}\n",
        "did not complete in the provided recursion limit",
    );
}

/// Each folder has one pattern, and its test holds our result to that of Python's own `re.sub`.
#[test]
fn substitution_keys_are_python_regexes() {
    let patterns = r"ab \bab\b (?<![-.])\bab\b(?!\.) a{b} a{2}b a{,1}b7 a[[&]b a[]-]b (?i)a_b \<ab\> ab\d+
        aa?b q|78 a[^\w\s]b \x61\055b a(?#c),b (?P<n>a)(?P=n)b a[&-]b b*?7 (a)(,)b";
    let suite = Scratch::python("");
    for (index, pattern) in patterns.split_whitespace().enumerate() {
        let config = format!(
            r#"
import re
from lit.TestingConfig import SubstituteCaptures
text = "qab-ab .ab ab. a{{b}} aab a[b a&b a-b A_B <ab> ab78 a,b"
value = r"<\g<0>>"
config.substitutions += [("%GOT", text), (r"{pattern}", SubstituteCaptures(value))]
config.substitutions += [("%WANT", re.sub(r"{pattern}", value, text))]
"#
        );
        suite.write(&format!("{index}/lit.local.cfg"), config);
        suite.write(
            &format!("{index}/t.test"),
            "RUN: echo '%WANT' > %t\nRUN: echo '%GOT' > %t.2\nRUN: diff %t %t.2\n",
        );
    }
    suite.run(&[".", "-v"]).assert_code(0).assert_says("Passed: 20 ");
}
