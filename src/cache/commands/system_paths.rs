//! Paths under `/proc`, `/sys` and `/dev`, where `stat` says nothing about the contents.

use bstr::ByteSlice;

use super::Reason;
use crate::process::trace::{Access, Task};

/// The same for every run on one machine, or else randomness.
const HARMLESS: [&str; 11] = [
    "dev/null",
    "dev/zero",
    "dev/random",
    "dev/urandom",
    "proc/filesystems",
    "proc/sys/vm/overcommit_memory",
    "sys/devices/system/cpu/online",
    "sys/devices/system/cpu/possible",
    "sys/fs/selinux",
    "sys/kernel/mm/transparent_hugepage/enabled",
    "sys/kernel/mm/transparent_hugepage/hpage_pmd_size",
];

/// What a process can read about itself.
const OWN_FACTS: [&str; 9] =
    ["auxv", "cmdline", "comm", "environ", "fd", "maps", "stat", "statm", "status"];

/// Where a path that starts in a system folder leads.
pub enum Lead {
    /// To nothing that a result can depend on.
    Nowhere,
    /// Through a link of the caller's, which takes up the path's first `names`.
    Through { link: String, names: usize },
}

pub fn is_system_folder(name: &[u8]) -> bool {
    matches!(name, b"proc" | b"sys" | b"dev")
}

/// `names` are all of a path's names, from the root.
pub fn follow(
    names: &[&[u8]],
    task: Task,
    follows_link: bool,
    access: Access,
) -> Result<Lead, Reason> {
    let is_own = |name: &[u8]| {
        matches!(name, b"self" | b"thread-self") || name.to_str() == Ok(task.to_string().as_str())
    };
    let descriptor = |number: &[u8], taken: usize| {
        // Looking at a descriptor tells no more than its opening did.
        if taken == names.len() && access == Access::Probe {
            return Lead::Nowhere;
        }
        Lead::Through { link: format!("/proc/{task}/fd/{}", number.as_bstr()), names: taken }
    };
    let is_among = |list: &[&str], name: &[u8]| list.iter().any(|known| known.as_bytes() == name);
    Ok(match *names {
        [b"proc", own, b"fd", number, ..] if is_own(own) => descriptor(number, 4),
        [b"proc", own, b"exe"] if is_own(own) && !follows_link => Lead::Nowhere,
        [b"proc", own, link @ (b"exe" | b"cwd"), ..] if is_own(own) => {
            Lead::Through { link: format!("/proc/{task}/{}", link.as_bstr()), names: 3 }
        }
        [b"proc", own, fact] if is_own(own) && is_among(&OWN_FACTS, fact) && !access.writes() => {
            Lead::Nowhere
        }
        [b"proc", own] if is_own(own) && access == Access::Probe => Lead::Nowhere,
        [_] | [b"dev", b"fd"] if access == Access::Probe => Lead::Nowhere,
        [b"dev", b"fd", number, ..] => descriptor(number, 3),
        [b"dev", b"stdin"] => descriptor(b"0", 2),
        [b"dev", b"stdout"] => descriptor(b"1", 2),
        [b"dev", b"stderr"] => descriptor(b"2", 2),
        _ => {
            let path = names.join(&b'/');
            if !is_among(&HARMLESS, &path) || access.writes() && names[0] != b"dev" {
                let what = if names[0] == b"dev" { "the device" } else { "the system file" };
                return Err(Reason::new(format!("it uses {what} '/{}'", path.as_bstr())));
            }
            Lead::Nowhere
        }
    })
}
