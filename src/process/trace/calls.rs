//! What an announced system call is about to do.

use std::io;

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_int, c_long};

use super::Task;
use super::filter::NATIVE_ARCHITECTURE;

const PAGE: u64 = 4096;

/// A path is absolute. One that the caller gave relative to its folder or to a descriptor starts
/// with `/proc/self`, which means the caller.
#[derive(Debug)]
pub enum Call {
    Use {
        path: Vec<u8>,
        follows_link: bool,
        access: Access,
    },
    Rename {
        from: Vec<u8>,
        to: Vec<u8>,
        replaces: bool,
    },
    OpenLocalSocket,
    Connect(Vec<u8>),
    Signal(Task),
    /// Something whose effects are not followed, in words that complete "it ...".
    Opaque(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Learns what `stat` or `readlink` would tell.
    Probe,
    Read,
    List,
    Execute,
    /// Maps a file as code, as the loader does with a library.
    Load,
    /// Makes something, unless the name is taken.
    Create,
    /// Empties a file, unless there is none.
    Truncate,
    /// Leaves nothing of what had the name, if anything had.
    Replace,
    /// Changes something, and keeps the rest of it.
    Modify,
    SetTimes,
}

impl Access {
    pub fn writes(self) -> bool {
        !matches!(self, Self::Probe | Self::Read | Self::List | Self::Execute | Self::Load)
    }
}

/// None for a call that turns out to stay inside the traced tree.
pub fn decode(notice: &libc::seccomp_notif) -> Option<Call> {
    if notice.data.arch != NATIVE_ARCHITECTURE {
        return opaque("runs code for another architecture");
    }
    let arguments = Arguments { task: notice.pid as Task, values: notice.data.args };
    arguments
        .decode(notice.data.nr.into())
        .unwrap_or_else(|error| opaque(format!("cannot be looked into: {error}")))
}

fn opaque(what: impl Into<String>) -> Option<Call> {
    Some(Call::Opaque(what.into()))
}

struct Arguments {
    task: Task,
    values: [u64; 6],
}

/// The positions of the arguments that name a file.
#[derive(Clone, Copy)]
enum Name {
    Path(usize),
    /// A folder's descriptor, and then a path.
    At(usize),
    Descriptor(usize),
}

impl Arguments {
    fn decode(&self, number: c_long) -> io::Result<Option<Call>> {
        use Access::{Create, Execute, List, Load, Modify, Probe, Replace, SetTimes};
        use Name::{At, Descriptor, Path};
        let follows = |flags: usize| self.int(flags) & AT_SYMLINK_NOFOLLOW == 0;
        let (name, (follows_link, access)) = match number {
            libc::SYS_open => (Path(0), opening(self.int(1))),
            libc::SYS_openat => (At(0), opening(self.int(2))),
            libc::SYS_creat => (Path(0), (true, Replace)),
            libc::SYS_stat | libc::SYS_access | libc::SYS_statfs | libc::SYS_chdir => {
                (Path(0), (true, Probe))
            }
            libc::SYS_lstat | libc::SYS_readlink => (Path(0), (false, Probe)),
            libc::SYS_readlinkat => (At(0), (false, Probe)),
            libc::SYS_faccessat => (At(0), (true, Probe)),
            libc::SYS_newfstatat | libc::SYS_faccessat2 => (At(0), (follows(3), Probe)),
            libc::SYS_statx => (At(0), (follows(2), Probe)),
            libc::SYS_getdents | libc::SYS_getdents64 => (Descriptor(0), (true, List)),
            libc::SYS_execve => (Path(0), (true, Execute)),
            libc::SYS_execveat => (At(0), (follows(4), Execute)),
            libc::SYS_mmap => (Descriptor(4), (true, Load)),
            libc::SYS_mkdir => (Path(0), (false, Create)),
            libc::SYS_mkdirat => (At(0), (false, Create)),
            libc::SYS_symlink => (Path(1), (false, Create)),
            libc::SYS_symlinkat => (At(1), (false, Create)),
            libc::SYS_unlink | libc::SYS_rmdir => (Path(0), (false, Replace)),
            libc::SYS_unlinkat => (At(0), (false, Replace)),
            libc::SYS_truncate | libc::SYS_chmod => (Path(0), (true, Modify)),
            libc::SYS_fchmodat => (At(0), (true, Modify)),
            libc::SYS_fchmod => (Descriptor(0), (true, Modify)),
            libc::SYS_fchown if self.names_own_ids() => (Descriptor(0), (true, Modify)),
            libc::SYS_utimensat => (At(0), (follows(3), SetTimes)),
            libc::SYS_rename => return self.rename(Path(0), Path(1), 0),
            libc::SYS_renameat => return self.rename(At(0), At(2), 0),
            libc::SYS_renameat2 => return self.rename(At(0), At(2), self.int(4) as u32),
            libc::SYS_connect => return self.connect(),
            _ => return Ok(self.decode_without_path(number)),
        };
        let (path, is_descriptor) = self.path(name)?;
        // Opening the descriptor was reported, and covers all that `stat` can tell.
        let is_news = !(is_descriptor && access == Probe);
        Ok(is_news.then_some(Call::Use {
            path,
            follows_link: follows_link || is_descriptor,
            access,
        }))
    }

