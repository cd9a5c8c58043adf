//! Decides whether a tool can be warm: from its files, and by watching it get as far as `main`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use libc::{c_int, c_long, sock_filter};

use super::elf_file::{ElfFile, split_search_path};
use super::files::{FileTime, Files};
use super::parked::Parked;
use super::protocol::{MAPS, SOCKET};
use super::reason::Reason;
use super::request::Tool;
use crate::process::{bpf, own_program};

/// Variables with the loader's prefix that make no difference to a fork.
const HARMLESS: [&str; 3] = ["LD_LIBRARY_PATH", "LD_BIND_NOW", "LD_RUN_PATH"];

/// `outset` is when the run began.
pub fn examine(tool: &Tool, outset: FileTime, deadline: Option<Instant>) -> Result<Files, Reason> {
    let is_harmful = |name: &&OsStr| {
        name.as_bytes().starts_with(b"LD_") && !HARMLESS.iter().any(|it| name == it)
    };
    if let Some(name) = tool.variables().map(|(name, _)| name).find(is_harmful) {
        return Err(Reason::Loader(name.display().to_string()));
    }
    let mut program = ElfFile::open(&tool.program)?;
    program.check_program()?;
    let real_path = tool.program.canonicalize()?;
    let origin = folder_of(&real_path);
    let mut search_path = program.search_path(origin)?;
    for (_, list) in tool.variables().filter(|(name, _)| *name == "LD_LIBRARY_PATH") {
        search_path.extend(split_search_path(list.as_bytes(), origin, "LD_LIBRARY_PATH")?);
    }

    check_preloading(deadline)?;
    let (_, names) = Parked::start(tool, &filter(), deadline)?;
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    let libraries: Vec<PathBuf> = names.map(|name| OsStr::from_bytes(name).into()).collect();
    for library in &libraries {
        if library.is_relative() {
            return Err(Reason::Loader("a relative library path".into()));
        }
        let mut file = ElfFile::open(library)?;
        file.check_contents()?;
        search_path.extend(file.search_path(folder_of(library))?);
    }
    search_path.sort();
    search_path.dedup();
    Files::note(&tool.program, libraries, search_path, outset).ok_or(Reason::Changed)
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The loader ignores a library that it cannot preload, and a tool would then really run. So the
/// first trial is of this executable, from which any report will do.
fn check_preloading(deadline: Option<Instant>) -> Result<(), Reason> {
    static WORKS: OnceLock<()> = OnceLock::new();
    if WORKS.get().is_none() {
        match Parked::start(&Tool::bare(own_program()?.into()), &filter(), deadline) {
            Err(Reason::Silent) => return Err(Reason::Kernel),
            Ok(_) | Err(Reason::BeforeMain(_)) => _ = WORKS.set(()),
            Err(other) => return Err(other),
        }
    }
    Ok(())
}

/// A test of the low half of a system call's argument.
#[derive(Clone, Copy)]
enum Condition {
    Is(usize, c_int),
    IsNot(usize, c_int),
}

use Condition::{Is, IsNot};

const STDERR: c_int = libc::STDERR_FILENO;
const PRIVATE: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

/// The calls that a tool may make before `main`. Each tells it nothing that differs between
/// commands, and changes only what a fork inherits.
const ALLOWED: &[(c_long, &[Condition])] = &[
    (libc::SYS_brk, &[]),
    (libc::SYS_mmap, &[Is(3, PRIVATE)]),
    (libc::SYS_mmap, &[Is(3, PRIVATE | libc::MAP_NORESERVE)]),
    (libc::SYS_mremap, &[]),
    (libc::SYS_munmap, &[]),
    (libc::SYS_mprotect, &[]),
    (libc::SYS_madvise, &[Is(2, libc::MADV_DONTNEED)]),
    (libc::SYS_madvise, &[Is(2, libc::MADV_HUGEPAGE)]),
    // The end of each `pthread_once`.
    (libc::SYS_futex, &[Is(1, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG)]),
    // The key with which `malloc` notices a double free.
    (libc::SYS_getrandom, &[Is(1, 8), Is(2, libc::GRND_NONBLOCK as c_int)]),
    // What kind of stream standard error is.
    (libc::SYS_lseek, &[Is(0, STDERR), Is(1, 0), Is(2, libc::SEEK_CUR)]),
    (libc::SYS_fstat, &[Is(0, STDERR)]),
    (libc::SYS_newfstatat, &[Is(0, STDERR), Is(3, libc::AT_EMPTY_PATH)]),
    (libc::SYS_rt_sigaction, &[IsNot(0, libc::SIGSYS), IsNot(0, libc::SIGSEGV)]),
    (libc::SYS_sigaltstack, &[]),
    (libc::SYS_prlimit64, &[Is(0, 0)]),
    (libc::SYS_sched_getaffinity, &[Is(0, 0)]),
    (libc::SYS_uname, &[]),
    (libc::SYS_getuid, &[]),
    (libc::SYS_geteuid, &[]),
    (libc::SYS_getgid, &[]),
    (libc::SYS_getegid, &[]),
    // The library's own.
    (libc::SYS_pread64, &[Is(0, MAPS)]),
    (libc::SYS_sendto, &[Is(0, SOCKET)]),
    (libc::SYS_exit_group, &[]),
];

/// A seccomp program that raises SIGSYS for every other call, as the kernel reads it.
fn filter() -> Vec<u8> {
    let mut program = Vec::new();
    for (call, conditions) in ALLOWED {
        let arguments = conditions.iter().map(|condition| match *condition {
            Is(index, value) => (bpf::argument(index), true, value),
            IsNot(index, value) => (bpf::argument(index), false, value),
        });
        let tests = [(bpf::LOAD_NUMBER, true, *call as c_int)].into_iter().chain(arguments);
        for (done, (load, must_equal, value)) in tests.enumerate() {
            let to_next_rule = 2 * (conditions.len() - done) + 1;
            let (if_equal, otherwise) =
                if must_equal { (0, to_next_rule) } else { (to_next_rule, 0) };
            program.extend([load, bpf::jump(libc::BPF_JEQ, value as u32, if_equal, otherwise)]);
        }
        program.push(bpf::ALLOW);
    }
    program.push(bpf::decide(libc::SECCOMP_RET_TRAP));
    let encode = |it: sock_filter| {
        [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat()
    };
    program.into_iter().flat_map(encode).collect()
}
