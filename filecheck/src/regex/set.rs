//! Sets of bytes.

use memchr::memchr;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct ByteSet([u64; 4]);

impl ByteSet {
    /// What `.` matches.
    pub const ALL_BUT_NEWLINE: Self = Self([!(1 << b'\n'), !0, !0, !0]);

    pub fn of(byte: u8) -> Self {
        let mut set = Self::default();
        set.insert(byte);
        set
    }

    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    /// Adds the other case of each ASCII letter.
    pub fn with_both_cases(mut self) -> Self {
        const UPPER: u64 = ((1 << 26) - 1) << (b'A' - 64);
        let letters = (self.0[1] | self.0[1] >> 32) & UPPER;
        self.0[1] |= letters | letters << 32;
        self
    }

    /// What `[^...]` matches, which is never a newline.
    pub fn negated(self) -> Self {
        Self(std::array::from_fn(|word| !self.0[word] & Self::ALL_BUT_NEWLINE.0[word]))
    }

    /// The number of members at the start of `bytes`.
    #[inline]
    pub fn leading(&self, bytes: &[u8]) -> usize {
        let outsider = if *self == Self::ALL_BUT_NEWLINE {
            memchr(b'\n', bytes)
        } else {
            bytes.iter().position(|&byte| !self.contains(byte))
        };
        outsider.unwrap_or(bytes.len())
    }
}
