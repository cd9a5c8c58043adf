//! A private line to a Python process, carrying one JSON message a line. Standard output and error
//! stay the process's own, since configs and formats print.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command};

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(unix)]
type Reader = std::os::unix::net::UnixStream;
#[cfg(windows)]
type Reader = io::PipeReader;

#[derive(Debug)]
pub struct Channel {
    reader: BufReader<Reader>,
    #[cfg(windows)]
    writer: io::PipeWriter,
    line: Vec<u8>,
}

#[cfg(unix)]
impl Channel {
    /// The child finds a socket in place of its standard input.
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let (ours, theirs) = Reader::pair()?;
        let child = command.stdin(std::os::fd::OwnedFd::from(theirs)).spawn()?;
        drop(command);
        Self { reader: BufReader::new(ours), line: Vec::new() }.greet(child)
    }

    fn writer(&mut self) -> &mut impl Write {
        self.reader.get_mut()
    }
}

#[cfg(windows)]
impl Channel {
    /// Only the three standard handles can be inherited. So the child writes to its standard
    /// input, and copies the handle that it reads from out of this process.
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        use std::os::windows::io::AsRawHandle;

        let (reader, their_writer) = io::pipe()?;
        let (their_reader, writer) = io::pipe()?;
        command.arg(std::process::id().to_string());
        command.arg((their_reader.as_raw_handle() as usize).to_string());
        let child = command.stdin(their_writer).spawn()?;
        drop(command);
        Self { reader: BufReader::new(reader), writer, line: Vec::new() }.greet(child)
    }

    fn writer(&mut self) -> &mut impl Write {
        &mut self.writer
    }
}

impl Channel {
    /// A process first sends its id.
    fn greet(mut self, mut child: Child) -> io::Result<(Child, Self)> {
        match self.receive::<u32>() {
            Ok(_) => Ok((child, self)),
            Err(_) => Err(io::Error::other(format!("it ended with {}", child.wait()?))),
        }
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.writer().write_all(&line)
    }

    /// Fails with `InvalidData` for a message of the wrong shape, else if the process has gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.line.clear();
        self.reader.read_until(b'\n', &mut self.line)?;
        if self.line.last() != Some(&b'\n') {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(serde_json::from_slice(&self.line)?)
    }
}
