//! What the shell saw while it ran a script, command by command.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// One run of a script, from its first line to its end or first failure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub lines: Vec<LineRecord>,
    /// The status of the last line that ran; minus the signal's number for a signal.
    pub exit_code: i64,
    /// The time limit in seconds, if it was reached.
    pub reached_timeout: Option<u64>,
    /// An external shell runs the whole script as one command, and leaves `lines` empty.
    pub external: Option<CommandRecord>,
    /// Remarks on the attempt as a whole, such as a leaked process.
    pub notes: Vec<String>,
    /// What `--update-tests` changed after this attempt.
    pub update: Option<String>,
}

/// A command line of a script, with its substitutions expanded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// Where the line came from, as the transcript words it: `RUN: at line 3`.
    pub origin: String,
    /// All that follows the directive's colon. The transcript trims it.
    pub command: String,
}

impl Line {
    /// The origin of a line that a Python format made and gave none.
    pub const UNMARKED: &str = "command line";

    /// The line's number in the test file, if it came from there.
    pub fn number(&self) -> Option<u32> {
        self.origin.rsplit_once(" at line ")?.1.parse().ok()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineRecord {
    pub line: Line,
    /// The variant that the line ran on; none for a line that all variants share.
    pub variant: Option<Arc<str>>,
    /// In the order started. The stages of a pipeline are adjacent.
    pub commands: Vec<CommandRecord>,
    pub exit_code: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CommandRecord {
    /// The words as written: with `env`, `not` and `!`, and with globs unexpanded.
    pub words: Vec<String>,
    /// Whether the command is a later stage of the same pipeline as the record before it.
    pub continues_pipeline: bool,
    /// How the program itself ended.
    pub ending: Ending,
    /// The status that counts and is shown, after `not` and `!` have been applied.
    pub exit_code: i64,
    pub timed_out: bool,
    pub stdout: Captured,
    pub stderr: Captured,
    /// For a failed command, the files that its pipeline wrote by redirection, named as written.
    pub redirected: Vec<(String, Captured)>,
    /// Remarks of ours, each shown as a line of its own.
    pub notes: Vec<String>,
}

const OWN_STATUS_NOTE: &str = "the program's own status was ";

impl CommandRecord {
    /// A crash under `not` is shown as status 1, just as a success is. This note tells them apart.
    pub fn note_on_ending(&self) -> Option<String> {
        let own = match self.ending {
            Ending::Signaled(signal) => -i64::from(signal),
            Ending::Exited(status) if !(0..256).contains(&status) => status,
            _ => return None,
        };
        (![0, own].contains(&self.exit_code)).then(|| format!("{OWN_STATUS_NOTE}{own}"))
    }

    pub fn ending_in_note(note: &str) -> Option<Ending> {
        note.strip_prefix(OWN_STATUS_NOTE)?.parse().ok().map(Ending::Exited)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// On Windows this is the whole unsigned status, such as `0xc0000005`.
    Exited(i64),
    Signaled(i32),
    /// The shell refused the command or could not start it; `stderr` says why.
    NotStarted,
}

impl Ending {
    /// The number that lit shows: minus the signal's number for a signal.
    pub fn status(self) -> i64 {
        match self {
            Self::Exited(code) => code,
            Self::Signaled(signal) => -i64::from(signal),
            Self::NotStarted => 127,
        }
    }
}

impl Default for Ending {
    fn default() -> Self {
        Self::Exited(0)
    }
}

/// Output of any size in bounded memory: its start, its end, and how much lay between.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Captured {
    #[serde(with = "as_base64")]
    pub head: Vec<u8>,
    pub omitted: u64,
    /// Empty when nothing was omitted.
    #[serde(with = "as_base64")]
    pub tail: Vec<u8>,
}

impl Captured {
    pub fn total_len(&self) -> u64 {
        (self.head.len() + self.tail.len()) as u64 + self.omitted
    }
}

impl<T: Into<Vec<u8>>> From<T> for Captured {
    fn from(whole: T) -> Self {
        Self { head: whole.into(), ..Self::default() }
    }
}

/// JSON would spell out each byte as a number.
mod as_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(input)?).map_err(de::Error::custom)
    }
}
