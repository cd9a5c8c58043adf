//! Looking at the process's own memory, without its allocator.

use core::ffi::{c_int, c_void};
use core::ops::Range;
use core::slice;

use super::quit;
use super::sys::{self, Object, Segment};

/// A multiple of every page size in use.
pub const PAGE: usize = 64 << 10;

pub fn allocate(size: usize) -> &'static mut [u8] {
    // SAFETY: a new private mapping is zeroed, and is never unmapped.
    unsafe {
        let start = sys::mmap(0, size, sys::PROT_READ_WRITE, sys::MAP_PRIVATE_ANONYMOUS, -1, 0);
        if start.addr() == usize::MAX {
            quit();
        }
        slice::from_raw_parts_mut(start, size)
    }
}

/// The whole of an open file. One that does not fit in `buffer` ends the process.
pub fn read_all(file: c_int, buffer: &mut [u8]) -> &[u8] {
    let mut filled = 0;
    while filled < buffer.len() {
        let rest = &mut buffer[filled..];
        // SAFETY: the pointer and the size are those of `rest`.
        match unsafe { sys::pread(file, rest.as_mut_ptr(), rest.len(), filled as i64) } {
            0 => return &buffer[..filled],
            count @ 1.. => filled += count as usize,
            _ => break,
        }
    }
    quit()
}

/// The number that `text` starts with.
pub fn number(text: &[u8], radix: u32) -> usize {
    let digits = text.iter().map_while(|byte| char::from(*byte).to_digit(radix));
    digits.fold(0, |value: usize, digit| value.wrapping_mul(radix as usize) + digit as usize)
}

/// The addresses of the aligned integers in `range` whose values are wanted.
pub unsafe fn find<T: Copy>(
    range: Range<usize>,
    is_wanted: impl Fn(T) -> bool,
) -> impl Iterator<Item = usize> {
    let size = size_of::<T>();
    let addresses = (range.start.div_ceil(size)..range.end / size).map(move |index| index * size);
    // SAFETY: the caller passes readable memory.
    addresses.filter(move |address| is_wanted(unsafe { (*address as *const T).read_volatile() }))
}

/// Visits the program and each of its libraries.
pub fn for_each_object<F: FnMut(&Object)>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(&Object)>(
        object: &Object,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: this is the pointer that is passed below.
        unsafe { (*visit.cast::<F>())(object) };
        0
    }
    // SAFETY: `visit` outlives the call.
    unsafe { sys::dl_iterate_phdr(call::<F>, (&raw mut visit).cast()) };
}

impl Object {
    pub fn is_libc(&self) -> bool {
        self.holds(sys::gnu_get_libc_version().addr())
    }

    pub fn is_loader(&self) -> bool {
        self.holds(sys::getauxval(sys::AT_BASE))
    }

    pub fn is_vdso(&self) -> bool {
        self.holds(sys::getauxval(sys::AT_SYSINFO_EHDR))
    }

    pub fn is_this_library(&self) -> bool {
        self.holds((&raw const super::OUTSET).addr())
    }

    pub fn holds(&self, address: usize) -> bool {
        self.ranges(0).any(|range| range.contains(&address))
    }

    /// Where the segments with these flags are.
    pub fn ranges(&self, flags: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the loader describes its own table.
        let all = unsafe { slice::from_raw_parts(self.segments, self.segment_count.into()) };
        let is_wanted = move |it: &&Segment| it.kind == sys::PT_LOAD && it.flags & flags == flags;
        let range = |it: &Segment| self.base + it.address..self.base + it.address + it.size;
        all.iter().filter(is_wanted).map(range)
    }
}
