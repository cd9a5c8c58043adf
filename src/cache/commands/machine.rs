//! What every command can learn without a system call that the trace reports.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};

use super::digests::{Digest, digest_of};
use super::state::Sight;

/// Covers the kernel, the processor, the user, inherited limits, and this program with its tools.
pub fn identify() -> io::Result<Digest> {
    let system = format!("{:?}", rustix::system::uname());
    let processor = fields("/proc/cpuinfo", &["model name", "flags"])?;
    let process = fields("/proc/self/status", &["Umask", "Uid", "Gid", "Groups", "CapEff"])?;
    let processor_count = rustix::thread::sched_getaffinity(None)?.count();
    let limits = fs::read("/proc/self/limits")?;
    let program = Sight::from(&fs::metadata("/proc/self/exe")?);
    let program = (program.state, env!("CARGO_PKG_VERSION"));
    Ok(digest_of(&(system, processor, processor_count, process, limits, program)))
}

/// The lines with these names, from a file's first paragraph.
fn fields(path: &str, names: &[&str]) -> io::Result<Vec<Vec<u8>>> {
    let lines = BufReader::new(File::open(path)?).split(b'\n').map_while(Result::ok);
    let is_wanted = |line: &Vec<u8>| names.iter().any(|name| line.starts_with(name.as_bytes()));
    Ok(lines.take_while(|line| !line.is_empty()).filter(is_wanted).collect())
}
