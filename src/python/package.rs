//! Our `lit` package. It is embedded in the binary and unpacked into a cache, where Python can keep
//! its bytecode and the children of configs can import it.

use std::fs;
use std::path::PathBuf;

use crate::files::write_atomically;
use crate::hash::hash_of;
use crate::suite::below;

macro_rules! embed {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// The script that starts a host or a worker.
pub const ENTRY: &str = "lit/_fastlit/entry.py";

const FILES: &[(&str, &str)] = embed![
    "lit/BooleanExpression.py",
    "lit/DiffUpdater.py",
    "lit/LitConfig.py",
    "lit/Test.py",
    "lit/TestRunner.py",
    "lit/TestingConfig.py",
    "lit/__init__.py",
    "lit/_fastlit/__init__.py",
    "lit/_fastlit/directives.py",
    "lit/_fastlit/engine.py",
    "lit/_fastlit/entry.py",
    "lit/_fastlit/errors.py",
    "lit/_fastlit/export.py",
    "lit/_fastlit/host.py",
    "lit/_fastlit/launcher.py",
    "lit/_fastlit/patches.py",
    "lit/_fastlit/scripts.py",
    "lit/_fastlit/store.py",
    "lit/_fastlit/updates.py",
    "lit/_fastlit/worker.py",
    "lit/formats/__init__.py",
    "lit/formats/base.py",
    "lit/formats/googletest.py",
    "lit/formats/shtest.py",
    "lit/llvm/__init__.py",
    "lit/llvm/_clang.py",
    "lit/llvm/_features.py",
    "lit/llvm/config.py",
    "lit/llvm/subst.py",
    "lit/main.py",
    "lit/util.py",
];

/// Makes sure that the package is on disk, and returns the folder that holds `lit/`.
pub fn unpack() -> anyhow::Result<PathBuf> {
    let root = crate::cache::folder()?.join(format!("python-{:016x}", hash_of(FILES)));
    for (name, source) in FILES {
        let path = below(&root, name);
        // Cache cleaners remove single files, and a crash can leave an empty one.
        if !fs::metadata(&path).is_ok_and(|found| found.len() == source.len() as u64) {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            // Another run may be importing the file, or writing it too.
            write_atomically(&path, |out| out.write_all(source.as_bytes()))?;
        }
    }
    Ok(root)
}
