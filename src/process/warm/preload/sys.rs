//! The parts of glibc and Linux that the library uses, as they are on x86-64 and AArch64.

use core::ffi::{c_char, c_int, c_long, c_ulong, c_void};

pub type Strings = *mut *mut c_char;

pub const EINTR: c_int = 4;
pub const SIGKILL: c_ulong = 9;
pub const SIGSEGV: c_int = 11;
pub const SIGCHLD: c_long = 17;
pub const SIGSYS: c_int = 31;
pub const SA_SIGINFO: c_int = 4;
pub const PROT_NONE: c_int = 0;
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_PRIVATE_ANONYMOUS: c_int = 0x22;
pub const MSG_NOSIGNAL: c_int = 0x4000;
pub const CLONE_PARENT: c_long = 0x8000;
pub const CLONE_CHILD_CLEARTID: c_long = 0x20_0000;
pub const CLONE_CHILD_SETTID: c_long = 0x100_0000;
pub const PR_SET_PDEATHSIG: c_int = 1;
pub const PR_SET_DUMPABLE: c_int = 4;
pub const PR_SET_SECCOMP: c_int = 22;
pub const PR_SET_MM: c_int = 35;
pub const PR_SET_NO_NEW_PRIVS: c_int = 38;
pub const PR_GET_TID_ADDRESS: c_int = 40;
pub const PR_SET_MM_MAP: c_ulong = 14;
pub const SECCOMP_MODE_FILTER: c_ulong = 2;
pub const AT_BASE: c_ulong = 7;
pub const AT_SYSINFO_EHDR: c_ulong = 33;
pub const PT_LOAD: u32 = 1;
pub const PF_W: u32 = 2;
pub const RTLD_NEXT: *mut c_void = usize::MAX as _;

const IS_X86: bool = cfg!(target_arch = "x86_64");
pub const SYS_CLONE: c_long = if IS_X86 { 56 } else { 220 };
pub const SYS_SET_ROBUST_LIST: c_long = if IS_X86 { 273 } else { 99 };
pub const SYS_GET_ROBUST_LIST: c_long = if IS_X86 { 274 } else { 100 };

#[repr(C)]
pub struct Bytes {
    pub start: *mut u8,
    pub length: usize,
}

#[repr(C)]
pub struct Message {
    pub name: usize,
    pub name_length: u32,
    pub parts: *mut Bytes,
    pub part_count: usize,
    pub control: *mut Descriptors,
    pub control_length: usize,
    pub flags: c_int,
}

/// A control message with room for a request's descriptors.
#[derive(Default)]
#[repr(C)]
pub struct Descriptors {
    pub length: usize,
    pub level_and_type: [c_int; 2],
    pub numbers: [c_int; 4],
}

#[repr(C)]
pub struct Filter {
    pub instruction_count: u16,
    pub instructions: *const u8,
}

#[repr(C)]
pub struct SignalAction {
    pub handler: extern "C" fn(c_int, &SignalInfo),
    pub mask: [u64; 16],
    pub flags: c_int,
    pub restorer: usize,
}

#[repr(C)]
pub struct SignalInfo {
    pub number_error_and_code: [c_int; 3],
    pub address: usize,
    pub system_call: c_int,
}

/// `struct prctl_mm_map`
#[derive(Default)]
#[repr(C)]
pub struct Layout {
    pub code: [usize; 2],
    pub data: [usize; 2],
    pub heap: [usize; 2],
    pub stack: usize,
    pub arguments: [usize; 2],
    pub environment: [usize; 2],
    pub auxiliary: usize,
    pub auxiliary_size: u32,
    pub executable: c_int,
}

/// `struct dl_phdr_info`
#[repr(C)]
pub struct Object {
    pub base: usize,
    pub name: *const c_char,
    pub segments: *const Segment,
    pub segment_count: u16,
}

#[repr(C)]
pub struct Segment {
    pub kind: u32,
    pub flags: u32,
    pub offset: usize,
    pub address: usize,
    pub physical_address: usize,
    pub file_size: usize,
    pub size: usize,
    pub alignment: usize,
}

pub type Visitor = unsafe extern "C" fn(&Object, usize, *mut c_void) -> c_int;

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    pub static mut environ: Strings;

    pub safe fn _exit(status: c_int) -> !;
    pub safe fn __errno_location() -> *mut c_int;
    pub safe fn close(descriptor: c_int) -> c_int;
    pub safe fn dup2(from: c_int, to: c_int) -> c_int;
    pub safe fn getauxval(kind: c_ulong) -> usize;
    pub safe fn getpid() -> c_int;
    pub safe fn gnu_get_libc_version() -> *const c_char;
    pub safe fn setpgid(pid: c_int, group: c_int) -> c_int;

    pub fn chdir(path: *const c_char) -> c_int;
    pub fn dl_iterate_phdr(visitor: Visitor, data: *mut c_void) -> c_int;
    pub fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void;
    pub fn mmap(
        at: usize,
        size: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut u8;
    pub fn mprotect(start: usize, size: usize, access: c_int) -> c_int;
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn prctl(option: c_int, ...) -> c_int;
    pub fn read(descriptor: c_int, buffer: *mut u8, size: usize) -> isize;
    pub fn pread(descriptor: c_int, buffer: *mut u8, size: usize, offset: i64) -> isize;
    pub fn recvmsg(socket: c_int, message: *mut Message, flags: c_int) -> isize;
    pub fn sbrk(increment: isize) -> usize;
    pub fn send(socket: c_int, bytes: *const u8, size: usize, flags: c_int) -> isize;
    pub fn sigaction(signal: c_int, new: *const SignalAction, old: *mut SignalAction) -> c_int;
    pub fn syscall(number: c_long, ...) -> c_long;
}
