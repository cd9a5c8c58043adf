//! macOS: orphans cannot be adopted, so they are known only by their process group.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus};

use super::family::{Pid, Status};

/// A group ends with its last live member here, so none can be kept for a test.
pub enum Anchor {}

impl Anchor {
    pub fn take() -> Option<Self> {
        None
    }

    pub fn group(&self) -> Pid {
        match *self {}
    }

    pub fn has_company(&self) -> bool {
        match *self {}
    }

    pub fn release(self, _had_leaks: bool) {}
}

pub fn adopt_orphans() {}

pub fn reap_leftovers() {}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    command.spawn()
}

pub fn reap(child: Pid) -> io::Result<ExitStatus> {
    super::family::exit_status(child)
}

pub fn exit_descriptor(_pid: Pid) -> Option<OwnedFd> {
    None
}

/// The members of `groups`, which include their orphans.
pub fn orphans(groups: &BTreeSet<Pid>) -> Vec<Pid> {
    groups.iter().flat_map(|group| listed(libc::proc_listpgrppids, *group)).collect()
}

pub fn children(pid: Pid) -> Vec<Pid> {
    listed(libc::proc_listchildpids, pid)
}

type Lister = unsafe extern "C" fn(Pid, *mut libc::c_void, libc::c_int) -> libc::c_int;

fn listed(list: Lister, of: Pid) -> Vec<Pid> {
    let mut pids: Vec<Pid> = vec![0; 4096];
    // SAFETY: the pointer and the size in bytes are those of `pids`.
    unsafe { list(of, pids.as_mut_ptr().cast(), size_of_val(&*pids) as libc::c_int) };
    pids.retain(|pid| *pid > 0);
    pids
}

pub fn status(pid: Pid) -> Option<Status> {
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: all zeros is a valid `proc_bsdinfo`, and the call writes at most `size` bytes to it.
    let info = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let written =
            libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size);
        (written == size).then_some(info)?
    };
    let name: Vec<u8> = info.pbi_comm.iter().map(|c| *c as u8).take_while(|c| *c != 0).collect();
    Some(Status {
        name: String::from_utf8_lossy(&name).into_owned(),
        group: info.pbi_pgid as Pid,
        is_zombie: info.pbi_status == libc::SZOMB,
    })
}

pub fn bears_mark(_pid: Pid, _test: Option<&str>, _pipes: &[u64]) -> bool {
    false
}
