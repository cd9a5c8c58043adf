//! lit's `cat`.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};

use super::Io;
use super::python_style::{Options, os_error};

pub fn run(args: &[OsString], io: &mut Io) -> io::Result<i32> {
    let options = match Options::parse(&args[1..], "v", &["show-nonprinting"]) {
        Ok(options) => options,
        Err(reason) => return io.fail(format!("Unsupported: 'cat':  {reason}\n")),
    };
    // lit ignores `-v` when no file is named.
    if options.operands.is_empty() {
        io::copy(&mut io.stdin.reader(), io.stdout)?;
    }
    for operand in &options.operands {
        if let Err(error) = copy(operand, !options.given.is_empty(), io) {
            return io.fail(os_error(&error, operand));
        }
    }
    Ok(0)
}

fn copy(operand: &OsStr, shows_nonprinting: bool, io: &mut Io) -> io::Result<()> {
    let mut source: Box<dyn Read> =
        if operand == "-" { io.stdin.reader() } else { Box::new(io.open(operand)?) };
    if shows_nonprinting {
        return io::copy(&mut source, &mut Visible(io.stdout)).map(drop);
    }
    io::copy(&mut source, io.stdout).map(drop)
}

/// Writes bytes in `^` and `M-` notation.
struct Visible<'a>(&'a mut dyn Write);

impl Write for Visible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut shown = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            if !byte.is_ascii() {
                shown.extend(b"M-");
            }
            match byte & 0x7f {
                low if low.is_ascii_control() && !matches!(byte, b'\t' | b'\n') => {
                    shown.extend([b'^', low ^ 0x40]);
                }
                low => shown.push(low),
            }
        }
        self.0.write_all(&shown)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
