//! LLVM's `count`, which checks the number of lines in its input.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};

use super::{Input, Io};

pub fn run(args: &[OsString], io: &mut Io) -> io::Result<i32> {
    let name = args[0].display();
    let [_, argument] = args else {
        writeln!(io.stderr, "usage: {name} <expected line count>")?;
        return Ok(2);
    };
    let Some(expected) = expected_count(&argument.to_string_lossy()) else {
        writeln!(io.stderr, "{name}: invalid count argument '{}'", argument.display())?;
        return Ok(2);
    };
    match count_lines(&mut io.stdin)? {
        found if found == expected => Ok(0),
        found => io.fail(format!("Expected {expected} lines, got {found}.\n")),
    }
}

/// Reads a number as `strtol` does. LLVM takes an argument with no number in it as 0.
fn expected_count(argument: &str) -> Option<u64> {
    let signed = argument.trim_ascii_start();
    let digits = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    if !digits.starts_with(|first: char| first.is_ascii_digit()) {
        return Some(0);
    }
    let extreme = if signed.starts_with('-') { i64::MIN } else { i64::MAX };
    let is_number = digits.bytes().all(|digit| digit.is_ascii_digit());
    is_number.then(|| signed.parse().unwrap_or(extreme).cast_unsigned())
}

fn count_lines(input: &mut Input) -> io::Result<u64> {
    if let Input::Lines(count) = input {
        return Ok(*count);
    }
    let mut reader = BufReader::new(input.reader());
    let mut count = 0;
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(count);
        }
        count += memchr::memchr_iter(b'\n', chunk).count() as u64;
        let length = chunk.len();
        reader.consume(length);
    }
}
