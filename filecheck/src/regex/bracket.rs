//! Bracket expressions, such as `[^a-z[:digit:]]`.

use bstr::ByteSlice;

use super::set::ByteSet;
use super::syntax::SyntaxError;
use crate::cursor::{Cursor, is_blank, is_space};

/// POSIX's names for the bytes from 0 to `@`, and then for the rest of ASCII's punctuation.
/// A slash joins the names of one byte.
const BYTE_NAMES: &str = "NUL SOH STX ETX EOT ENQ ACK BEL/alert BS/backspace HT/tab LF/newline \
    VT/vertical-tab FF/form-feed CR/carriage-return SO SI DLE DC1 DC2 DC3 DC4 NAK SYN ETB CAN EM \
    SUB ESC IS4/FS IS3/GS IS2/RS IS1/US space exclamation-mark quotation-mark number-sign \
    dollar-sign percent-sign ampersand apostrophe left-parenthesis right-parenthesis asterisk \
    plus-sign comma hyphen/hyphen-minus period/full-stop slash/solidus zero one two three four \
    five six seven eight nine colon semicolon less-than-sign equals-sign greater-than-sign \
    question-mark commercial-at left-square-bracket backslash/reverse-solidus \
    right-square-bracket circumflex/circumflex-accent underscore/low-line grave-accent \
    left-brace/left-curly-bracket vertical-line right-brace/right-curly-bracket tilde DEL";

/// Parses what follows the opening bracket.
pub(super) fn parse(cursor: &mut Cursor, ignore_case: bool) -> Result<ByteSet, SyntaxError> {
    let mut set = ByteSet::default();
    let negated = cursor.eat(b"^");
    if let Some(byte @ (b']' | b'-')) = cursor.peek() {
        cursor.advance(1);
        set.insert(byte);
    }
    while !cursor.eat(b"]") {
        if cursor.rest().starts_with(b"-]") {
            cursor.advance(1);
            set.insert(b'-');
        } else if cursor.eat(b"[:") {
            let is_member = class(cursor)?;
            (0..128).filter(is_member).for_each(|byte| set.insert(byte));
        } else if cursor.eat(b"[=") {
            if matches!(cursor.peek(), Some(b'-' | b']')) {
                return Err(SyntaxError::CollatingElement);
            }
            set.insert(named_byte(cursor, b"=]")?);
        } else {
            range(cursor, &mut set)?;
        }
    }
    if ignore_case {
        set = set.with_both_cases();
    }
    Ok(if negated { set.negated() } else { set })
}

fn range(cursor: &mut Cursor, set: &mut ByteSet) -> Result<(), SyntaxError> {
    if cursor.peek() == Some(b'-') {
        return Err(SyntaxError::Range);
    }
    let first = endpoint(cursor)?;
    let mut last = first;
    if matches!(cursor.rest(), [b'-', next, ..] if *next != b']') {
        cursor.advance(1);
        last = endpoint(cursor)?;
    }
    if first > last {
        return Err(SyntaxError::Range);
    }
    (first..=last).for_each(|byte| set.insert(byte.cast_unsigned()));
    Ok(())
}

/// LLVM orders the ends of a range as C's `char`, which is signed on x86.
fn endpoint(cursor: &mut Cursor) -> Result<i8, SyntaxError> {
    let byte = if cursor.eat(b"[.") {
        named_byte(cursor, b".]")?
    } else {
        cursor.take().ok_or(SyntaxError::Brackets)?
    };
    Ok(byte.cast_signed())
}

fn class(cursor: &mut Cursor) -> Result<fn(&u8) -> bool, SyntaxError> {
    if cursor.is_empty() {
        return Err(SyntaxError::Brackets);
    }
    let is_member: fn(&u8) -> bool = match cursor.take_while(|byte| byte.is_ascii_alphabetic()) {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| is_blank(*byte),
        // LLVM's lacks NUL.
        b"cntrl" => |byte| *byte != 0 && byte.is_ascii_control(),
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |byte| is_space(*byte),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return Err(SyntaxError::Class),
    };
    if cursor.eat(b":]") {
        Ok(is_member)
    } else if cursor.is_empty() {
        Err(SyntaxError::Brackets)
    } else {
        Err(SyntaxError::Class)
    }
}

fn named_byte(cursor: &mut Cursor, terminator: &[u8]) -> Result<u8, SyntaxError> {
    let length = cursor.rest().find(terminator).ok_or(SyntaxError::Brackets)?;
    let name = cursor.split_off(length).rest();
    cursor.advance(terminator.len());
    if let [byte] = name {
        return Ok(*byte);
    }
    (0..128u8)
        .filter(|byte| !byte.is_ascii_alphabetic())
        .zip(BYTE_NAMES.split(' '))
        .find(|(_, names)| names.split('/').any(|known| known.as_bytes() == name))
        .map(|(byte, _)| byte)
        .ok_or(SyntaxError::CollatingElement)
}
