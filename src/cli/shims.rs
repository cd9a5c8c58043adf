//! `fastlit shims`: writes the programs by whose names builds and scripts call lit and its tools.

use std::env::consts::EXE_SUFFIX;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, path};

use anyhow::{Context, bail};
use bstr::ByteSlice;

use crate::process;
use crate::report::output::Output;

const LAUNCHERS: [&str; 2] = ["llvm-lit", "lit"];
const TOOLS: [&str; 4] = ["FileCheck", "not", "count", "split-file"];
const LAUNCHER: &str = include_str!("shim.py");
/// In every launcher, and so in every fastlit executable too.
const SIGNATURE: &str = "Written by `fastlit shims`.";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The folder to write the programs into
    dir: PathBuf,
    /// Replace programs of these names that fastlit did not write
    #[arg(long)]
    force: bool,
}

enum Shim {
    Launcher,
    /// This executable, which acts on the name that it is started under.
    Link,
}

pub fn run(Arguments { dir, force }: &Arguments, out: &mut Output) -> anyhow::Result<()> {
    let mut shims = Vec::from(LAUNCHERS.map(|name| (dir.join(name), Shim::Launcher)));
    shims.extend(TOOLS.map(|name| (dir.join(format!("{name}{EXE_SUFFIX}")), Shim::Link)));
    if cfg!(windows) {
        shims.extend(LAUNCHERS.map(|name| (dir.join(name).with_extension("py"), Shim::Launcher)));
        shims.extend(LAUNCHERS.map(|name| (dir.join(name).with_extension("exe"), Shim::Link)));
    }
    let foreign = shims.iter().map(|(path, _)| path).filter(|path| !force && is_foreign(path));
    let foreign: Vec<_> = foreign.map(|path| path.display().to_string()).collect();
    if !foreign.is_empty() {
        bail!(
            "fastlit did not write {}; choose another folder, or pass --force",
            foreign.join(", ")
        );
    }
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))?;
    for (path, shim) in &shims {
        write(path, shim).with_context(|| format!("cannot write {}", path.display()))?;
    }
    let launcher = path::absolute(&shims[0].0)?;
    writeln!(out, "Wrote {}. For CMake: -DLLVM_EXTERNAL_LIT={}", dir.display(), launcher.display());
    Ok(())
}

fn is_foreign(path: &Path) -> bool {
    path.exists() && !fs::read(path).is_ok_and(|content| content.contains_str(SIGNATURE))
}

/// Renames over the old file: it may be running, or be a link to a program that must stay as it is.
fn write(path: &Path, shim: &Shim) -> anyhow::Result<()> {
    let own = process::own_program()?;
    let dir = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    match shim {
        Shim::Link => {
            builder.make_in(dir, |link| process::link_program(own, link))?.persist(path)?
        }
        Shim::Launcher => {
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o777));
            let mut file = builder.prefix(".shim").tempfile_in(dir)?;
            // A JSON string is a Python string too.
            let script = LAUNCHER.replace("\"@FASTLIT@\"", &serde_json::to_string(own)?);
            file.write_all(script.as_bytes())?;
            file.persist(path)?;
        }
    }
    Ok(())
}
