//! Maps the paths on the command line to suites, and walks their folders for tests.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use walkdir::{DirEntry, WalkDir};

use super::configs::Configs;
use super::googletest;
use crate::diagnostics::Diagnostics;
use crate::paths::canonical;
use crate::suite::googletest::Search;
use crate::suite::{Finder, Listing, STATE_FOLDER, below};
use crate::text::python_repr;
use crate::threads::in_parallel;

const NEVER_SEARCHED: [&str; 4] = ["Output", ".svn", ".git", STATE_FOLDER];

pub struct Walker<'a> {
    pub configs: Configs<'a>,
    pub suites: Vec<FoundSuite>,
    pub tests: Vec<FoundTest>,
    diagnostics: &'a Diagnostics,
    suite_by_root: HashMap<PathBuf, usize>,
    config_by_folder: HashMap<(usize, String), usize>,
    /// The folders being walked, by suite and real path. Meeting one again is a link loop.
    open_folders: Vec<(usize, PathBuf)>,
    /// The GoogleTest programs found, by suite.
    programs: HashSet<(usize, PathBuf)>,
    /// Those that are yet to be asked for their tests. Each stands in `tests` until then.
    unasked: BTreeMap<usize, (Arc<Search>, PathBuf)>,
}

pub struct FoundSuite {
    pub config: usize,
    pub found_in: PathBuf,
    pub source_root: PathBuf,
    pub exec_root: PathBuf,
    pub is_whole: bool,
}

pub struct FoundTest {
    pub suite: usize,
    pub config: usize,
    pub path: Arc<str>,
    /// The host's number for a `Test` object that a Python format made.
    pub python_test: Option<u32>,
}

impl<'a> Walker<'a> {
    pub fn new(configs: Configs<'a>, diagnostics: &'a Diagnostics) -> Self {
        Self {
            configs,
            suites: Vec::new(),
            tests: Vec::new(),
            diagnostics,
            suite_by_root: HashMap::new(),
            config_by_folder: HashMap::new(),
            open_folders: Vec::new(),
            programs: HashSet::new(),
            unasked: BTreeMap::new(),
        }
    }

    /// `absolute` may lie in the source tree or in the build tree, where no test file exists.
    pub fn add_input(&mut self, typed: &Path, absolute: &Path) -> Result<()> {
        let typed = python_repr(&typed.to_string_lossy());
        let (count_before, mut why) = (self.tests.len(), String::new());
        match self.enclosing_suite(absolute)? {
            Some((suite, path)) => {
                let name = python_repr(self.suite_name(suite));
                self.diagnostics.debug(format_args!("resolved input {typed} to {name}::{path}"));
                self.add_path(suite, &path)?;
                self.divide_programs(count_before);
                if self.tests.len() == count_before {
                    why = self.why_empty(suite, &path)?;
                }
            }
            None => {
                self.diagnostics.warning(format_args!("unable to find test suite for {typed}"));
                why = self.configs.why_no_suite(absolute);
            }
        }
        if self.tests.len() == count_before {
            self.diagnostics.warning(format_args!("input {typed} contained no tests{why}"));
        }
        Ok(())
    }

    /// A clause for the end of a warning, or nothing.
    fn why_empty(&mut self, suite: usize, path: &str) -> Result<String> {
        let source = below(&self.suites[suite].source_root, path);
        if !source.exists() {
            return Ok(format!(": '{}' does not exist", source.display()));
        }
        let (_, listing) =
            self.config_of(suite, if source.is_dir() { path } else { split_last(path).0 })?;
        Ok(match (&listing.finder, &listing.suffixes[..]) {
            (Finder::Nothing, _) => ": the config sets no test_format".into(),
            (Finder::Suffixes, []) => ": the config sets no suffixes".into(),
            (Finder::Suffixes, all) => {
                format!(": a test's name must end in '{}', and not be excluded", all.join("' or '"))
            }
            _ => String::new(),
        })
    }

    fn enclosing_suite(&mut self, path: &Path) -> Result<Option<(usize, String)>> {
        for folder in path.ancestors() {
            if let Some(suite) = self.suite_at(folder)? {
                let parts = path.iter().skip(folder.iter().count());
                let parts: Vec<_> = parts.map(|part| part.to_string_lossy()).collect();
                return Ok(Some((suite, parts.join("/"))));
            }
        }
        Ok(None)
    }

