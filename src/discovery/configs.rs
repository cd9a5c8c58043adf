//! Finds and evaluates config files of either kind, and keeps them until discovery ends.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::engine::Engine;
use crate::python::Host;
use crate::suite::Listing;
use crate::text::python_repr;
use crate::yaml;

pub struct Configs<'a> {
    pub engine: &'a Arc<Engine>,
    params: &'a BTreeMap<String, String>,
    pub host: Option<Host>,
    pub loaded: Vec<Loaded>,
}

pub struct Loaded {
    pub listing: Arc<Listing>,
    pub source: Source,
}

pub enum Source {
    /// The config's number in the host.
    Python(u32),
    Yaml(Box<yaml::Evaluated>),
}

impl<'a> Configs<'a> {
    pub fn new(engine: &'a Arc<Engine>, params: &'a BTreeMap<String, String>) -> Self {
        Self { engine, params, host: None, loaded: Vec::new() }
    }

    /// The file that makes `folder` the root of a suite. Python comes first, so that adding a
    /// `lit.yaml` never changes an existing suite.
    pub fn suite_file(&self, folder: &Path) -> Option<PathBuf> {
        self.first_in(folder, &["site.cfg.py", "site.cfg", "cfg.py", "cfg", "yaml"])
    }

    /// A clause for the end of a warning about a path that is in no suite.
    pub fn why_no_suite(&self, path: &Path) -> String {
        let prefix = &self.engine.settings.config_prefix;
        match path.ancestors().find_map(|folder| self.first_in(folder, &["yml"])) {
            Some(file) => format!(": rename '{}' to {prefix}.yaml", file.display()),
            None if !path.exists() => ": it does not exist".into(),
            None => format!(": no folder from there up has a {prefix}.cfg.py or a {prefix}.yaml"),
        }
    }

    pub fn load_suite(&mut self, file: &Path, folder: &Path) -> Result<usize> {
        if is_yaml(file) {
            let name = python_repr(&file.to_string_lossy());
            self.engine.diagnostics.debug(format_args!("loading suite config {name}"));
            let evaluated = yaml::load_suite(file, self.params, &self.engine.settings)?;
            return Ok(self.add_yaml(evaluated));
        }
        let loaded = self.host()?.load_suite(file, folder)?;
        Ok(self.add(loaded.listing, Source::Python(loaded.id)))
    }

    /// The config of `folder`: `parent`, or a copy of it changed by a local config there.
    pub fn load_local(&mut self, parent: usize, folder: &Path) -> Result<usize> {
        let python_file = self.first_in(folder, &["local.cfg.py", "local.cfg"]);
        match (&self.loaded[parent].source, python_file) {
            (Source::Python(_), None) => Ok(parent),
            (&Source::Python(id), Some(file)) => {
                let loaded = self.host()?.load_local(id, &file)?;
                Ok(self.add(loaded.listing, Source::Python(loaded.id)))
            }
            (Source::Yaml(above), python_file) => {
                match (self.first_in(folder, &["local.yaml", "local.yml"]), python_file) {
                    (Some(file), _) if !is_yaml(&file) => {
                        bail!("{}: rename it to end in .yaml", file.display())
                    }
                    (Some(file), _) => Ok(self.add_yaml(above.load_local(&file)?)),
                    (None, None) => Ok(parent),
                    (None, Some(file)) => bail!(
                        "{}: a suite configured in YAML cannot use a Python local config; put a \
                         {}.local.yaml beside it",
                        file.display(),
                        self.engine.settings.config_prefix
                    ),
                }
            }
        }
    }

    /// Python starts only when a config needs it.
    pub fn host(&mut self) -> Result<&mut Host> {
        Ok(match &mut self.host {
            Some(host) => host,
            absent => absent.insert(Host::start(self.engine, self.params)?),
        })
    }

    /// The parameters that were given, and the defaults of any others that the config declares.
    pub fn params_of(&self, config: usize) -> BTreeMap<String, String> {
        let mut params = BTreeMap::new();
        if let Source::Yaml(evaluated) = &self.loaded[config].source {
            params.extend(evaluated.params().clone());
        }
        params.extend(self.params.clone());
        params
    }

    pub fn python_id(&self, config: usize) -> Option<u32> {
        match self.loaded[config].source {
            Source::Python(id) => Some(id),
            Source::Yaml(_) => None,
        }
    }

    fn first_in(&self, folder: &Path, endings: &[&str]) -> Option<PathBuf> {
        let prefix = &self.engine.settings.config_prefix;
        endings.iter().map(|end| folder.join(format!("{prefix}.{end}"))).find(|file| file.exists())
    }

    fn add_yaml(&mut self, evaluated: yaml::Evaluated) -> usize {
        self.add(evaluated.listing().clone(), Source::Yaml(Box::new(evaluated)))
    }

    fn add(&mut self, listing: Listing, source: Source) -> usize {
        self.loaded.push(Loaded { listing: Arc::new(listing), source });
        self.loaded.len() - 1
    }
}

fn is_yaml(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "yaml")
}
