//! Splits `FILECHECK_OPTS` and response files into arguments.

use std::io::Read;

use bstr::ByteSlice;

use super::Host;
use crate::problem::bytes;

/// Response files may name others. This many expansions must be a cycle.
const MAX_RESPONSE_FILES: usize = 1000;

/// Splits as LLVM does, which unlike a shell lets a backslash escape within either kind of quote.
pub(super) fn split(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word) = (Vec::new(), Vec::new());
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        let literal = match byte {
            b'\\' => bytes.next().unwrap_or(byte),
            _ if quote.take_if(|quote| *quote == byte).is_some() => continue,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                continue;
            }
            b' ' | b'\t' | b'\r' | b'\n' if quote.is_none() => {
                words.push(std::mem::take(&mut word));
                continue;
            }
            _ => byte,
        };
        word.push(literal);
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

/// Replaces each `@file` by the words in that file, if it exists.
pub(super) fn expand_response_files(
    words: &[Vec<u8>],
    host: &mut dyn Host,
) -> Result<Vec<Vec<u8>>, Vec<u8>> {
    let mut pending: Vec<_> = words.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let Some(path) = word.strip_prefix(b"@") else {
            expanded.push(word);
            continue;
        };
        let mut text = Vec::new();
        match host
            .open_file(&path.to_os_str_lossy())
            .and_then(|mut file| file.read_to_end(&mut text))
        {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => expanded.push(word),
            Err(error) => return Err(bytes!["cannot open file '", path, format!("': {error}\n")]),
            Ok(_) if files == MAX_RESPONSE_FILES => {
                return Err(bytes!["recursive expansion of: '", path, "'\n"]);
            }
            Ok(_) => {
                files += 1;
                pending.extend(split(&without_byte_order_mark(text)).into_iter().rev());
            }
        }
    }
    Ok(expanded)
}

/// Like LLVM, this takes UTF-16, which is what PowerShell writes.
fn without_byte_order_mark(text: Vec<u8>) -> Vec<u8> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match &text[..] {
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        [0xef, 0xbb, 0xbf, rest @ ..] => return rest.into(),
        _ => return text,
    };
    String::from_utf16_lossy(&Vec::from_iter(rest.as_chunks().0.iter().copied().map(unit))).into()
}
