//! Makes a message short enough to show, or general enough to be shared by other failures.

use regex::Captures;

use crate::outcome::TestName;
use crate::text::{file_name, static_regex};

const LENGTH_LIMIT: usize = 200;

/// Without what differs from test to test: paths, addresses, numbers and options' values.
pub fn general(message: &str) -> String {
    let varying = static_regex!(
        r#"(?x)
        (?<option> (?:^|[\x20'"])--?[\w-]+= ) [^\x20'"]+
        | (?<path> (?:\b[A-Za-z]:)? [\w.+%@~-]* [/\\] [\w.+%@~/\\-]* [\w/] | [\w.+-]+\.(?:tmp[\w.+-]*|(?:c|cc|cpp|h|hpp|s|ll|o|obj)\b) )
        | (?<address> \b0[xX][0-9a-fA-F]+\b | \b[0-9a-fA-F]{8,}\b )
        | (?<code> \b[A-Z]+[0-9]+\b )
        | \b[0-9]+\b"#
    );
    let replaced = varying.replace_all(message, |found: &Captures<'_>| {
        let text = &found[0];
        let kinds = ["option", "path", "address", "code"];
        match kinds.into_iter().find(|kind| found.name(kind).is_some()) {
            Some("option") => format!("{}<value>", &found["option"]),
            Some("path") if is_path(text) => "<path>".to_owned(),
            Some("address") => "<address>".to_owned(),
            Some(_) => text.to_owned(),
            None => "N".to_owned(),
        }
    });
    one_line(&replaced)
}

/// `and/or` is no path, nor is the option `/entry`.
fn is_path(text: &str) -> bool {
    text.contains(['.', '%']) || text.matches(['/', '\\']).count() > 1
}

/// With absolute paths cut to their file names.
pub fn brief(message: &str) -> String {
    let absolute = static_regex!(r#"(^|[ '"`(=])((?:[A-Za-z]:)?(?:[/\\]+[\w.+%@~-]+){2,})"#);
    let cut = |found: &Captures<'_>| format!("{}{}", &found[1], file_name(&found[2]));
    one_line(&absolute.replace_all(message, cut))
}

/// A result's name without its suite.
pub fn short_name(name: &TestName) -> String {
    one_line(&format!("{}{}", name.path, name.labels()))
}

/// Text from a test must not move the cursor, nor read as a test's name or a command to a CI server.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    let line = line.replace(" :: ", ": ").replace("##", "# #");
    match line.char_indices().nth(LENGTH_LIMIT) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
