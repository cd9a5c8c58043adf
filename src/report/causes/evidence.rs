//! Finds the line of a program's output that says what went wrong.

use regex::{Captures, Regex};

use crate::text::{file_name, static_regex};

/// A line of a file that a message points at.
#[derive(Clone, Debug)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

#[derive(Debug, Default)]
pub struct Evidence {
    /// Without its place, and without the name of the program that printed it.
    pub message: String,
    pub place: Option<Place>,
    /// What else helps with this one failure.
    pub detail: Option<String>,
}

impl Evidence {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Takes the place from the groups `file` and `line`.
    fn at(message: impl Into<String>, found: &Captures<'_>) -> Self {
        let place = found.name("file").zip(found.name("line")).and_then(|(file, line)| {
            Some(Place { file: file.as_str().trim().into(), line: line.as_str().parse().ok()? })
        });
        Self { place, ..Self::new(message) }
    }

    pub fn with_detail(self, detail: Option<&str>) -> Self {
        Self { detail: detail.map(Into::into).or(self.detail), ..self }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", file_name(&self.file), self.line)
    }
}

/// Matches only the lines that hold `word`: output can be long, and most patterns never compile.
fn find<'t>(
    output: &'t str,
    word: &str,
    pattern: impl Fn() -> &'static Regex,
) -> Option<(Captures<'t>, &'t str)> {
    let mut rest = output;
    loop {
        let at = memchr::memmem::find(rest.as_bytes(), word.as_bytes())?;
        let from_line = &rest[rest[..at].rfind('\n').map_or(0, |newline| newline + 1)..];
        let line;
        (line, rest) = from_line.split_once('\n').unwrap_or((from_line, ""));
        if let Some(found) = pattern().captures(line.trim_end()) {
            return Some((found, rest));
        }
    }
}

/// A report that explains a crash, and is the same whichever program made it.
pub fn fatal_report(output: &str) -> Option<Evidence> {
    sanitizer(output).or_else(|| assertion(output)).or_else(|| exception(output))
}

fn sanitizer(output: &str) -> Option<Evidence> {
    let summary = || {
        static_regex!(
            r"SUMMARY: (?<tool>\w+Sanitizer): (?<kind>[A-Za-z][A-Za-z -]*?)(?: (?<file>\S+?):(?<line>\d+)\S*| \(.*\))?(?<function> in .*)?$"
        )
    };
    let heading = || {
        static_regex!(
            r"(?:ERROR|WARNING): (?<tool>\w+Sanitizer): (?<kind>[A-Za-z -]+?)(?: on | \(|:|$)"
        )
    };
    let undefined = || static_regex!(r"^(?<file>.+?):(?<line>\d+):\d+: runtime error: (?<kind>.*)");
    let (found, _) = find(output, ": runtime error: ", undefined)
        .or_else(|| find(output, "Sanitizer: ", summary))
        .or_else(|| find(output, "Sanitizer: ", heading))?;
    let text = |group| found.name(group).map(|text| text.as_str());
    let tool = text("tool").unwrap_or("UndefinedBehaviorSanitizer");
    let message = format!("{tool}: {}{}", &found["kind"], text("function").unwrap_or_default());
    Some(Evidence::at(message, &found))
}

fn assertion(output: &str) -> Option<Evidence> {
    let glibc = || {
        static_regex!(
            r"(?<file>(?:[A-Za-z]:)?[^: ]+):(?<line>\d+): .*Assertion [`'](?<test>.*)[`'] failed"
        )
    };
    let apple_or_microsoft = || {
        static_regex!(
            r"Assertion failed: (?:\((?<inner>.*)\), function .*|(?<test>.*)), file (?<file>.*), line (?<line>\d+)"
        )
    };
    let unreachable = || static_regex!(r"UNREACHABLE executed at (?<file>.*):(?<line>\d+)");
    if let Some((found, _)) = find(output, "UNREACHABLE", unreachable) {
        return Some(Evidence::at("UNREACHABLE executed", &found));
    }
    let (found, _) = find(output, "Assertion ", glibc)
        .or_else(|| find(output, "Assertion failed", apple_or_microsoft))?;
    let test = found.name("test").or(found.name("inner"))?.as_str();
    Some(Evidence::at(format!("assertion failed: {test}"), &found))
}

fn exception(output: &str) -> Option<Evidence> {
    let thrown = || {
        static_regex!(
            r"terminate called after throwing an instance of '(?<gnu>.*)'|terminating (?:due to|with) uncaught exception of type (?<llvm>.*)"
        )
    };
    if let Some((found, rest)) = find(output, "terminat", thrown) {
        let kind = found.name("gnu").or(found.name("llvm"))?.as_str();
        let what = rest.lines().next().and_then(|line| line.trim().strip_prefix("what():"));
        let what = what.map(|what| format!(": {}", what.trim())).unwrap_or_default();
        return Some(Evidence::new(format!("uncaught {kind}{what}")));
    }
    if let Some((_, traceback)) = output.rsplit_once("Traceback (most recent call last):\n") {
        let raised = traceback.lines().find(|line| !line.is_empty() && !line.starts_with(' '))?;
        return Some(Evidence::new(format!("uncaught {raised}")));
    }
    let (found, _) = find(output, "LLVM ERROR: ", || static_regex!("LLVM ERROR: .*"))?;
    Some(Evidence::new(&found[0]))
}

