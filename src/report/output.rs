//! Standard output that cannot stop a run: results and reports matter more than a closed pipe.

use std::fmt;
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

pub struct Output {
    stream: BufWriter<Stdout>,
    error: Option<io::Error>,
}

impl Output {
    pub fn stdout() -> Self {
        Self { stream: BufWriter::with_capacity(1 << 16, io::stdout()), error: None }
    }

    /// Lets `write!` and `writeln!` be used without a result to handle.
    pub fn write_fmt(&mut self, text: fmt::Arguments<'_>) {
        if self.error.is_none() {
            self.error = self.stream.write_fmt(text).err();
        }
    }

    pub fn flush(&mut self) {
        if self.error.is_none() {
            self.error = self.stream.flush().err();
        }
    }

    /// Fails if output was lost that someone wanted; a reader that left did not.
    pub fn close(mut self) -> anyhow::Result<()> {
        self.flush();
        match self.error.filter(|error| error.kind() != ErrorKind::BrokenPipe) {
            Some(error) => anyhow::bail!("cannot write to standard output: {error}"),
            None => Ok(()),
        }
    }
}