    fn decode_without_path(&self, number: c_long) -> Option<Call> {
        use libc::{FICLONE, FIOCLEX, FIONBIO, FIONCLEX, FIONREAD};
        use libc::{PR_CAPBSET_READ, PR_GET_NAME, PR_SET_NAME, PR_SET_PDEATHSIG, PR_SET_VMA};
        use libc::{TCGETS, TCGETS2, TIOCGPGRP, TIOCGWINSZ};
        match number {
            libc::SYS_kill | libc::SYS_tkill | libc::SYS_tgkill => Some(Call::Signal(self.int(0))),
            libc::SYS_socket if self.int(0) == libc::AF_UNIX => Some(Call::OpenLocalSocket),
            libc::SYS_socket | libc::SYS_socketpair | libc::SYS_bind => opaque("opens a socket"),
            libc::SYS_link | libc::SYS_linkat => opaque("makes a hard link"),
            libc::SYS_flock | libc::SYS_fcntl => opaque("locks or watches a file"),
            libc::SYS_ioctl => match self.int(1) as libc::Ioctl {
                TCGETS | TCGETS2 | TIOCGPGRP | TIOCGWINSZ => None,
                FICLONE | FIOCLEX | FIONCLEX | FIONBIO | FIONREAD => None,
                request => opaque(format!("makes the ioctl request {request:#x}")),
            },
            libc::SYS_prctl => match self.int(0) {
                PR_CAPBSET_READ | PR_GET_NAME | PR_SET_NAME | PR_SET_PDEATHSIG | PR_SET_VMA => None,
                option => opaque(format!("makes the prctl request {option}")),
            },
            _ => opaque(format!("makes system call {number}, which the cache does not follow")),
        }
    }

    fn rename(&self, from: Name, to: Name, flags: u32) -> io::Result<Option<Call>> {
        if flags & !libc::RENAME_NOREPLACE != 0 {
            return Ok(opaque("exchanges two files"));
        }
        let (from, to) = (self.path(from)?.0, self.path(to)?.0);
        Ok(Some(Call::Rename { from, to, replaces: flags == 0 }))
    }

    fn connect(&self) -> io::Result<Option<Call>> {
        let mut path = self.text(self.values[1] + size_of::<libc::sa_family_t>() as u64)?;
        path.truncate((self.int(2) as usize).saturating_sub(size_of::<libc::sa_family_t>()));
        Ok(if path.starts_with(b"/") {
            Some(Call::Connect(path))
        } else {
            opaque("opens a socket")
        })
    }

    fn names_own_ids(&self) -> bool {
        let own = [rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw()];
        (0..2).all(|index| [-1, own[index] as c_int].contains(&self.int(index + 1)))
    }

    fn int(&self, index: usize) -> c_int {
        self.values[index] as c_int
    }

    /// The path, and whether a descriptor alone gave it.
    fn path(&self, name: Name) -> io::Result<(Vec<u8>, bool)> {
        let (base, text) = match name {
            Name::Path(index) => (AT_FDCWD, self.text(self.values[index])?),
            Name::At(index) => (self.int(index), self.text(self.values[index + 1])?),
            Name::Descriptor(index) => (self.int(index), Vec::new()),
        };
        let mut path = match base {
            _ if text.starts_with(b"/") => return Ok((text, false)),
            AT_FDCWD => b"/proc/self/cwd".to_vec(),
            descriptor => format!("/proc/self/fd/{descriptor}").into_bytes(),
        };
        if !text.is_empty() {
            path.push(b'/');
            path.extend(&text);
        }
        Ok((path, text.is_empty()))
    }

    /// Reads a C string from the caller's memory. A null pointer gives an empty one.
    fn text(&self, mut address: u64) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        while address != 0 && text.len() < libc::PATH_MAX as usize {
            let mut piece = [0u8; 256];
            // The next page may not be mapped.
            let length = piece.len().min((PAGE - address % PAGE) as usize);
            let local = libc::iovec { iov_base: piece.as_mut_ptr().cast(), iov_len: length };
            let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
            // SAFETY: at most `length` bytes are written, to `piece`.
            if unsafe { libc::process_vm_readv(self.task, &local, 1, &remote, 1, 0) } < 0 {
                return Err(io::Error::last_os_error());
            }
            let end = memchr::memchr(0, &piece[..length]);
            text.extend(&piece[..end.unwrap_or(length)]);
            address = if end.is_some() { 0 } else { address + length as u64 };
        }
        Ok(text)
    }
}

/// Whether `open` with these flags follows a last link, and what it does to the file.
fn opening(flags: c_int) -> (bool, Access) {
    let has = |flag| flags & flag == flag;
    let access = if has(libc::O_PATH) || has(libc::O_DIRECTORY) {
        Access::Probe
    } else if has(libc::O_CREAT | libc::O_EXCL) {
        Access::Create
    } else if has(libc::O_TRUNC) {
        if has(libc::O_CREAT) { Access::Replace } else { Access::Truncate }
    } else if has(libc::O_CREAT) || flags & libc::O_ACCMODE != libc::O_RDONLY {
        Access::Modify
    } else {
        Access::Read
    };
    (!has(libc::O_NOFOLLOW) && access != Access::Create, access)
}
