//! A parked copy: it forks for each request, and each fork makes itself look newly started.

use core::ffi::{c_char, c_int};
use core::{ptr, slice};

use super::super::protocol::{self, ARGUMENT_COUNT, LARGEST_PACKET, SOCKET, WORD};
use super::sys::{self, Descriptors, Layout};
use super::{Arguments, control, entries, memory, object, quit, send_words};

/// What a fork needs to know about the process that it copies.
struct Original {
    layout: Layout,
    arguments: Arguments,
    /// glibc's own count of the arguments, which it passes to the libraries that `dlopen` loads.
    libc_count: *mut c_int,
    auxiliary: &'static [usize],
    /// Where glibc keeps the thread's id.
    thread_id: usize,
    robust_list: [usize; 2],
}

/// Returns only in a fork, with what its `main` gets.
pub unsafe fn serve(arguments: Arguments) -> Arguments {
    let buffer = memory::allocate(LARGEST_PACKET);
    // SAFETY: `arguments` are the kernel's, and each fork has its own `buffer`.
    unsafe {
        let mut original = Original::examine(arguments);
        send_words(SOCKET, [protocol::READY, 0]);
        loop {
            let (size, descriptors) = receive(buffer);
            if original.fork() {
                let [streams @ .., reply] = descriptors;
                let command = original.take_on(&mut buffer[..size], streams);
                // The runner starts the command normally unless it hears that `main` will run.
                let is_heard = send_words(reply, [sys::getpid(), command.is_some().into()]);
                sys::close(reply);
                return command.filter(|_| is_heard).unwrap_or_else(|| quit());
            }
            descriptors.into_iter().for_each(|descriptor| _ = sys::close(descriptor));
        }
    }
}

/// The next request's size and descriptors. Ends the process once the runner has gone.
fn receive(buffer: &mut [u8]) -> (usize, [c_int; 4]) {
    let mut descriptors = Descriptors::default();
    let mut part = sys::Bytes { start: buffer.as_mut_ptr(), length: buffer.len() };
    let mut message = sys::Message {
        name: 0,
        name_length: 0,
        parts: &raw mut part,
        part_count: 1,
        control: &raw mut descriptors,
        control_length: size_of::<Descriptors>(),
        flags: 0,
    };
    loop {
        // SAFETY: `message` describes `buffer` and `descriptors`.
        let (size, errno) =
            unsafe { (sys::recvmsg(SOCKET, &mut message, 0), *sys::__errno_location()) };
        match size {
            1.. if descriptors.length == size_of::<Descriptors>() => {
                return (size as usize, descriptors.numbers);
            }
            -1 if errno == sys::EINTR => {}
            _ => quit(),
        }
    }
}

impl Original {
    unsafe fn examine(arguments: Arguments) -> Self {
        let (mut thread_id, mut head, mut head_size) = (0_usize, 0_usize, 0_usize);
        // SAFETY: the auxiliary vector follows the kernel's environment, and is pairs of words up
        // to one of type 0. Each call gets places for its results.
        unsafe {
            let Some(libc_count) = find_libc_count(arguments) else {
                object(protocol::UNFAMILIAR_LIBC, 0)
            };
            let start = entries(arguments.variables).as_ptr_range().end.add(1).cast::<usize>();
            let pairs = (0..).take_while(|pair| *start.add(2 * pair) != 0).count() + 1;
            let auxiliary = slice::from_raw_parts(start, 2 * pairs);
            let layout = read_layout();
            let is_possible = sys::prctl(sys::PR_GET_TID_ADDRESS, &raw mut thread_id) == 0
                && sys::syscall(
                    sys::SYS_GET_ROBUST_LIST,
                    0_usize,
                    &raw mut head,
                    &raw mut head_size,
                ) == 0
                && set_layout(&layout);
            if !is_possible {
                object(protocol::KERNEL_REFUSES, 0);
            }
            Self {
                layout,
                libc_count,
                arguments,
                auxiliary,
                thread_id,
                robust_list: [head, head_size],
            }
        }
    }

    /// Says whether this is the fork. glibc's `fork` would run the tool's fork handlers, and would
    /// not make the runner the parent.
    unsafe fn fork(&self) -> bool {
        let flags =
            sys::CLONE_PARENT | sys::CLONE_CHILD_SETTID | sys::CLONE_CHILD_CLEARTID | sys::SIGCHLD;
        let [head, size] = self.robust_list;
        // SAFETY: there is one thread. The place for the id is the fourth argument on x86-64 and
        // the fifth on AArch64, and the other is ignored.
        unsafe {
            let is_fork = sys::syscall(
                sys::SYS_CLONE,
                flags,
                0_usize,
                0_usize,
                self.thread_id,
                self.thread_id,
            ) == 0;
            if is_fork {
                sys::syscall(sys::SYS_SET_ROBUST_LIST, head, size);
            }
            is_fork
        }
    }

