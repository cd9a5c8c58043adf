//! Which files a command line may refer to. It errs on the side of too many.

use std::path::{Path, PathBuf};

use crate::paths::{normalize, resolve_links};

/// Stands for `%t` while a line is split, since that path may hold spaces.
const TEMP: &str = "\u{10fff3}";
/// Programs that judge a file, or feed it to one that does.
const CHECKERS: [&str; 8] = ["filecheck", "grep", "diff", "cmp", "count", "cat", "test", "ls"];

pub struct Words(pub Vec<Word>);

pub struct Word {
    pub text: String,
    pub is_temporary: bool,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Argument,
    /// After `>` or `-o`.
    Overwritten,
    AppendedTo,
    /// An argument of `rm` or `mkdir`, which says nothing of what fills it.
    Cleared,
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
    /// The same mention with its links followed, even to a file that has been moved aside.
    pub fn through_links(&self) -> Self {
        const MOST_LINKS: usize = 40;
        let target =
            |link: &PathBuf| Some(resolve_links(&link.parent()?.join(link.read_link().ok()?)));
        let chain = std::iter::successors(Some(resolve_links(&self.path)), target);
        Self { path: chain.take(MOST_LINKS).last().unwrap_or_default(), ..*self }
    }

    pub fn may_refer_to(&self, file: &Path) -> bool {
        // A `%t` or `%t.dir` that is no file may be the start of the names that a tool reads.
        let is_prefix = || self.is_glob || (self.is_temporary && !self.path.is_file());
        self.path.starts_with(file) || (starts_with_text(file, &self.path) && is_prefix())
    }
}

impl Words {
    /// `temp_name` is the value of `%t`.
    pub fn of(command: &str, temp_name: &str) -> Self {
        let command = command.replace(temp_name, TEMP).replace("%{readfile:", " ");
        let is_boundary = |c: char| c.is_whitespace() || "|&;<>=,(){}".contains(c);
        let mut words = Vec::new();
        let (mut arrows, mut follows_option) = (0, false);
        let mut clears = false;
        for piece in command.replace(['"', '\''], "").split_inclusive(is_boundary) {
            let word = piece.trim_end_matches(is_boundary);
            if !word.is_empty() {
                let is_stream = matches!(word, "1" | "2") || word.starts_with("/dev/");
                let is_output = follows_option
                    || word.strip_prefix("-o").is_some_and(|rest| rest.starts_with(TEMP));
                let role = match std::mem::take(&mut arrows) {
                    1 if !is_stream => Role::Overwritten,
                    2 if !is_stream => Role::AppendedTo,
                    _ if is_output => Role::Overwritten,
                    _ if clears => Role::Cleared,
                    _ => Role::Argument,
                };
                // An option may be joined to its value, as in `-I%t.dir`.
                let from_temp = word.find(TEMP).map(|start| word[start..].replace(TEMP, temp_name));
                let is_temporary = from_temp.is_some();

                words.push(Word {
                    text: from_temp.unwrap_or_else(|| word.into()),
                    is_temporary,
                    role,
                });
                (follows_option, clears) = (word == "-o", clears || matches!(word, "rm" | "mkdir"));
            }
            arrows += usize::from(piece.ends_with('>'));
            if piece.ends_with(['|', '&', ';']) {
                clears = false;
            }
        }
        Self(words)
    }

    pub fn is_check(&self) -> bool {
        self.0.iter().any(|word| !word.is_temporary && CHECKERS.contains(&&*plain_name(&word.text)))
    }

    pub fn names_an_output(&self) -> bool {
        self.0.iter().any(|word| word.role != Role::Argument)
    }

    pub fn mentions(self, cwd: &Path) -> impl Iterator<Item = Mention> {
        // A check such as `ls | count 0` looks at the folder without naming it.
        let lists_folder = self.0.iter().any(|word| matches!(&*word.text, "ls" | "find"));
        let folder = lists_folder.then(|| Word {
            text: ".".into(),
            is_temporary: false,
            role: Role::Argument,
        });
        let words = self.0.into_iter().chain(folder).filter(|word| !word.text.starts_with('-'));
        words.map(move |word| {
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

/// Whether a line is one FileCheck, with no output but the transcript.
pub fn only_reads(command: &str) -> bool {
    let program = command.split_whitespace().next().unwrap_or_default();
    plain_name(program) == "filecheck" && !command.contains(['|', '&', ';', '>'])
}

/// The same for `/usr/bin/FileCheck-22` and `filecheck.exe`.
fn plain_name(program: &str) -> String {
    let name = program.rsplit(['/', '\\']).next().unwrap_or(program).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '-').into()
}

pub fn starts_with_text(path: &Path, start: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().starts_with(start.as_os_str().as_encoded_bytes())
}
