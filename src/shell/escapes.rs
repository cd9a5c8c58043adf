//! The escapes of `echo -e`, which are those of Python's `unicode_escape` codec.

/// That codec reads bytes as Latin-1, so in lit any other character comes out doubly encoded.
pub fn decode(text: &str) -> Result<String, String> {
    let mut decoded = String::new();
    let mut rest = text.as_bytes();
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        let character = if byte == b'\\' { escape(&mut rest) } else { Some(byte.into()) };
        decoded.push(character.ok_or_else(|| format!("echo -e: malformed escape in '{text}'"))?);
    }
    Ok(decoded)
}

/// Reads what follows a backslash.
fn escape(rest: &mut &[u8]) -> Option<char> {
    let octal_digits =
        rest.iter().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
    let (skipped, digits, radix) = match *rest.first()? {
        _ if octal_digits > 0 => (0, octal_digits, 8),
        b'x' => (1, 2, 16),
        b'u' => (1, 4, 16),
        b'U' => (1, 8, 16),
        b'N' => return None,
        letter => {
            let Some(index) = br#"abfnrtv\'""#.iter().position(|known| *known == letter) else {
                return Some('\\');
            };
            *rest = &rest[1..];
            return Some(b"\x07\x08\x0c\n\r\t\x0b\\'\""[index].into());
        }
    };
    let (number, after) = rest[skipped..].split_at_checked(digits)?;
    *rest = after;
    let add_digit =
        |code: u32, digit: &u8| Some(code * radix + char::from(*digit).to_digit(radix)?);
    char::from_u32(number.iter().try_fold(0, add_digit)?)
}
