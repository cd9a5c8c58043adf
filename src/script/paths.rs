//! The built-in substitutions, which all derive from where a test lives and runs.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::sync::LazyLock;

use crate::paths::resolve_links;

pub struct TestPaths {
    pub source: PathBuf,
    /// `%T`.
    pub temp_dir: PathBuf,
    /// `%t` without its `.tmp`.
    pub temp_base: PathBuf,
    /// Whether to write `/` on Windows too, as for an external shell.
    pub forward_slashes: bool,
}

pub(super) struct BuiltIn {
    pub key: String,
    /// Called only for a key that a line holds: some values cost system calls.
    pub value: Box<Valuer>,
}

type Valuer = dyn Fn(&TestPaths, &mut RealPaths) -> String + Send + Sync;

/// Paths whose links have been resolved. Ten keys ask about the same four.
#[derive(Default)]
pub(super) struct RealPaths(BTreeMap<String, String>);

impl RealPaths {
    fn of(&mut self, path: &str) -> &str {
        let resolve = || resolve_links(Path::new(path)).display().to_string();
        self.0.entry(path.into()).or_insert_with(resolve)
    }
}

/// In the order that they are applied.
pub(super) static BUILT_INS: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    type Value = fn(&TestPaths) -> String;
    type Spelling = fn(&str, &mut RealPaths) -> String;
    let plain: [(&str, Value); 9] = [
        ("%{pathsep}", |_| if cfg!(windows) { ";" } else { ":" }.into()),
        ("%basename_t", |test| file_name(&test.temp_base)),
        ("%{s:basename}", |test| file_name(&test.source)),
        ("%{s:stem}", |test| test.source.file_stem().unwrap_or_default().display().to_string()),
        ("%{t:stem}", |test| file_name(&test.temp_base)),
        ("%{fs-src-root}", |test| test.root_of(&test.source)),
        ("%{fs-tmp-root}", |test| test.root_of(&test.temp_base)),
        ("%{fs-sep}", |test| if test.forward_slashes { "/" } else { MAIN_SEPARATOR_STR }.into()),
        ("%/et", |test| test.temp_name().replace('\\', r"\\\\\\\\")),
    ];
    let places: [(&str, Value); 5] = [
        ("s", |test| test.spell(&test.source)),
        ("S", TestPaths::source_dir),
        ("p", TestPaths::source_dir),
        ("t", TestPaths::temp_name),
        ("T", |test| test.spell(&test.temp_dir)),
    ];
    let spellings: [(&str, Spelling); 6] = [
        ("%_", |path, _| path.into()),
        ("%/_", |path, _| with_slashes(path)),
        ("%{_:real}", |path, real| real.of(path).into()),
        ("%{/_:real}", |path, real| with_slashes(real.of(path))),
        ("%{/_:regex_replacement}", |path, _| {
            with_slashes(path).replace('@', r"\@").replace('&', r"\&")
        }),
        ("%:_", |path, _| without_root(path)),
    ];
    let plain = plain.map(|(key, value)| BuiltIn {
        key: key.into(),
        value: Box::new(move |test, _| value(test)),
    });
    let spelled = places.into_iter().flat_map(|(letter, place)| {
        spellings.map(|(key, spell)| BuiltIn {
            key: key.replacen('_', letter, 1),
            value: Box::new(move |test, real| spell(&place(test), real)),
        })
    });
    plain.into_iter().chain(spelled).collect()
});

impl TestPaths {
    /// Temporary files go in `Output/` beside the test's path under the exec root.
    pub fn new(source: PathBuf, exec_path: &Path, forward_slashes: bool) -> Self {
        let temp_dir = exec_path.with_file_name("Output");
        let temp_base = temp_dir.join(exec_path.file_name().unwrap_or_default());
        Self { source, temp_dir, temp_base, forward_slashes }
    }

    /// Every built-in key with its value.
    pub fn substitutions(&self) -> impl Iterator<Item = (&'static str, String)> {
        let mut real = RealPaths::default();
        BUILT_INS
            .iter()
            .map(move |built_in| (built_in.key.as_str(), (built_in.value)(self, &mut real)))
    }

    /// `%t`.
    pub fn temp_name(&self) -> String {
        self.spell(&self.temp_base) + ".tmp"
    }

    fn source_dir(&self) -> String {
        self.spell(self.source.parent().unwrap_or(&self.source))
    }

    fn root_of(&self, path: &Path) -> String {
        self.spell(path.ancestors().last().unwrap_or(path))
    }

    fn spell(&self, path: &Path) -> String {
        let text = path.to_string_lossy();
        if self.forward_slashes { with_slashes(&text) } else { text.into_owned() }
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

fn with_slashes(path: &str) -> String {
    path.replace('\\', "/")
}

/// `C:\a` becomes `C/a`, and `/a` becomes `a`.
fn without_root(path: &str) -> String {
    if cfg!(windows) {
        with_slashes(path).replacen(':', "", 1)
    } else {
        path.strip_prefix('/').unwrap_or(path).into()
    }
}
