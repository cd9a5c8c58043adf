//! A trial: the tool's constructors run where they can neither learn nor change anything that
//! belongs to one command. The first that tries ends the process, with a report.

use core::ffi::{CStr, c_int};
use core::ops::Range;
use core::ptr;

use super::super::protocol::{self, LARGEST_PACKET, MAPS, SOCKET, WORD};
use super::memory::{self, PAGE};
use super::sys::{self, SignalAction, SignalInfo, Strings};
use super::{Arguments, OUTSET, Outset, control, entries, object, quit, send};

const MOST_MEMORY: usize = 256 << 20;

/// The kernel's pages that a process reads the time from, with no system call.
static mut CLOCK: Range<usize> = 0..0;

pub fn confine(filter: &[u8]) {
    const INSTRUCTION: usize = 8;
    let instruction_count = (filter.len() / INSTRUCTION) as u16;
    let filter = sys::Filter { instruction_count, instructions: filter.as_ptr() };
    let action =
        SignalAction { handler: on_fault, mask: [0; 16], flags: sys::SA_SIGINFO, restorer: 0 };
    // SAFETY: each call gets the structure that it takes, and there is one thread.
    unsafe {
        sys::dup2(sys::open(c"/proc/self/maps".as_ptr(), 0), MAPS);
        for (range, _) in mappings().filter(|(_, rest)| is_named(rest, b"[vvar")) {
            sys::mprotect(range.start, range.len(), sys::PROT_NONE);
            CLOCK = if CLOCK.end == range.start { CLOCK.start..range.end } else { range };
        }
        sys::sigaction(sys::SIGSYS, &action, ptr::null_mut());
        sys::sigaction(sys::SIGSEGV, &action, ptr::null_mut());
        let is_confined = control(sys::PR_SET_DUMPABLE, 0, ptr::null(), 0)
            && control(sys::PR_SET_NO_NEW_PRIVS, 1, ptr::null(), 0)
            && control(
                sys::PR_SET_SECCOMP,
                sys::SECCOMP_MODE_FILTER,
                (&raw const filter).cast(),
                0,
            );
        if !is_confined {
            object(protocol::KERNEL_REFUSES, 0);
        }
    }
}

extern "C" fn on_fault(signal: c_int, info: &SignalInfo) {
    // SAFETY: there is one thread, and both were set before the handler.
    let (outset, clock) = unsafe { (OUTSET, CLOCK.start..CLOCK.end) };
    match outset {
        _ if signal == sys::SIGSYS => object(protocol::MAKES_CALL, info.system_call),
        _ if clock.contains(&info.address) => object(protocol::READS_CLOCK, 0),
        Some(Outset { trap, .. }) if (trap..trap + PAGE).contains(&info.address) => {
            object(protocol::READS_ARGUMENTS, 0)
        }
        _ => quit(),
    }
}

/// Looks for what a fork would find stale, and reports.
///
/// The address of either array stays right in a fork. That is as well, since it gets into padding
/// by chance. Together with the count it is a true capture, and the count would be wrong.
pub unsafe fn conclude(Outset { arguments, trap, .. }: Outset) -> ! {
    let Arguments { count, values, variables } = arguments;
    let writable = || {
        mappings()
            .filter(|(_, rest)| rest.starts_with(b"rw") && !is_named(rest, b"[stack]"))
            .map(|(range, _)| range)
    };
    if writable().map(|range| range.len()).sum::<usize>() > MOST_MEMORY {
        object(protocol::HOLDS_MUCH_MEMORY, 0);
    }
    // SAFETY: the environment is the kernel's array, which follows that of the arguments. The
    // mappings are readable, and each address is that of a word in one of them.
    unsafe {
        let arrays = values.addr()..=entries(variables).as_ptr_range().end.addr();
        let is_near = |word| arrays.contains(&word) || (trap - PAGE..trap + PAGE).contains(&word);
        let pointers = writable().flat_map(|range| memory::find(range, &is_near));
        let mut keeps_values = false;
        for address in pointers.filter(|address| !is_accounted_for(*address)) {
            let pointer = *(address as *const Strings);
            keeps_values |= pointer == values;
            if pointer != values && pointer != variables {
                object(protocol::KEEPS_ARGUMENTS, 0);
            }
        }
        let is_count = |value: c_int| value == count || value == count - 1;
        let mut counts = writable().flat_map(|range| memory::find(range, is_count));
        if keeps_values && !counts.all(is_accounted_for) {
            object(protocol::KEEPS_ARGUMENTS, 0);
        }
    }
    report_libraries()
}

/// Whether the value at `address` is one that a fork replaces or never uses.
fn is_accounted_for(address: usize) -> bool {
    let mut is_known = address == (&raw const sys::environ).addr();
    memory::for_each_object(|object| {
        is_known |= object.holds(address)
            && (object.is_libc() || object.is_loader() || object.is_this_library());
    });
    is_known
}

fn report_libraries() -> ! {
    let packet = memory::allocate(LARGEST_PACKET);
    packet[..WORD].copy_from_slice(&protocol::READY.to_ne_bytes());
    let mut size = 2 * WORD;
    memory::for_each_object(|object| {
        // SAFETY: the loader gives each object a name, which is empty for the program.
        let name = unsafe { CStr::from_ptr(object.name) };
        if !name.is_empty() && !object.is_vdso() && !object.is_this_library() {
            let name = name.to_bytes_with_nul();
            packet[size..size + name.len()].copy_from_slice(name);
            size += name.len();
        }
    });
    send(SOCKET, &packet[..size]);
    quit()
}

/// Each mapping's addresses, and the rest of its line, which starts with its permissions.
fn mappings() -> impl Iterator<Item = (Range<usize>, &'static [u8])> {
    let text = memory::read_all(MAPS, memory::allocate(256 << 10));
    text.split(|byte| *byte == b'\n').filter_map(|line| {
        let mut parts = line.splitn(3, |byte| matches!(byte, b'-' | b' '));
        let mut address = || parts.next().map(|digits| memory::number(digits, 16));
        Some((address()?..address()?, parts.next()?))
    })
}

fn is_named(line: &[u8], start: &[u8]) -> bool {
    line.rsplit(|byte| *byte == b' ').next().is_some_and(|name| name.starts_with(start))
}
