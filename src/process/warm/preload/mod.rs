//! The code inside a tool: it runs before every constructor, and again in place of `main`.
//!
//! A process here has one thread, since a trial fails if the tool starts another.

mod memory;
mod serve;
mod sys;
mod trial;

use core::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use core::{mem, ptr, slice};

use super::protocol::{self, LARGEST_PACKET, SOCKET};
use sys::Strings;

type Main = unsafe extern "C" fn(c_int, Strings, Strings) -> c_int;
type StartMain = unsafe extern "C" fn(Main, c_int, Strings, usize, usize, usize, usize) -> c_int;

/// What `main` is called with.
#[derive(Clone, Copy)]
struct Arguments {
    count: c_int,
    values: Strings,
    variables: Strings,
}

/// How things stood before the first constructor.
#[derive(Clone, Copy)]
struct Outset {
    arguments: Arguments,
    /// The address of the page that the stand-in arguments and test name point into.
    trap: usize,
    environment_sum: usize,
    is_trial: bool,
}

static mut OUTSET: Option<Outset> = None;
static mut MAIN: Option<Main> = None;
static mut COMMAND: Option<Arguments> = None;

/// The library is linked with `-z initfirst`, so this runs before even the C library's own.
#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: unsafe extern "C" fn(c_int, Strings, Strings) = begin;

unsafe extern "C" fn begin(count: c_int, values: Strings, variables: Strings) {
    let arguments = Arguments { count, values, variables };
    let packet = memory::allocate(LARGEST_PACKET);
    // SAFETY: the loader passes the process's own arrays, and `packet` has the size given.
    unsafe {
        sys::prctl(sys::PR_SET_PDEATHSIG, sys::SIGKILL);
        let size = sys::read(SOCKET, packet.as_mut_ptr(), packet.len());
        let order = &packet[..usize::try_from(size).unwrap_or_else(|_| quit())];
        if !is_recent_glibc() {
            object(protocol::UNFAMILIAR_LIBC, 0);
        }
        if !sys::environ.is_null() {
            object(protocol::STARTS_EARLIER, 0);
        }
        let (trap, is_trial) = (set_traps(arguments), order != protocol::PARK);
        OUTSET = Some(Outset { arguments, trap, environment_sum: sum(variables), is_trial });
        if is_trial {
            trial::confine(order);
        }
    }
}

/// Before 2.34, libpthread took the place of the first constructor.
fn is_recent_glibc() -> bool {
    // SAFETY: the version is a constant C string.
    let version = unsafe { CStr::from_ptr(sys::gnu_get_libc_version()) }.to_bytes();
    let mut parts = version.split(|byte| *byte == b'.').map(|part| memory::number(part, 10));
    (parts.next(), parts.next()) >= (Some(2), Some(34))
}

/// Points all that differs between commands at a page that cannot be read, and returns its address.
/// The test's name takes the place of `LD_PRELOAD`, so constructors see no trace of the library.
unsafe fn set_traps(arguments: Arguments) -> usize {
    const NAME: &[u8] = b"LIT_CURRENT_TESTCASE=";
    let (readable, trap) = memory::allocate(2 * memory::PAGE).split_at_mut(memory::PAGE);
    let variable = &mut readable[memory::PAGE - NAME.len()..];
    variable.copy_from_slice(NAME);
    // SAFETY: the arrays are the process's own, and nothing else uses the page.
    unsafe {
        sys::mprotect(trap.as_ptr().addr(), trap.len(), sys::PROT_NONE);
        entries(arguments.values)[1..].fill(trap.as_mut_ptr().cast());
        for entry in entries(arguments.variables) {
            if CStr::from_ptr(*entry).to_bytes().starts_with(b"LD_PRELOAD=") {
                *entry = variable.as_mut_ptr().cast();
            }
        }
    }
    trap.as_ptr().addr()
}

/// Takes the place of glibc's function, to call it with another `main`.
#[unsafe(no_mangle)]
unsafe extern "C" fn __libc_start_main(
    main: Main,
    count: c_int,
    values: Strings,
    init: usize,
    fini: usize,
    loader_fini: usize,
    stack_end: usize,
) -> c_int {
    // SAFETY: the next function of this name is glibc's, which has this type.
    unsafe {
        MAIN = Some(main);
        let next = sys::dlsym(sys::RTLD_NEXT, c"__libc_start_main".as_ptr());
        let next: StartMain =
            mem::transmute::<*mut c_void, Option<StartMain>>(next).unwrap_or_else(|| quit());
        next(in_place_of_main, count, values, init, fini, loader_fini, stack_end)
    }
}

/// This and the function above end in tail calls, which keep them out of the tool's backtraces.
unsafe extern "C" fn in_place_of_main(_: c_int, _: Strings, _: Strings) -> c_int {
    // SAFETY: there is one thread, and `main` gets arrays laid out as the kernel's are.
    unsafe {
        await_command();
        let (Some(main), Some(command)) = (MAIN, COMMAND) else { quit() };
        main(command.count, command.values, command.variables)
    }
}

/// Returns only in a fork.
#[inline(never)]
unsafe fn await_command() {
    // SAFETY: there is one thread, and `environ` is read only if it is still the kernel's array.
    unsafe {
        let errno = *sys::__errno_location();
        let Some(outset) = OUTSET else { quit() };
        let variables = sys::environ;
        if variables != outset.arguments.variables || sum(variables) != outset.environment_sum {
            object(protocol::CHANGES_ENVIRONMENT, 0);
        }
        if outset.is_trial {
            trial::conclude(outset);
        }
        COMMAND = Some(serve::serve(outset.arguments));
        *sys::__errno_location() = errno;
    }
}

/// The entries of an array that ends with a null pointer.
unsafe fn entries<'a>(array: Strings) -> &'a mut [*mut c_char] {
    // SAFETY: the caller passes such an array.
    unsafe {
        let count = (0..).take_while(|index| !(*array.add(*index)).is_null()).count();
        slice::from_raw_parts_mut(array, count)
    }
}

/// Changes when an entry is set, added or removed.
unsafe fn sum(array: Strings) -> usize {
    // SAFETY: the caller passes an array that ends with a null pointer.
    unsafe { entries(array) }.iter().fold(0, |sum, entry| sum.wrapping_add(entry.addr()))
}

fn send(socket: c_int, bytes: &[u8]) -> bool {
    // SAFETY: the pointer and the size are those of `bytes`.
    unsafe { sys::send(socket, bytes.as_ptr(), bytes.len(), sys::MSG_NOSIGNAL) >= 0 }
}

fn send_words(socket: c_int, words: [c_int; 2]) -> bool {
    send(socket, words.map(c_int::to_ne_bytes).as_flattened())
}

/// Tells the runner why this tool cannot be warm.
fn object(finding: c_int, detail: c_int) -> ! {
    send_words(SOCKET, [finding, detail]);
    quit()
}

/// Ends the process without running anything of the tool's.
pub fn quit() -> ! {
    sys::_exit(1)
}

/// Calls `prctl` with unused arguments zeroed, as the kernel demands.
unsafe fn control(option: c_int, first: c_ulong, second: *const u8, third: usize) -> bool {
    // SAFETY: the caller passes what the option takes.
    unsafe { sys::prctl(option, first, second, third, ptr::null::<u8>()) == 0 }
}
