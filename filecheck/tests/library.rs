//! The library as another project would use it.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};

use filecheck::cli::{Host, Invocation, Output, UsageError};
use filecheck::{CheckFile, Dump, ErrorKind, Kind, Options, Style, directives};

fn parse(text: &str) -> CheckFile {
    CheckFile::parse("checks", text, &Options::default()).unwrap()
}

#[test]
fn one_file_checks_many_inputs_on_many_threads() {
    let file = parse("CHECK: n=[[#N:]]\nCHECK-NEXT: n=[[#N+1]];");
    std::thread::scope(|scope| {
        for n in 0..4 {
            let file = &file;
            scope.spawn(move || {
                let passes =
                    |next: i32| file.check("in", format!("n={n}\nn={next};")).unwrap().passed();
                assert_eq!((passes(n + 1), passes(n + 2)), (true, false));
            });
        }
    });
}

#[test]
fn failures_name_their_directives() {
    let options = Options {
        check_prefixes: vec!["A".into(), "B".into()],
        implicit_check_not: vec!["warning".into()],
        ..Options::default()
    };
    let text =
        "A-LABEL: f\nB-NEXT: x\nA-LABEL: g\nB-COUNT-2: y\nA-LABEL: h\nA: [[V]]\nA-LABEL: i\n";
    let file = CheckFile::parse("checks", text, &options).unwrap();
    let report = file.check("in", "f\n\nx\ng\ny\nh\ni\nwarning\n").unwrap();
    let failures: Vec<_> = report
        .failures()
        .into_iter()
        .map(|f| (f.directive.prefix, f.directive.kind, f.directive.line, f.input_line, f.message))
        .collect();
    let expected = [
        ("B", Kind::Next, 2, 3, "B-NEXT: is not on the line after the previous match"),
        ("B", Kind::Count(2), 4, 5, "B-COUNT: expected string not found in input (2 out of 2)"),
        ("A", Kind::Plain, 6, 6, "undefined variable: V"),
        ("IMPLICIT-CHECK", Kind::Not, 0, 8, "IMPLICIT-CHECK-NOT: excluded string found in input"),
    ];
    assert_eq!(failures, expected.map(|(p, k, l, i, m)| (p.to_owned(), k, l, i, m.to_owned())));
}

#[test]
fn a_report_renders_in_any_style() {
    let file = parse("CHECK-NOT: b");
    let report = file.check("in", "abc\n").unwrap();
    let messages = "checks:1:12: error: CHECK-NOT: excluded string found in input\n\
                    CHECK-NOT: b\n           ^\nin:1:2: note: found here\nabc\n ^\n";
    assert_eq!(
        report.render(&Style { dump: Dump::Never, ..Style::default() }),
        messages.as_bytes()
    );
    let dump = "       1: abc \nnot:1      !   error: no match expected\n>>>>>>\n";
    assert!(
        report.to_string().starts_with(messages) && report.to_string().ends_with(dump),
        "{report}"
    );
}

#[test]
fn errors_have_a_kind_and_a_line() {
    let error = CheckFile::parse("checks", "\nCHECK: {{(}}", &Options::default()).unwrap_err();
    assert_eq!((error.kind(), error.line()), (ErrorKind::Invalid, Some(2)));
    assert!(error.to_string().starts_with("checks:2:10: error: invalid regex: parentheses not"));
    assert_eq!(parse("CHECK: a").check("in", "").unwrap_err().kind(), ErrorKind::EmptyInput);
    let too_large =
        parse("CHECK: a\nCHECK: {{(((.{99}){99}){99})}}").check("in", "ab").unwrap_err();
    assert_eq!((too_large.kind(), too_large.line()), (ErrorKind::Limit, Some(2)));
}

#[test]
fn directives_are_listed_without_their_patterns() {
    let text = "// CHECK: {{(\r\n// COM: CHECK: no\r\n// CHECK_NEXT: no\r\n// GPU: no\r\nCHECK-DAG{LITERAL}: x";
    let listed = directives(text.as_bytes(), &Options::default());
    let listed: Vec<_> = listed.iter().map(|d| (d.prefix.as_str(), d.kind, d.line)).collect();
    assert_eq!(listed, [("CHECK", Kind::Plain, 1), ("CHECK", Kind::Dag, 5)]);
}

#[test]
fn the_deepest_nesting_fits_a_small_stack() {
    let nest =
        |open: &str, inside: &str, close: &str| open.repeat(199) + inside + &close.repeat(199);
    let text =
        format!("CHECK: {{{{{}}}}}=[[#{}]]", nest("(x|", "a", ")*"), nest("add(1,", "1", ")"));
    let check = move || parse(&text).check("in", "ax=200").unwrap().passed();
    assert!(std::thread::Builder::new().stack_size(1 << 20).spawn(check).unwrap().join().unwrap());
}

struct Texts<'a>(&'a str, &'a str);

impl Host for Texts<'_> {
    fn open_file(&mut self, _: &OsStr) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.0.as_bytes()))
    }

    fn open_stdin(&mut self) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.1.as_bytes()))
    }

    fn stderr_is_terminal(&self) -> bool {
        false
    }
}

fn invocation(flag: &str) -> Result<Invocation, UsageError> {
    Invocation::parse(&["FileCheck", "checks", flag].map(OsString::from), None)
}

fn run(mut texts: Texts, interrupted: &(dyn Fn() -> bool + Sync)) -> Output {
    invocation("--check-prefixes=CHECK,CHECK-GPU").unwrap().run(&mut texts, interrupted)
}

#[test]
fn an_interruption_ends_each_kind_of_long_search() {
    let line = format!("{}-{}b\n", "a".repeat(40), "a".repeat(3000));
    for pattern in
        ["-COUNT-2000000000: {{x*}}", ": {{(a*)*(a*)*(a*)*-\\1\\2\\3b}}", ": {{((a?){50}){200}b}}"]
    {
        let polls = AtomicUsize::new(0);
        let text = format!("CHECK-GPU{pattern}\nCHECK: b\n");
        let output = run(Texts(&text, &line), &|| polls.fetch_add(1, Ordering::Relaxed) >= 5);
        assert_eq!(
            (output.exit_code, &output.stderr[..]),
            (2, &b"FileCheck error: interrupted\n"[..])
        );
    }
}

#[test]
fn what_a_newer_filecheck_might_know_is_reported() {
    for (line, expected) in [
        ("CHECK-SOON: a", true),
        ("CHECK-NEXT{FUZZY}: a", true),
        ("CHECK-GPU-NOT: z", false),
        ("COM: CHECK-SOON: a", false),
        ("the CHECK-SOON lines, and CHECKS: too", false),
    ] {
        let output = run(Texts(&format!("CHECK: a\nCHECK-GPU: b\n{line}\n"), "a b"), &|| false);
        assert_eq!((output.exit_code, output.resembles_unknown_directive), (0, expected), "{line}");
    }
    assert!(matches!(invocation("--soon"), Err(UsageError::UnknownFlag(_))));
    assert!(matches!(invocation("--dump-input=soon"), Err(UsageError::Invalid(_))));
    assert!(invocation("--version").unwrap().prints_about_itself());
}
