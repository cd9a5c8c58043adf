//! Reading the files that people write, and replacing the files that we write.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Context;

/// Reads text in UTF-8, or in the encoding that its byte order mark names.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read '{}'", path.display()))?;
    let text = decode(&bytes);
    // `str::lines` knows LF and CRLF, but not a bare CR.
    Ok(if text.contains('\n') { text } else { text.replace('\r', "\n") })
}

pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Replaces `path` in one step, so that a reader or a crash never sees half a file.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    replace(path, write).with_context(|| format!("cannot write '{}'", path.display()))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let fill = |file: &File| {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        write(&mut buffered)?;
        buffered.flush()
    };
    let existing = fs::metadata(path).ok();
    // A device, a pipe or `/dev/stdout` can only be written to, never replaced.
    let is_stream = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    if existing.as_ref().is_some_and(|existing| is_stream || !existing.is_file()) {
        return fill(&File::options().append(true).open(path)?);
    }
    let target = crate::paths::resolve_links(&std::path::absolute(path)?);
    let temporary = tempfile::Builder::new()
        .prefix(".fastlit-")
        .make_in(target.parent().unwrap_or(&target), |name| File::create_new(name))?;
    fill(temporary.as_file())?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.persist(&target).map(drop).map_err(|failure| failure.error)
}