/// A program or a library that is not there.
pub fn missing(output: &str) -> Option<Evidence> {
    let program = || static_regex!(r"(?:^|: )'?(?<name>[^' ]+)'?: (?:command )?not found$");
    let batch = || static_regex!(r"^'(?<name>.+)' is not recognized as an internal or external");
    let by_path = || static_regex!(r"\.script: line \d+: (?<name>\S+): No such file or directory$");
    let under_not = || static_regex!(r"^error: unable to find `(?<name>.+)' in PATH");
    let library = || static_regex!(r"error while loading shared libraries: (?<name>[^:]+)");
    if let Some((found, _)) = find(output, "shared libraries", library) {
        return Some(Evidence::new(format!("missing library: {}", file_name(&found["name"]))));
    }
    let (found, _) = find(output, "not found", program)
        .or_else(|| find(output, "not recognized", batch))
        .or_else(|| find(output, ".script: ", by_path))
        .or_else(|| find(output, " in PATH", under_not))?;
    Some(Evidence::new(format!("missing program: {}", file_name(&found["name"]))))
}

/// The first error of a compiler, a linker, GoogleTest or any tool that words errors as they do.
pub fn error(output: &str) -> Option<Evidence> {
    let undefined = || static_regex!("undefined reference to .*");
    let error = || {
        static_regex!(
            r"^(?:(?<file>.+?)(?::|\()(?<line>\d+)(?:[:,]\d+)?\)? ?: |\S+ ?: )*?(?:fatal )?(?<kind>(?:error|Error|ERROR)(?: [A-Z]+\d+)?): *(?<message>.+)"
        )
    };
    let expectation = || static_regex!(r"^(?<file>.+):(?<line>\d+)(?:: Failure)?$");
    if let Some((found, _)) = find(output, "undefined reference", undefined) {
        return Some(Evidence::new(format!("error: {}", &found[0])));
    }
    // A case's own result has the text of GoogleTest's report, where the place stands alone.
    let of_case = || find(output.split_once(" --gtest_filter=")?.1, ":", expectation);
    if let Some((found, rest)) = find(output, ": Failure", expectation).or_else(of_case) {
        let detail = Vec::from_iter(rest.lines().take_while(|line| !line.is_empty()).take(5));
        let evidence = Evidence::at("a GoogleTest expectation failed", &found);
        return Some(evidence.with_detail(Some(&detail.join(" "))));
    }
    let (found, rest) = find(output, "rror", error).or_else(|| find(output, "ERROR", error))?;
    let message = format!("{}: {}", &found["kind"], found["message"].trim_end_matches([':', ' ']));
    let evidence = Evidence::at(message, &found);
    // clang's `-verify` lists the diagnostics under its message.
    let listed = || {
        static_regex!(r"^ +(?:File (?<file>.+?) )?Line (?<line>\d+)[^:]*(?::\d+\))?: (?<text>.*)")
    };
    let next = rest.lines().next().filter(|_| found[0].ends_with(':')).unwrap_or_default();
    Some(match find(next, "Line ", listed) {
        Some((item, _)) => Evidence::at(evidence.message, &item).with_detail(Some(&item["text"])),
        None => evidence.with_detail(Some(next).filter(|next| !next.trim().is_empty())),
    })
}

/// Where FileCheck's own messages start, in output that it shares with other programs.
pub fn start_of_filecheck(output: &str) -> Option<usize> {
    let own = static_regex!(
        r"(?m)^(?:FileCheck error: |error: no check strings|Could not open (?:check|input) file|.*: error: (?:[\w-]+: (?:ex\w+ string|is (?:not )?on the)|undefined variable|found ))"
    );
    own.find(output).map(|found| found.start())
}

/// FileCheck's first complaint. `producer` is the program whose output it read.
pub fn filecheck(output: &str, producer: Option<&str>) -> Option<Evidence> {
    let input = producer.map_or("its input".into(), |name| format!("the output of {name}"));
    if output.starts_with("FileCheck error: ") && output.contains("' is empty.") {
        return Some(Evidence::new(format!("FileCheck: {input} is empty")));
    }
    let located = || {
        static_regex!(
            r"^(?<file>.+?):(?<line>\d+):\d+: error: (?:(?<directive>[\w-]+): (?<mismatch>ex\w+ string|is (?:not )?on the).*|(?<message>.*))"
        )
    };
    let Some((found, rest)) = find(output, ": error: ", located) else {
        let first = output.lines().find(|line| !line.trim().is_empty())?;
        return Some(Evidence::new(format!("FileCheck: {}", first.trim_start_matches("error: "))));
    };
    let message = match found.name("mismatch").map(|words| words.as_str()) {
        Some("expected string") => format!("expected string not found in {input}"),
        Some("excluded string") => format!("excluded string found in {input}"),
        Some(_) => format!("a match is on the wrong line in {input}"),
        None => found["message"].into(),
    };
    let directive = rest.lines().next().map(|source| {
        let start = found.name("directive").and_then(|name| source.find(name.as_str()));
        &source[start.unwrap_or(0)..]
    });
    Some(Evidence::at(format!("FileCheck: {message}"), &found).with_detail(directive))
}

/// The part of its input that FileCheck quoted. For a program whose errors went down the pipe,
/// that is all that is left of them.
pub fn dumped_input(filecheck_output: &str) -> String {
    let dump = filecheck_output.split_once("\n<<<<<<\n").map_or("", |(_, dump)| dump);
    let numbered = dump.lines().filter_map(|line| {
        let (number, text) = line.trim_start().split_once(": ")?;
        number.parse::<u64>().is_ok().then_some(text)
    });
    Vec::from_iter(numbered).join("\n")
}