    /// Makes this fork the command of `request`.
    unsafe fn take_on(&mut self, request: &mut [u8], streams: [c_int; 3]) -> Option<Arguments> {
        let (words, text) = request.split_at_mut(3 * WORD);
        let word = |index: usize| c_int::from_ne_bytes(words.as_chunks().0[index]);
        let (group, count, variable_count) = (word(0), word(1), word(2));
        let mut strings =
            text.split_inclusive_mut(|byte| *byte == 0).map(|it| it.as_mut_ptr_range());
        let folder = strings.next()?;

        // The kernel's layout: the count, the arguments, the environment, the auxiliary vector.
        let values = self.arguments.values;
        // SAFETY: these are the kernel's count and the stand-in arguments, which nothing borrows.
        let table = unsafe { slice::from_raw_parts_mut(values.sub(1).cast(), 1 + ARGUMENT_COUNT) };
        table[0] = count as usize;
        let (mut next, mut end) = (1, folder.end.addr());
        for (count, bounds) in
            [(count, &mut self.layout.arguments), (variable_count, &mut self.layout.environment)]
        {
            let start = end;
            for string in strings.by_ref().take(count as usize) {
                (table[next], end) = (string.start.expose_provenance(), string.end.addr());
                next += 1;
            }
            (table[next], *bounds) = (0, [start, end]);
            next += 1;
        }
        table[next..next + self.auxiliary.len()].copy_from_slice(self.auxiliary);

        // SAFETY: `table` and the strings are never freed, and there is one thread.
        unsafe {
            let variables = values.add(count as usize + 1);
            (*self.libc_count, sys::environ) = (count, variables);
            // A constructor may have kept the address of the first array.
            entries(self.arguments.variables).copy_from_slice(entries(variables));
            let is_ready = (0..)
                .zip(streams)
                .all(|(to, from)| sys::dup2(from, to) == to && sys::close(from) == 0)
                && sys::chdir(folder.start.cast::<c_char>()) == 0
                && set_layout(&self.layout)
                && sys::setpgid(0, group) == 0;
            is_ready.then_some(Arguments { count, values, variables })
        }
    }
}

/// glibc does not export it, so it is known by its value, beside the address of the arguments.
unsafe fn find_libc_count(arguments: Arguments) -> Option<*mut c_int> {
    let (mut found, mut candidates) = (None, 0);
    memory::for_each_object(|object| {
        for range in object.ranges(sys::PF_W).filter(|_| object.is_libc()) {
            let is_array = |word: usize| word == arguments.values.addr();
            // SAFETY: the segment is readable, and only places inside it are read.
            unsafe {
                for address in memory::find(range.clone(), is_array) {
                    for place in [address - 8, address - 4, address + 8] {
                        if range.contains(&place) && *(place as *const c_int) == arguments.count {
                            found = Some(place as *mut c_int);
                            candidates += 1;
                        }
                    }
                }
            }
        }
    });
    found.filter(|_| candidates == 1)
}

fn read_layout() -> Layout {
    // SAFETY: the path is a C string, and `sbrk(0)` changes nothing.
    let (file, heap_end) = unsafe { (sys::open(c"/proc/self/stat".as_ptr(), 0), sys::sbrk(0)) };
    let stat = memory::read_all(file, memory::allocate(memory::PAGE));
    sys::close(file);
    // Fields are numbered as in proc(5). The second, in brackets, may hold anything.
    let from_second = stat.rsplit(|byte| *byte == b')').next().unwrap_or_default();
    let field = |number: usize| {
        from_second
            .split(|byte| *byte == b' ')
            .nth(number - 2)
            .map_or(0, |it| memory::number(it, 10))
    };
    Layout {
        code: [26, 27].map(field),
        data: [45, 46].map(field),
        heap: [field(47), heap_end],
        stack: field(28),
        arguments: [48, 49].map(field),
        environment: [50, 51].map(field),
        executable: -1,
        ..Layout::default()
    }
}

/// Tells the kernel where `/proc/self/cmdline` and `/proc/self/environ` are, among the rest.
unsafe fn set_layout(layout: &Layout) -> bool {
    // SAFETY: the caller describes this process truly.
    unsafe {
        control(
            sys::PR_SET_MM,
            sys::PR_SET_MM_MAP,
            ptr::from_ref(layout).cast(),
            size_of::<Layout>(),
        )
    }
}
