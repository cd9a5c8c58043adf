//! The instructions that seccomp filters are made of.

use std::mem::offset_of;

use libc::{BPF_ABS, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter};

pub const LOAD_NUMBER: sock_filter = load(offset_of!(seccomp_data, nr));
pub const ALLOW: sock_filter = decide(libc::SECCOMP_RET_ALLOW);

pub const fn decide(action: u32) -> sock_filter {
    statement(BPF_RET | BPF_K, action)
}

/// Loads the low half of an argument.
pub const fn argument(index: usize) -> sock_filter {
    load(offset_of!(seccomp_data, args) + index * size_of::<u64>())
}

pub const fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

pub fn jump(test: u32, k: u32, skip_if_true: usize, skip_if_false: usize) -> sock_filter {
    let [jt, jf] = [skip_if_true, skip_if_false].map(|skip| skip.try_into().expect("a near jump"));
    sock_filter { jt, jf, ..statement(BPF_JMP | test | BPF_K, k) }
}

const fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}