    fn suite_at(&mut self, folder: &Path) -> Result<Option<usize>> {
        let Some(file) = self.configs.suite_file(folder) else { return Ok(None) };
        let root = canonical(folder);
        if let Some(&suite) = self.suite_by_root.get(&root) {
            return Ok(Some(suite));
        }
        let config = self.configs.load_suite(&file, folder)?;
        let listing = &self.configs.loaded[config].listing;
        self.suites.push(FoundSuite {
            config,
            found_in: folder.to_owned(),
            source_root: listing.source_root.clone().unwrap_or_else(|| root.clone()),
            exec_root: listing.exec_root.clone().unwrap_or_else(|| root.clone()),
            is_whole: false,
        });
        self.suite_by_root.insert(root, self.suites.len() - 1);
        Ok(Some(self.suites.len() - 1))
    }

    fn suite_name(&self, suite: usize) -> &str {
        &self.configs.loaded[self.suites[suite].config].listing.name
    }

    fn config_of(&mut self, suite: usize, folder: &str) -> Result<(usize, Arc<Listing>)> {
        let key = (suite, folder.to_owned());
        let config = match self.config_by_folder.get(&key) {
            Some(&config) => config,
            None => {
                let parent = match folder {
                    "" => self.suites[suite].config,
                    _ => self.config_of(suite, split_last(folder).0)?.0,
                };
                let source = below(&self.suites[suite].source_root, folder);
                let config = self.configs.load_local(parent, &source)?;
                *self.config_by_folder.entry(key).or_insert(config)
            }
        };
        Ok((config, self.configs.loaded[config].listing.clone()))
    }

    fn add_path(&mut self, suite: usize, path: &str) -> Result<()> {
        let source = below(&self.suites[suite].source_root, path);
        if source.is_dir() {
            self.suites[suite].is_whole |= path.is_empty();
            self.add_folder(suite, path, canonical(&source))
        } else if source.exists() {
            self.add_file(suite, path)
        } else {
            Ok(())
        }
    }

    fn add_file(&mut self, suite: usize, path: &str) -> Result<()> {
        let (folder, name) = split_last(path);
        let (config, listing) = self.config_of(suite, folder)?;
        let is_test = match &listing.finder {
            _ if listing.standalone_tests => true,
            Finder::Nothing => true,
            Finder::Suffixes => names_a_test(&listing, name),
            Finder::GoogleTest(search) if search.names_a_program(name) => {
                let program = below(&self.suites[suite].source_root, path);
                // Its tests have the names that a search of its folder gives them.
                let is_dotted = search.folders.iter().any(|folder| folder == ".");
                let path = if is_dotted { join(folder, &format!("./{name}")) } else { path.into() };
                self.add_program(suite, config, search, &program, &path);
                false
            }
            Finder::GoogleTest(_) => false,
            Finder::Python => return self.ask_format(suite, config, path, false),
        };
        if is_test {
            self.tests.push(FoundTest { suite, config, path: path.into(), python_test: None });
        }
        Ok(())
    }

    fn add_folder(&mut self, suite: usize, path: &str, real: PathBuf) -> Result<()> {
        let folder = (suite, real);
        if self.open_folders.contains(&folder) {
            return Ok(());
        }
        let (config, listing) = self.config_of(suite, path)?;
        if listing.standalone_tests {
            if !listing.suffixes.is_empty() || !listing.excludes.is_empty() {
                self.diagnostics.warning(
                    "standalone_tests set in LIT config but suffixes or excludes are also set",
                );
            }
            return Ok(());
        }
        match &listing.finder {
            Finder::Python => self.ask_format(suite, config, path, true)?,
            Finder::GoogleTest(search) => {
                let source = below(&self.suites[suite].source_root, path);
                let programs = googletest::programs_of(search, &source);
                for (name, program) in
                    programs.with_context(|| format!("cannot list '{}'", source.display()))?
                {
                    self.add_program(suite, config, search, &program, &join(path, &name));
                }
            }
            Finder::Nothing | Finder::Suffixes => {}
        }
        let mut subfolders = Vec::new();
        for entry in WalkDir::new(&folder.1).min_depth(1).max_depth(1) {
            let entry = entry.with_context(|| format!("cannot list '{}'", folder.1.display()))?;
            let name = entry.file_name().to_string_lossy();
            if is_folder(&entry) {
                if !NEVER_SEARCHED.contains(&&*name) && !listing.excludes.contains(&*name) {
                    subfolders.push((join(path, &name), entry));
                }
            } else if matches!(listing.finder, Finder::Suffixes) && names_a_test(&listing, &name) {
                let path = join(path, &name).into();
                self.tests.push(FoundTest { suite, config, path, python_test: None });
            }
        }
        subfolders.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.open_folders.push(folder);
        for (path, entry) in subfolders {
            self.add_subfolder(suite, &path, entry)?;
        }
        self.open_folders.pop();
        Ok(())
    }

