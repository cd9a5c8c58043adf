//! A command, split into what its parked copy shares with others and what is sent to it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Stdio;

use bstr::ByteSlice;
use rustix::fs::FileType;

use super::protocol::{ARGUMENT_COUNT, LARGEST_PACKET, WORD};
use super::reason::Reason;
use crate::hash::hash_of;
use crate::process::{Launch, Stream, TEST_VARIABLE};

/// Words to spare for the auxiliary vector, which follows the environment.
const AUXILIARY_ROOM: usize = 128;

/// All that a program may see before `main`. Commands that agree on it can share a parked copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tool {
    pub program: PathBuf,
    /// `argv[0]`
    pub name: OsString,
    /// Every `NAME=value` but the test's name, as C strings.
    environment: Vec<u8>,
    pub stderr: StreamKind,
}

/// LLVM's constructors note what standard error is, so a parked copy has one of the same kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamKind {
    Pipe,
    EmptyFile,
    Null,
}

impl StreamKind {
    fn of(stream: &Stream) -> Result<Self, Reason> {
        let found = rustix::fs::fstat(stream)?;
        match FileType::from_raw_mode(found.st_mode) {
            FileType::Fifo => Ok(Self::Pipe),
            FileType::RegularFile if found.st_size == 0 => Ok(Self::EmptyFile),
            FileType::CharacterDevice if found.st_rdev == rustix::fs::makedev(1, 3) => {
                Ok(Self::Null)
            }
            _ => Err(Reason::OddStderr),
        }
    }

    pub fn example(self) -> io::Result<Stdio> {
        Ok(match self {
            Self::Pipe => io::pipe()?.1.into(),
            Self::EmptyFile => tempfile::tempfile()?.into(),
            Self::Null => Stdio::null(),
        })
    }
}

pub struct Request {
    pub tool: Tool,
    /// A hash of the test's name.
    pub test: u64,
    pub packet: Vec<u8>,
}

impl Request {
    pub fn new(launch: &Launch, stderr: &Stream, group: libc::pid_t) -> Result<Self, Reason> {
        // The order in which `Command` passes them.
        let mut variables = launch.environment.clone();
        variables.sort_by_key(|(name, _)| *name);
        let words = [group, launch.args.len() as i32, variables.len() as i32];
        let mut packet = words.map(i32::to_ne_bytes).concat();
        for text in [launch.cwd.as_os_str()].into_iter().chain(launch.args.iter().map(|arg| &**arg))
        {
            packet.extend_from_slice(text.as_bytes());
            packet.push(0);
        }
        let (mut environment, mut test) = (Vec::new(), None);
        for (name, value) in &variables {
            let start = packet.len();
            for part in [name.as_bytes(), b"=", value.as_bytes(), b"\0"] {
                packet.extend_from_slice(part);
            }
            if *name == TEST_VARIABLE {
                test = Some(hash_of(value));
            } else {
                environment.extend_from_slice(&packet[start..]);
            }
        }
        let strings = memchr::memchr_iter(0, &packet[words.len() * WORD..]).count();
        let fits = packet.len() <= LARGEST_PACKET && strings + AUXILIARY_ROOM <= ARGUMENT_COUNT;
        if !fits || strings != 1 + launch.args.len() + variables.len() {
            return Err(Reason::OddRequest);
        }
        let tool = Tool {
            program: launch.program.into(),
            name: launch.args[0].clone(),
            environment,
            stderr: StreamKind::of(stderr)?,
        };
        Ok(Self { tool, test: test.ok_or(Reason::OtherEnvironment)?, packet })
    }
}

impl Tool {
    /// `program` under its own name, with no environment.
    pub fn bare(program: PathBuf) -> Self {
        Self {
            name: program.clone().into(),
            program,
            environment: Vec::new(),
            stderr: StreamKind::Null,
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        let pairs =
            self.environment.split(|byte| *byte == 0).filter_map(|it| it.split_once_str("="));
        pairs.map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value)))
    }
}
