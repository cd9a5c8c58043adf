//! What a command's words say: its program, its variables, and whether it is meant to fail.

use crate::text::file_name;

const OWN_PROGRAM: &str = "the test's program";

pub struct Words<'a> {
    /// `NAME=value` words, in one list for each `env`.
    pub environments: Vec<Vec<&'a str>>,
    pub is_negated: bool,
    pub expects_crash: bool,
    /// The program and its arguments.
    pub rest: &'a [String],
}

impl<'a> Words<'a> {
    pub fn read(all: &'a [String]) -> Self {
        let mut words =
            Self { environments: Vec::new(), is_negated: false, expects_crash: false, rest: all };
        while let [first, rest @ ..] = words.rest {
            let in_env = !words.environments.is_empty();
            words.rest = match tool_name(first) {
                "env" => {
                    words.environments.push(Vec::new());
                    rest
                }
                "not" | "!" => {
                    words.is_negated ^= true;
                    rest
                }
                "--crash" if words.is_negated => {
                    words.expects_crash = true;
                    rest
                }
                "-u" if in_env => rest.get(1..).unwrap_or_default(),
                "-i" if in_env => rest,
                _ if is_assignment(first) => {
                    words.environments.extend((!in_env).then(Vec::new));
                    words.environments.last_mut().into_iter().for_each(|env| env.push(first));
                    rest
                }
                _ => break,
            };
        }
        words.environments.retain(|variables| !variables.is_empty());
        words
    }

    /// Programs that tests build all have one name, so that their failures fall together.
    pub fn program(&self) -> &'a str {
        match self.rest.first() {
            None => "the script",
            Some(path) if is_built_by_test(path) => OWN_PROGRAM,
            Some(_) if self.is_filecheck() => "FileCheck",
            Some(path) => tool_name(path),
        }
    }

    pub fn is_filecheck(&self) -> bool {
        let name = self.rest.first().map_or("", |path| tool_name(path));
        name.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("filecheck"))
            && !name.contains(".tmp")
    }
}

/// At or under `%t`, or in the folder that the test changed to.
fn is_built_by_test(path: &str) -> bool {
    let mut from_output = path.split(['/', '\\']).skip_while(|part| *part != "Output");
    from_output.any(|part| part.contains(".tmp"))
        || file_name(path).contains(".tmp")
        || path.starts_with("./")
}

fn tool_name(path: &str) -> &str {
    let name = file_name(path);
    name.strip_suffix(".exe").or(name.strip_suffix(".EXE")).unwrap_or(name)
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    })
}
