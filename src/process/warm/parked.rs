//! A tool's process with the library preloaded: a trial, or a parked copy.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Sender};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, Shutdown,
    SocketFlags, SocketType,
};
use rustix::process::{Pid, Signal, WaitOptions};

use super::protocol::{self, ARGUMENT_COUNT, LARGEST_PACKET, WORD};
use super::reason::Reason;
use super::request::Tool;
use crate::process::{self, Streams, halt_due, spawn_small_thread};

/// How long a process that has stopped answering is waited for.
const PATIENCE: Duration = Duration::from_secs(20);

/// The library, as a file that only this process holds.
static LIBRARY: LazyLock<Result<File, Reason>> = LazyLock::new(|| {
    let mut file =
        File::from(rustix::fs::memfd_create("fastlit", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(include_bytes!(concat!(env!("OUT_DIR"), "/preload.so")))?;
    Ok(file)
});

type Order = (Command, Sender<io::Result<Child>>);

/// A fork's parent is the thread that started its parked copy. Were that thread to end, the forks
/// would pass to the main thread and be taken for orphans, so one that never ends starts them all.
static KEEPER: LazyLock<Result<Sender<Order>, Reason>> = LazyLock::new(|| {
    let (sender, orders) = channel::unbounded::<Order>();
    spawn_small_thread(move || {
        for (mut command, reply) in orders {
            let _ = reply.send(command.spawn());
        }
    })?;
    Ok(sender)
});

/// Dropping it kills the process.
pub struct Parked {
    pid: Pid,
    socket: OwnedFd,
}

impl Parked {
    /// Starts `tool` with `order` as its first packet. Returns once it has reached `main`, with
    /// whatever follows the words of its report.
    pub fn start(
        tool: &Tool,
        order: &[u8],
        deadline: Option<Instant>,
    ) -> Result<(Self, Vec<u8>), Reason> {
        let library = LIBRARY.as_ref().map_err(Reason::clone)?.as_raw_fd();
        let (socket, theirs) = socket_pair()?;
        net::send(&socket, order, SendFlags::NOSIGNAL)?;
        // The tool never sees these arguments. They would do the least harm if it did.
        let mut args = vec![OsString::from("--version"); ARGUMENT_COUNT];
        args[0].clone_from(&tool.name);
        let mut command = process::command(&tool.program, &args);
        command.env_clear().envs(tool.variables()).current_dir("/").process_group(0);
        command.env("LD_PRELOAD", format!("/proc/{}/fd/{library}", std::process::id()));
        command.stdin(theirs).stdout(Stdio::null()).stderr(tool.stderr.example()?);
        let (reply, spawned) = channel::bounded(1);
        let _ = KEEPER.as_ref().map_err(Reason::clone)?.send((command, reply));
        let child = spawned.recv().map_err(io::Error::other)??;
        let parked = Self { pid: Pid::from_child(&child), socket };

        let mut report = vec![0; LARGEST_PACKET];
        match receive(&parked.socket, &mut report, deadline)? {
            Some(([protocol::READY, _], rest)) => Ok((parked, rest.to_vec())),
            Some(([finding, detail], _)) => Err(Reason::of_finding(finding, detail)),
            None => Err(Reason::Silent),
        }
    }

    /// Starts a command, as a child of this process. After an error its `main` has not run.
    pub fn fork(
        &self,
        packet: &[u8],
        streams: &Streams,
        deadline: Option<Instant>,
    ) -> Result<libc::pid_t, Reason> {
        let (reply, theirs) = socket_pair()?;
        let descriptors = [&streams[0], &streams[1], &streams[2], &theirs].map(AsFd::as_fd);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        let flags = SendFlags::NOSIGNAL | SendFlags::DONTWAIT;
        match net::sendmsg(&self.socket, &[IoSlice::new(packet)], &mut control, flags) {
            Err(Errno::PIPE | Errno::CONNRESET) => return Err(Reason::CopyGone),
            sent => sent?,
        };
        drop(theirs);
        match receive(&reply, &mut [0; 2 * WORD], deadline)? {
            Some(([pid, 1], _)) => Ok(pid),
            Some(([pid, _], _)) => {
                Pid::from_raw(pid).into_iter().for_each(reap);
                Err(Reason::ForkFailed)
            }
            None => Err(Reason::CopyGone),
        }
    }

    /// The bytes that the process does not share with files.
    pub fn memory(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid)).ok()?;
        let kibibytes = status.split_once("RssAnon:")?.1.split_whitespace().next()?;
        Some(kibibytes.parse::<u64>().ok()? << 10)
    }

    pub fn kill(&self) {
        let _ = rustix::process::kill_process(self.pid, Signal::KILL);
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.kill();
        reap(self.pid);
    }
}

fn reap(pid: Pid) {
    let _ = rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(pid), WaitOptions::empty()));
}

fn socket_pair() -> Result<(OwnedFd, OwnedFd), Errno> {
    net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
}

/// Two words, and the bytes after them.
type Packet<'a> = ([i32; 2], &'a [u8]);

/// The next packet, unless the other end has closed. If none is returned, none can be sent later.
fn receive<'a>(
    socket: &OwnedFd,
    buffer: &'a mut [u8],
    deadline: Option<Instant>,
) -> Result<Option<Packet<'a>>, Reason> {
    const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
    let deadline = deadline.into_iter().chain(process::deadline_after(Some(PATIENCE))).min();
    let mut is_late = false;
    while !is_late
        && rustix::event::poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&PAUSE)) != Ok(1)
    {
        is_late = halt_due(deadline).is_some();
    }
    if is_late {
        net::shutdown(socket, Shutdown::Read)?;
    }
    let size = net::recv(socket, &mut *buffer, RecvFlags::DONTWAIT).map_or(0, |(size, _)| size);
    match buffer[..size].as_chunks().0 {
        [first, second, ..] => {
            Ok(Some(([*first, *second].map(i32::from_ne_bytes), &buffer[2 * WORD..size])))
        }
        _ if is_late => Err(Reason::NoTime),
        _ => Ok(None),
    }
}