    /// A subfolder with a config of its own, in either tree, is the root of another suite.
    fn add_subfolder(&mut self, suite: usize, path: &str, entry: DirEntry) -> Result<()> {
        let FoundSuite { source_root, exec_root, .. } = &self.suites[suite];
        let (source, exec) = (below(source_root, path), below(exec_root, path));
        let mut nested = self.suite_at(&exec)?;
        if nested.is_none() && source != exec {
            nested = self.suite_at(&source)?;
        }
        match nested {
            // The exec root may lie inside the source tree.
            Some(nested) if self.open_folders.iter().any(|(open, _)| *open == nested) => {}
            Some(nested) => {
                let count_before = self.tests.len();
                self.add_path(nested, "")?;
                if self.tests.len() == count_before {
                    let name = python_repr(self.suite_name(nested));
                    self.diagnostics.warning(format_args!("test suite {name} contained no tests"));
                }
            }
            None if entry.path_is_symlink() => {
                let real = dunce::canonicalize(entry.path())?;
                self.add_folder(suite, path, real)?;
            }
            None => self.add_folder(suite, path, entry.into_path())?,
        }
        Ok(())
    }

    /// A program can be reached twice: from its own folder, and as one of its parent's.
    fn add_program(
        &mut self,
        suite: usize,
        config: usize,
        search: &Arc<Search>,
        program: &Path,
        path: &str,
    ) {
        if !self.programs.insert((suite, program.components().collect())) {
            let program = python_repr(&program.to_string_lossy());
            let message =
                format_args!("Skip adding {program} since it has been added to the test pool");
            return self.diagnostics.warning(message);
        }
        self.unasked.insert(self.tests.len(), (search.clone(), program.into()));
        self.tests.push(FoundTest { suite, config, path: path.into(), python_test: None });
    }

    /// Replaces each program among the tests from `first` on by its shards.
    fn divide_programs(&mut self, first: usize) {
        if self.unasked.is_empty() {
            return;
        }
        let (found, unasked) = (
            Vec::from_iter(self.tests.split_off(first).into_iter().zip(first..)),
            std::mem::take(&mut self.unasked),
        );
        let engine = &**self.configs.engine;
        let paths =
            in_parallel(&found, engine.settings.jobs, |(test, index)| match unasked.get(index) {
                Some((search, program)) => googletest::shards(search, program, &test.path, engine),
                None => vec![test.path.to_string()],
            });
        for ((test, _), paths) in found.iter().zip(paths) {
            self.tests
                .extend(paths.into_iter().map(|path| FoundTest { path: path.into(), ..*test }));
        }
    }

    fn ask_format(
        &mut self,
        suite: usize,
        config: usize,
        path: &str,
        is_folder: bool,
    ) -> Result<()> {
        let id = |config| self.configs.python_id(config).expect("only Python has its own finders");
        let (suite_id, config_id) = (id(self.suites[suite].config), id(config));
        let host = self.configs.host()?;
        let found = if is_folder {
            host.tests_in_directory(suite_id, config_id, path)?
        } else {
            host.tests_for_path(suite_id, config_id, path)?
        };
        self.tests.extend(found.into_iter().map(|found| FoundTest {
            suite,
            config,
            path: found.path.into(),
            python_test: Some(found.test),
        }));
        Ok(())
    }
}

fn names_a_test(listing: &Listing, name: &str) -> bool {
    !name.starts_with('.')
        && listing.suffixes.iter().any(|suffix| name.ends_with(suffix))
        && !listing.excludes.contains(name)
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_dir() || (entry.path_is_symlink() && entry.path().is_dir())
}

fn split_last(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { [folder, name].join("/") }
}
