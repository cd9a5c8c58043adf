//! Reads a file in FileCheck's canonical form: CRLF becomes LF, and each run of blanks one space.

use std::io::{self, Read};
use std::ops::Deref;

use memchr::memchr;
use memmap2::MmapMut;

/// Bytes are examined and copied in blocks of this size, so buffers have that much to spare.
const BLOCK: usize = 64;
const FIRST_CHUNK: usize = 4 << 10;
const LARGEST_CHUNK: usize = 64 << 10;
/// Past this size, faulting in small pages costs more than clearing a huge one.
const LARGEST_ON_HEAP: usize = 128 << 10;
const FIRST_MAPPING: usize = 64 << 20;

/// A growing buffer of text.
#[derive(Debug, Default)]
pub(crate) struct Text {
    heap: Vec<u8>,
    mapping: Option<MmapMut>,
    length: usize,
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.mapping.as_deref().unwrap_or(&self.heap)[..self.length]
    }
}

impl Text {
    pub fn read(
        reader: &mut dyn Read,
        keep_blanks: bool,
        interrupted: &dyn Fn() -> bool,
    ) -> io::Result<Self> {
        let mut text = Self::default();
        // A chunk has one byte of context before it, and two blocks to spare after it.
        const MARGINS: usize = 1 + 2 * BLOCK;
        let mut scratch = vec![0; FIRST_CHUNK + MARGINS];
        while !interrupted() {
            let chunk_size = scratch.len() - MARGINS;
            let length = match reader.read(&mut scratch[1..=chunk_size]) {
                Ok(0) => return Ok(text),
                Ok(length) => length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            text.push_canonical(&mut scratch, length, keep_blanks)?;
            if length == chunk_size {
                scratch.resize((chunk_size * 4).min(LARGEST_CHUNK) + MARGINS, 0);
            }
        }
        Err(io::ErrorKind::Interrupted.into())
    }

    /// Appends bytes as they are.
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.spare(bytes.len())?.copy_from_slice(bytes);
        self.length += bytes.len();
        Ok(())
    }

    /// Appends the canonical form of `scratch[1..=length]`.
    fn push_canonical(
        &mut self,
        scratch: &mut [u8],
        length: usize,
        keep_blanks: bool,
    ) -> io::Result<()> {
        scratch[0] = self.last().copied().unwrap_or(0);
        scratch[1 + length] = 0;
        if scratch.starts_with(b"\r\n") {
            self.length -= 1;
        }
        let chunk = &mut scratch[1..=length];
        if !keep_blanks && memchr(b'\t', chunk).is_some() {
            for byte in chunk.iter_mut() {
                *byte = if *byte == b'\t' { b' ' } else { *byte };
            }
        }
        let has_returns = memchr(b'\r', chunk).is_some();

        let output = self.spare(length + BLOCK)?;
        let mut written = 0;
        for start in (1..=length).step_by(BLOCK) {
            let mut kept = u64::MAX >> BLOCK.saturating_sub(1 + length - start);
            if !keep_blanks {
                kept &= !pairs(&scratch[start - 1..], b' ', b' ');
            }
            if has_returns {
                kept &= !pairs(&scratch[start..], b'\r', b'\n');
            }
            // Copying a whole block for each run of kept bytes is quicker than an exact copy.
            while kept != 0 {
                let skipped = kept.trailing_zeros() as usize;
                output[written..][..BLOCK].copy_from_slice(&scratch[start + skipped..][..BLOCK]);
                let past_run = kept.wrapping_add(1 << skipped);
                written += past_run.trailing_zeros() as usize - skipped;
                kept &= past_run;
            }
        }
        self.length += written;
        Ok(())
    }

    /// The `size` bytes after the text, for writing.
    fn spare(&mut self, size: usize) -> io::Result<&mut [u8]> {
        let wanted = self.length..self.length + size;
        if wanted.end > self.mapping.as_ref().map_or(LARGEST_ON_HEAP, |mapping| mapping.len()) {
            let mut mapping =
                MmapMut::map_anon(wanted.end.next_multiple_of(FIRST_MAPPING / 2) * 2)?;
            // This is only advice, which a kernel without huge pages refuses.
            #[cfg(target_os = "linux")]
            let _ = mapping.advise(memmap2::Advice::HugePage);
            mapping[..self.length].copy_from_slice(self);
            self.mapping = Some(mapping);
        }
        Ok(match &mut self.mapping {
            Some(mapping) => &mut mapping[wanted],
            None => {
                self.heap.resize(wanted.end, 0);
                &mut self.heap[wanted]
            }
        })
    }
}

/// A bit for each place in a block where `first` is followed by `second`.
/// It is shaped so that the compiler vectorises it.
#[inline(always)]
fn pairs(bytes: &[u8], first: u8, second: u8) -> u64 {
    const GATHER_LOW_BITS: u64 = 0x0102_0408_1020_4080;
    let bytes = &bytes[..=BLOCK];
    let mut flags = [0; BLOCK];
    for (index, flag) in flags.iter_mut().enumerate() {
        *flag = u8::from((bytes[index] == first) & (bytes[index + 1] == second));
    }
    let mut bits = 0;
    for (index, eight) in flags.as_chunks::<8>().0.iter().enumerate() {
        bits |= (u64::from_le_bytes(*eight).wrapping_mul(GATHER_LOW_BITS) >> 56) << (8 * index);
    }
    bits
}
