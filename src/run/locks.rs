//! Keeps two runs in one exec root from running the same test at once, and so sharing its `%t`.
//!
//! Only tests are locked, never the root: shards and nested runs share that.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::sync::OnceLock;
use std::time::Duration;

use crate::process::LockFile;
use crate::select::Planned;
use crate::suite::Test;

const RETRY_INTERVAL: Duration = Duration::from_millis(10);

pub struct TestLocks<'a> {
    by_exec_root: HashMap<&'a OsStr, OnceLock<Option<LockFile>>>,
}

pub struct Held<'a>(&'a LockFile, u64);

impl<'a> TestLocks<'a> {
    pub fn new(runs: &'a [Planned]) -> Self {
        let suites = runs.chunk_by(|a, b| std::sync::Arc::ptr_eq(&a.test.suite, &b.test.suite));
        Self {
            by_exec_root: suites
                .map(|run| (run[0].test.suite.exec_root.as_os_str(), OnceLock::new()))
                .collect(),
        }
    }

    /// Waits for the test's lock. Where locking is impossible, as in a read-only root, or once
    /// `gives_up`, the test goes without.
    pub fn lock(&self, test: &Test, gives_up: impl Fn() -> bool) -> Option<Held<'_>> {
        let open = || LockFile::open(&test.suite.state_folder().ok()?.join("locks")).ok();
        let file =
            self.by_exec_root.get(test.suite.exec_root.as_os_str())?.get_or_init(open).as_ref()?;
        // FNV-1a, as every build of the runner must pick the same key.
        let key = test.path.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        while !file.try_lock(key).ok()? {
            if gives_up() {
                return None;
            }
            std::thread::sleep(RETRY_INTERVAL);
        }
        Some(Held(file, key))
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.unlock(self.1);
    }
}
