//! What can be told of a program from its file.

use std::fs::File;
use std::os::unix::fs::FileExt;

use bstr::ByteSlice;
use elf::endian::NativeEndian;
use elf::file::Class;
use elf::{ElfStream, abi};

use super::Reason;
use super::state::{self, as_path};
use crate::process::trace::Task;

/// ELF, an archive, a thin archive, LLVM bitcode with and without its wrapper, and SPIR-V.
const CODE_FORMATS: [&[u8]; 6] = [
    b"\x7fELF",
    b"!<arch>\n",
    b"!<thin>\n",
    b"BC\xc0\xde",
    b"\xde\xc0\x17\x0b",
    b"\x03\x02\x23\x07",
];

/// Whether a file is what a build makes: a program, a library or an object.
pub fn is_code(mode: u32, contents: &[u8]) -> bool {
    mode & 0o111 != 0 || CODE_FORMATS.iter().any(|magic| contents.starts_with(magic))
}

/// The file that the kernel opens, with no system call, in order to start a program.
pub fn interpreter(program: &[u8]) -> Result<Option<Vec<u8>>, Reason> {
    let file = File::open(as_path(program))?;
    let read = |offset: u64, length: usize| {
        let mut bytes = vec![0; length];
        let count = file.read_at(&mut bytes, offset).ok()?;
        bytes.truncate(count);
        Some(bytes)
    };
    let head = read(0, 256).unwrap_or_default();
    let found = match head.strip_prefix(b"#!") {
        Some(rest) => rest.split_str("\n").next().and_then(|line| {
            let mut words = line.split(|byte| b" \t\0".contains(byte));
            words.find(|word| !word.is_empty()).map(|word| Some(word.to_vec()))
        }),
        None => elf_interpreter(&file, read),
    };
    // Any other format is up to the handlers that the system has been given.
    found.ok_or_else(|| Reason::about("it runs {}, which is no native program or script", program))
}

/// None unless the file is an x86-64 ELF file.
fn elf_interpreter(
    file: &File,
    read: impl Fn(u64, usize) -> Option<Vec<u8>>,
) -> Option<Option<Vec<u8>>> {
    let elf = ElfStream::<NativeEndian, _>::open_stream(file).ok()?;
    if elf.ehdr.e_machine != abi::EM_X86_64 || elf.ehdr.class != Class::ELF64 {
        return None;
    }
    let Some(segment) = elf.segments().iter().find(|it| it.p_type == abi::PT_INTERP) else {
        return Some(None);
    };
    let path = read(segment.p_offset, segment.p_filesz.min(libc::PATH_MAX as u64) as usize)?;
    Some(path.split_str("\0").next().map(<[u8]>::to_vec))
}

/// Whether a thread runs a program that makes decisions for its user. A compiler looks at its
/// output only to replace it, but one of these may do something else if a file is there.
pub fn is_scripted(task: Task) -> bool {
    const INTERPRETERS: [&str; 15] = [
        "sh", "dash", "bash", "zsh", "ksh", "busybox", "test", "[", "python", "perl", "ruby",
        "node", "make", "cmake", "ninja",
    ];
    let Ok(program) = std::fs::read_link(format!("/proc/{task}/exe")) else { return true };
    let name = state::split(state::bytes(&program)).1;
    let name = name.trim_end_with(|letter| letter.is_ascii_digit() || letter == '.');
    INTERPRETERS.iter().any(|known| known.as_bytes() == name)
}
