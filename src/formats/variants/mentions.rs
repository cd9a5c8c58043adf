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
    is_redirected_to: bool,
}

/// A path that a line names.
pub struct Mention {
    /// For a glob, what comes before the first wildcard.
    pub path: PathBuf,
    pub is_glob: bool,
    pub is_redirected_to: bool,
}

impl Words {
    /// `temp_name` is the value of `%t`.
    pub fn of(command: &str, temp_name: &str) -> Self {
        let command = command.replace(temp_name, TEMP).replace(['"', '\''], "");
        let mut words = Vec::new();
        let mut is_redirected_to = false;
        let is_boundary = |c: char| c.is_whitespace() || "|&;<>=,()".contains(c);
        for piece in command.split_inclusive(is_boundary) {
            let word = piece.trim_end_matches(is_boundary);
            if !word.is_empty() {
                // An option may be joined to its value, as in `-o%t.o`.
                let from_temp = word.find(TEMP).map(|start| word[start..].replace(TEMP, temp_name));
                words.push(Word {
                    is_temporary: from_temp.is_some(),
                    text: from_temp.unwrap_or_else(|| word.into()),
                    is_redirected_to,
                });
                is_redirected_to = false;
            }
            is_redirected_to |= piece.ends_with('>');
        }
        Self { words }
    }

    pub fn all(&self) -> impl Iterator<Item = &String> {
        self.words.iter().map(|word| &word.text)
    }

    /// The words that can be a file made by the test.
    pub fn outputs(self) -> impl Iterator<Item = String> {
        self.words
            .into_iter()
            .filter(|word| word.is_temporary || word.is_output())
            .map(|word| word.text)
    }

    pub fn mentions(&self, cwd: &Path) -> impl Iterator<Item = Mention> {
        self.words.iter().filter(|word| !word.text.starts_with('-')).map(|word| {
            let literal = word.text.split(['*', '?']).next().unwrap_or_default();
            Mention {
                path: normalize(cwd, Path::new(literal)),
                is_glob: literal.len() < word.text.len(),
                is_redirected_to: word.is_output(),
            }
        })
    }
}

impl Word {
    fn is_output(&self) -> bool {
        self.is_redirected_to
            && !matches!(&*self.text, "1" | "2")
            && !self.text.starts_with("/dev/")
    }
}
