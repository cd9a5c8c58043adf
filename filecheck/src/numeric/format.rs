//! How numbers are written and read.

use num_bigint::{BigInt, Sign};

use crate::cursor::Cursor;
use crate::limits::MAX_PRECISION;
use crate::problem::{Parsed, refuse_spaced};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Conversion {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Format {
    conversion: Conversion,
    /// The least number of digits.
    precision: u32,
    has_hex_prefix: bool,
}

impl Format {
    /// Parses `%#.8x` or the like. Also returns whether it had the letter; if not, the format is
    /// only a fallback for an expression that has none of its own.
    pub(super) fn parse(mut cursor: Cursor) -> Parsed<(Self, bool)> {
        const MALFORMED: &str = "invalid matching format specification in expression";
        cursor.skip_blanks();
        cursor.trim_end();
        if !cursor.eat(b"%") {
            return refuse_spaced(cursor.at, MALFORMED);
        }
        let flag = cursor.at;
        let mut format = Self { has_hex_prefix: cursor.eat(b"#"), ..Self::default() };
        if cursor.eat(b".") {
            match cursor.decimal::<u64>().map(u32::try_from) {
                Some(Ok(precision @ ..=MAX_PRECISION)) => format.precision = precision,
                Some(Ok(_)) => {
                    return refuse_spaced(flag, format!("precision is above {MAX_PRECISION}"));
                }
                _ => return refuse_spaced(cursor.at, "invalid precision in format specifier"),
            }
        }
        let letter = cursor.take();
        format.conversion = match letter {
            None | Some(b'u') => Conversion::Unsigned,
            Some(b'd') => Conversion::Signed,
            Some(b'x') => Conversion::LowerHex,
            Some(b'X') => Conversion::UpperHex,
            Some(_) => {
                return refuse_spaced(cursor.at - 1, "invalid format specifier in expression");
            }
        };
        if format.has_hex_prefix && format.radix() != 16 {
            return refuse_spaced(flag, "alternate form only supported for hex values");
        }
        cursor.skip_blanks();
        if !cursor.is_empty() {
            return refuse_spaced(cursor.at, MALFORMED);
        }
        Ok((format, letter.is_some()))
    }

    pub(super) fn name(self) -> &'static str {
        match self.conversion {
            Conversion::Unsigned => "%u",
            Conversion::Signed => "%d",
            Conversion::LowerHex => "%x",
            Conversion::UpperHex => "%X",
        }
    }

    fn radix(self) -> u32 {
        match self.conversion {
            Conversion::Unsigned | Conversion::Signed => 10,
            Conversion::LowerHex | Conversion::UpperHex => 16,
        }
    }

    fn prefix(self) -> &'static str {
        if self.has_hex_prefix { "0x" } else { "" }
    }

    /// The regex for any number in this format.
    pub fn wildcard(self) -> String {
        let (lead, letters) = match self.conversion {
            Conversion::Unsigned => ("", ""),
            Conversion::Signed => ("-?", ""),
            Conversion::LowerHex => (self.prefix(), "a-f"),
            Conversion::UpperHex => (self.prefix(), "A-F"),
        };
        match self.precision {
            0 => format!("{lead}[0-9{letters}]+"),
            digits => format!("{lead}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{digits}}}"),
        }
    }

    /// Returns `None` for a negative number in a format without a sign.
    pub fn write(self, value: &BigInt) -> Option<Vec<u8>> {
        let mut text = match value.sign() {
            Sign::Minus if self.conversion == Conversion::Signed => b"-".to_vec(),
            Sign::Minus => return None,
            _ => self.prefix().into(),
        };
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.conversion == Conversion::UpperHex {
            digits.make_ascii_uppercase();
        }
        text.resize(text.len() + (self.precision as usize).saturating_sub(digits.len()), b'0');
        text.extend(digits.bytes());
        Some(text)
    }

    /// Reads what the wildcard matched. As in LLVM, `0X1f` (when case is ignored) is zero.
    pub fn read(self, text: &[u8]) -> BigInt {
        let mut cursor = Cursor::new(text, 0..text.len());
        let is_negative = cursor.eat(b"-");
        cursor.eat(self.prefix().as_bytes());
        let magnitude = parse_digits(&mut cursor, self.radix());
        if is_negative { -magnitude } else { magnitude }
    }
}

/// Takes a number without a sign, in the radix that its prefix gives.
pub(crate) fn parse_integer(cursor: &mut Cursor) -> Option<BigInt> {
    let (prefix, radix) = match cursor.rest() {
        [b'0', b'x' | b'X', ..] => (2, 16),
        [b'0', b'b' | b'B', ..] => (2, 2),
        [b'0', b'o', ..] => (2, 8),
        [b'0', b'0'..=b'9', ..] => (1, 8),
        [b'0'..=b'9', ..] => (0, 10),
        _ => return None,
    };
    cursor.advance(prefix);
    // LLVM takes a prefix with no digits for zero, unless it ends the text.
    (!cursor.is_empty()).then(|| parse_digits(cursor, radix))
}

pub(super) fn parse_digits(cursor: &mut Cursor, radix: u32) -> BigInt {
    let digits = cursor.take_while(|byte| char::from(byte).is_digit(radix));
    BigInt::parse_bytes(digits, radix).unwrap_or_default()
}
