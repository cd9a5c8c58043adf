//! A private line to a Python process, carrying one JSON message a line. Standard output and error
//! stay the process's own, since configs and formats print.

use std::io::{self, BufRead, BufReader, Write};
#[cfg(unix)]
use std::os::fd::OwnedFd;
use std::process::{Child, Command};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::memory::Memory;

#[cfg(unix)]
type Reader = std::os::unix::net::UnixStream;
#[cfg(windows)]
type Reader = io::PipeReader;

pub struct Channel {
    reader: BufReader<Reader>,
    #[cfg(windows)]
    writer: io::PipeWriter,
    line: Vec<u8>,
    pid: u32,
    pub memory: Memory,
}

#[cfg(unix)]
impl Channel {
    /// The child finds a socket in place of its standard input.
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let (channel, theirs) = Self::pair()?;
        let child = command.stdin(theirs).spawn()?;
        drop(command);
        channel.greet(child)
    }

    /// A channel whose other end is to be sent to a process that exists already.
    pub fn pair() -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = Reader::pair()?;
        Ok((
            Self {
                reader: BufReader::new(ours),
                line: Vec::new(),
                pid: 0,
                memory: Memory::default(),
            },
            theirs.into(),
        ))
    }

    #[cfg(not(target_os = "macos"))]
    pub fn send_descriptor(&mut self, descriptor: OwnedFd) -> io::Result<()> {
        use std::os::fd::AsFd;

        use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

        let descriptors = [descriptor.as_fd()];
        let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        let byte = [io::IoSlice::new(b"\n")];
        sendmsg(self.reader.get_ref(), &byte, &mut attached, SendFlags::empty())?;
        Ok(())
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
        Self {
            reader: BufReader::new(reader),
            writer,
            line: Vec::new(),
            pid: 0,
            memory: Memory::default(),
        }
        .greet(child)
    }

    fn writer(&mut self) -> &mut impl Write {
        &mut self.writer
    }
}

impl Channel {
    fn greet(mut self, mut child: Child) -> io::Result<(Child, Self)> {
        match self.await_greeting() {
            Ok(()) => Ok((child, self)),
            Err(_) => Err(io::Error::other(format!("it ended with {}", child.wait()?))),
        }
    }

    /// A process first sends its id, which behind a launcher is not the child's.
    pub fn await_greeting(&mut self) -> io::Result<()> {
        self.pid = self.receive()?;
        Ok(())
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.writer().write_all(&line)
    }

    /// Answers a call. An error becomes a `ValueError` in Python.
    pub fn answer(&mut self, answer: Result<impl Serialize, String>) -> io::Result<()> {
        self.send(&answer)
    }

    /// Fails with `InvalidData` for a message of the wrong shape, else if the process has gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        self.line.clear();
        // A thread that sleeps in `read` is also woken when the other end takes our message.
        #[cfg(target_os = "linux")]
        if self.reader.buffer().is_empty() {
            use rustix::event::{PollFd, PollFlags, poll};
            let _ = poll(&mut [PollFd::new(self.reader.get_ref(), PollFlags::IN)], None);
        }
        self.reader.read_until(b'\n', &mut self.line)?;
        if self.line.last() != Some(&b'\n') {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(serde_json::from_slice(&self.line)?)
    }
}
