//! Which files a command line may refer to. It errs on the side of too many.

use std::path::{Path, PathBuf};

use crate::paths::normalize;

/// Stands for `%t` while a line is split, since that path may hold spaces.
const TEMP: &str = "\u{10fff3}";

pub struct Words {
    words: Vec<Word>,
}

struct Word {
    text: String,
    is_temporary: bool,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Argument,
    Overwritten,
    AppendedTo,
}

/// A path that a line names.
pub struct Mention {
    /// For a glob, what comes before the first wildcard.
    pub path: PathBuf,
    pub role: Role,
    pub is_relative: bool,
    is_glob: bool,
    is_temporary: bool,
}

impl Mention {
    pub fn may_refer_to(&self, file: &Path) -> bool {
        // A `%t` or `%t.dir` that is no file may be the start of the names that a tool reads.
        let is_prefix = || self.is_glob || (self.is_temporary && !self.path.is_file());
        self.path.starts_with(file) || (starts_with_text(file, &self.path) && is_prefix())
    }
}

impl Words {
    /// `temp_name` is the value of `%t`.
    pub fn of(command: &str, temp_name: &str) -> Self {
        let command = command.replace(temp_name, TEMP).replace(['"', '\''], "");
        let mut words = Vec::new();
        let mut arrows = 0;
        let is_boundary = |c: char| c.is_whitespace() || "|&;<>=,()".contains(c);
        for piece in command.split_inclusive(is_boundary) {
            let word = piece.trim_end_matches(is_boundary);
            if !word.is_empty() {
                let is_stream = matches!(word, "1" | "2") || word.starts_with("/dev/");
                let role = match std::mem::take(&mut arrows) {
                    1 if !is_stream => Role::Overwritten,
                    2 if !is_stream => Role::AppendedTo,
                    _ => Role::Argument,
                };
                // An option may be joined to its value, as in `-o%t.o`.
                let from_temp = word.find(TEMP).map(|start| word[start..].replace(TEMP, temp_name));
                let is_temporary = from_temp.is_some();
                words.push(Word {
                    text: from_temp.unwrap_or_else(|| word.into()),
                    is_temporary,
                    role,
                });
            }
            arrows += usize::from(piece.ends_with('>'));
        }
        Self { words }
    }

    /// The words that the line may read.
    pub fn inputs(&self) -> impl Iterator<Item = &String> {
        self.words.iter().filter(|word| word.role == Role::Argument).map(|word| &word.text)
    }

    /// The words that can be a file made by the test.
    pub fn outputs(self) -> impl Iterator<Item = String> {
        let outputs =
            self.words.into_iter().filter(|word| word.is_temporary || word.role != Role::Argument);
        outputs.map(|word| word.text)
    }

    pub fn mentions(self, cwd: &Path) -> impl Iterator<Item = Mention> {
        self.words.into_iter().filter(|word| !word.text.starts_with('-')).map(|word| {
            let literal = Path::new(word.text.split(['*', '?']).next().unwrap_or_default());
            Mention {
                path: normalize(cwd, literal),
                role: word.role,
                is_relative: literal.is_relative(),
                is_glob: literal.as_os_str().len() < word.text.len(),
                is_temporary: word.is_temporary,
            }
        })
    }
}

pub fn starts_with_text(path: &Path, start: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(start.as_os_str().as_encoded_bytes())
}
