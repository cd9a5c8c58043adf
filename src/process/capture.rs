//! Where the bytes from a pipe go.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::outcome::Captured;

/// Keeps the start and the end of a stream of any length.
#[derive(Debug)]
pub struct Capture {
    kept: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Capture {
    /// Keeps `kept` bytes at each end.
    pub fn new(kept: usize) -> Self {
        Self { kept, head: Vec::new(), tail: VecDeque::new(), omitted: 0 }
    }

    pub fn of_bytes(bytes: Vec<u8>, kept: usize) -> Captured {
        if bytes.len() <= kept {
            return bytes.into();
        }
        let mut capture = Self::new(kept);
        capture.push(&bytes);
        capture.finish()
    }

    /// Reads only the two ends of a file.
    pub fn of_file(mut file: File, kept: usize) -> io::Result<Captured> {
        let kept = kept as u64;
        let omitted = file.metadata()?.len().saturating_sub(kept.saturating_mul(2));
        let mut captured = Captured { omitted, ..Captured::default() };
        let head_len = if omitted == 0 { kept.saturating_mul(2) } else { kept };
        (&mut file).take(head_len).read_to_end(&mut captured.head)?;
        if omitted > 0 {
            file.seek(SeekFrom::Start(kept + omitted))?;
            file.take(kept).read_to_end(&mut captured.tail)?;
        }
        Ok(captured)
    }

    fn push(&mut self, bytes: &[u8]) {
        let (for_head, rest) = bytes.split_at(bytes.len().min(self.kept - self.head.len()));
        self.head.extend_from_slice(for_head);
        let (skipped, for_tail) = rest.split_at(rest.len().saturating_sub(self.kept));
        let displaced = (self.tail.len() + for_tail.len()).saturating_sub(self.kept);
        self.tail.drain(..displaced);
        self.tail.extend(for_tail);
        self.omitted += (skipped.len() + displaced) as u64;
    }

    fn finish(mut self) -> Captured {
        if self.omitted == 0 {
            self.head.extend(self.tail);
            return self.head.into();
        }
        Captured { head: self.head, omitted: self.omitted, tail: self.tail.into() }
    }
}

#[derive(Debug, Default)]
pub enum Sink {
    #[default]
    Discard,
    Ends(Capture),
    Whole(Vec<u8>),
    /// Only the number of newlines.
    Lines(u64),
}

impl Sink {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        match self {
            Self::Discard => {}
            Self::Ends(capture) => capture.push(bytes),
            Self::Whole(whole) => whole.extend_from_slice(bytes),
            Self::Lines(count) => *count += memchr::memchr_iter(b'\n', bytes).count() as u64,
        }
    }

    pub fn into_captured(self, kept: usize) -> Captured {
        match self {
            Self::Discard | Self::Lines(_) => Captured::default(),
            Self::Ends(capture) => capture.finish(),
            Self::Whole(whole) => Capture::of_bytes(whole, kept),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_however_the_stream_is_cut_up() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let bytes: Vec<u8> = (0..random.u8(..60)).collect();
            let kept = random.usize(1..20);
            let mut capture = Capture::new(kept);
            bytes.chunks(random.usize(1..50)).for_each(|chunk| capture.push(chunk));
            let expected = match bytes.len().saturating_sub(2 * kept) {
                0 => bytes.into(),
                omitted => Captured {
                    head: bytes[..kept].to_vec(),
                    omitted: omitted as u64,
                    tail: bytes[kept + omitted..].to_vec(),
                },
            };
            assert_eq!(capture.finish(), expected);
        }
    }
}
