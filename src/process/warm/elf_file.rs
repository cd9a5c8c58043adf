//! What a program's or a library's file says about whether it can be forked.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;
use elf::endian::NativeEndian;
use elf::section::SectionHeader;
use elf::{ElfStream, abi};

use super::reason::Reason;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trait {
    Instrumented,
    Go,
    StartedByGlibc,
}

/// Names of symbols, sections and versions.
const NAMES: [(&str, Trait); 11] = [
    ("__asan_init\0", Trait::Instrumented),
    ("__hwasan_init\0", Trait::Instrumented),
    ("__lsan_init\0", Trait::Instrumented),
    ("__msan_init\0", Trait::Instrumented),
    ("__tsan_init\0", Trait::Instrumented),
    ("__ubsan_handle_", Trait::Instrumented),
    ("__gcov_init\0", Trait::Instrumented),
    ("llvm_gcov_init\0", Trait::Instrumented),
    ("__llvm_prf_cnts\0", Trait::Instrumented),
    (".go.buildinfo\0", Trait::Go),
    ("__libc_start_main\0", Trait::StartedByGlibc),
];

const MACHINE: u16 = if cfg!(target_arch = "x86_64") { abi::EM_X86_64 } else { abi::EM_AARCH64 };

pub struct ElfFile {
    file: File,
    headers: ElfStream<NativeEndian, File>,
    traits: Vec<Trait>,
}

impl ElfFile {
    pub fn open(path: &Path) -> Result<Self, Reason> {
        let file = File::open(path)?;
        let headers = ElfStream::open_stream(file.try_clone()?).map_err(|_| Reason::Foreign)?;
        if headers.ehdr.e_machine != MACHINE || headers.ehdr.class != elf::file::Class::ELF64 {
            return Err(Reason::Foreign);
        }
        let mut traits = Vec::new();
        for table in headers.section_headers().iter().filter(|it| it.sh_type == abi::SHT_STRTAB) {
            traits.extend(find_traits(&file, table)?);
        }
        Ok(Self { file, headers, traits })
    }

    /// Refuses a file that no warm tool may hold.
    pub fn check_contents(&self) -> Result<(), Reason> {
        let has = |wanted| self.traits.contains(&wanted);
        if has(Trait::Instrumented) {
            Err(Reason::Instrumented)
        } else if has(Trait::Go) {
            Err(Reason::Go)
        } else {
            Ok(())
        }
    }

    /// Refuses a program that would run without the preloaded library, or past it.
    pub fn check_program(&self) -> Result<(), Reason> {
        let has_capabilities =
            rustix::fs::fgetxattr(&self.file, "security.capability", &mut [0_u8; 0]).is_ok();
        if self.file.metadata()?.mode() & (libc::S_ISUID | libc::S_ISGID) != 0 || has_capabilities {
            return Err(Reason::Privileged);
        }
        let loader = self.headers.segments().iter().find(|it| it.p_type == abi::PT_INTERP);
        let loader = self.string_at(loader.ok_or(Reason::Static)?.p_offset)?;
        self.check_contents()?;
        let is_glibc =
            loader.contains_str("/ld-linux-") && self.traits.contains(&Trait::StartedByGlibc);
        is_glibc.then_some(()).ok_or(Reason::Foreign)
    }

    /// The folders that the file adds to the search for libraries. It is in `origin`.
    pub fn search_path(&mut self, origin: &Path) -> Result<Vec<PathBuf>, Reason> {
        let sections = self.headers.section_headers();
        let dynamic = sections.iter().find(|it| it.sh_type == abi::SHT_DYNAMIC);
        let strings = dynamic.and_then(|it| sections.get(it.sh_link as usize));
        let strings = strings.ok_or(Reason::Foreign)?.sh_offset;
        let entries = self.headers.dynamic().ok().flatten().ok_or(Reason::Foreign)?;
        let mut folders = Vec::new();
        for entry in entries.iter().collect::<Vec<_>>() {
            match entry.d_tag {
                abi::DT_RPATH | abi::DT_RUNPATH => {
                    let list = self.string_at(strings.saturating_add(entry.d_val()))?;
                    folders.extend(split_search_path(&list, origin, "its RUNPATH")?);
                }
                abi::DT_AUDIT | abi::DT_DEPAUDIT => {
                    return Err(Reason::Loader("an audit library".into()));
                }
                _ => {}
            }
        }
        Ok(folders)
    }

    fn string_at(&self, offset: u64) -> Result<Vec<u8>, Reason> {
        let mut bytes = vec![0; 64 << 10];
        let size = self.file.read_at(&mut bytes, offset)?;
        bytes.truncate(bytes[..size].find_byte(0).ok_or(Reason::Foreign)?);
        Ok(bytes)
    }
}

/// Reads a list of folders as the loader does for a file in `origin`. `source` names the list.
pub fn split_search_path(list: &[u8], origin: &Path, source: &str) -> Result<Vec<PathBuf>, Reason> {
    let origin = origin.as_os_str().as_bytes();
    let expand = |folder: &[u8]| {
        let folder = folder.replace("${ORIGIN}", "$ORIGIN");
        if folder.replace("$ORIGIN", "").contains(&b'$') {
            return Err(Reason::Loader(format!("a $ in {source}")));
        }
        Ok(OsStr::from_bytes(&folder.replace("$ORIGIN", origin)).into())
    };
    list.split(|byte| matches!(byte, b':' | b';'))
        .filter(|_| !list.is_empty())
        .map(expand)
        .collect()
}

/// Reads in pieces, since a compiler's symbol names can take hundreds of megabytes.
fn find_traits(file: &File, table: &SectionHeader) -> Result<Vec<Trait>, Reason> {
    const PIECE: usize = 256 << 10;
    const OVERLAP: usize = 32;
    static SEARCH: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder()
            .match_kind(aho_corasick::MatchKind::LeftmostFirst)
            .build(NAMES.map(|(name, _)| name))
            .expect("the names are few and short")
    });
    let (mut traits, mut buffer) = (Vec::new(), vec![0; PIECE + OVERLAP]);
    for start in (0..table.sh_size).step_by(PIECE) {
        let piece = &mut buffer[..(PIECE + OVERLAP).min((table.sh_size - start) as usize)];
        file.read_exact_at(piece, table.sh_offset.saturating_add(start))?;
        traits.extend(SEARCH.find_iter(&piece).map(|found| NAMES[found.pattern().as_usize()].1));
    }
    Ok(traits)
}
