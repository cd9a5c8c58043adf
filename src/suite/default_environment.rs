//! The environment that every config starts from.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::Environment;

/// The variables that lit lets through to tests.
const PASSED: &str = "ADB ADB_SERVER_SOCKET ANDROID_SERIAL ASAN_OPTIONS ASAN_SYMBOLIZER_PATH \
    AVRLIT_BOARD AVRLIT_PORT CLANG CLANG_TOOLCHAIN_PROGRAM_TIMEOUT DFLTCC FILECHECK_OPTS \
    GTEST_FILTER HOME HWASAN_OPTIONS HWASAN_SYMBOLIZER_PATH LD_LIBRARY_PATH LD_PRELOAD \
    LIBRARY_PATH LLDB LLVM_PROFILE_FILE LLVM_SYMBOLIZER_PATH LSAN_OPTIONS LSAN_SYMBOLIZER_PATH \
    MSAN_OPTIONS MSAN_SYMBOLIZER_PATH QEMU_CPU QEMU_LD_PREFIX RTSAN_OPTIONS \
    SANITIZER_IGNORE_CVE_2016_2143 SOURCE_DATE_EPOCH SSH_AUTH_SOCK SYSTEMROOT TEMP TEMPDIR TERM \
    TMP TMPDIR TSAN_OPTIONS TSAN_SYMBOLIZER_PATH UBSAN_OPTIONS UBSAN_SYMBOLIZER_PATH \
    VCINSTALLDIR VCToolsinstallDir VSINSTALLDIR WindowsSDKLibVersion WindowsSdkDir";
const PASSED_ON_WINDOWS: &str = "COMSPEC INCLUDE LIB PATHEXT USERPROFILE";
/// How Slurm tells a job which of a node's devices are its own.
const PASSED_ON_NODES: &str =
    "CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL ROCR_VISIBLE_DEVICES ZE_AFFINITY_MASK";
/// Set for the jobs of `fastlit slurm`.
pub const ON_NODE_VARIABLE: &str = "FASTLIT_ON_NODE";

/// Takes lit's choice of variables from `own`, the runner's, and puts `path` ahead of `PATH`.
pub fn default_environment(path: &[PathBuf], own: &Environment) -> Environment {
    let value_of = |name: &str| {
        let is_name =
            |key: &OsStr| if cfg!(windows) { key.eq_ignore_ascii_case(name) } else { key == name };
        own.iter().find(|(key, value)| is_name(key) && !value.is_empty()).map(|(_, value)| value)
    };
    let mut search = OsString::new();
    for folder in path {
        search.push(folder);
        search.push(if cfg!(windows) { ";" } else { ":" });
    }
    search.push(value_of("PATH").cloned().unwrap_or_default());

    let mut environment = Environment::from([
        ("PATH".into(), search),
        ("LLVM_DISABLE_CRASH_REPORT".into(), "1".into()),
    ]);
    let mut names: Vec<_> = PASSED.split(' ').collect();
    if value_of(ON_NODE_VARIABLE).is_some() {
        names.extend(PASSED_ON_NODES.split(' '));
    }
    if cfg!(windows) {
        names.extend(PASSED_ON_WINDOWS.split(' '));
        environment.insert("PYTHONBUFFERED".into(), "1".into());
        // Windows would ask to elevate any program with a name like `patch` or `update`.
        environment.insert("__COMPAT_LAYER".into(), "RunAsInvoker".into());
    }
    environment
        .extend(names.into_iter().filter_map(|name| Some((name.into(), value_of(name)?.clone()))));
    environment
}
