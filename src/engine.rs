//! What every test of a run shares. It exists before any config is read, as configs run scripts.

use crate::cache::Cache;
use crate::diagnostics::Diagnostics;
use crate::settings::Settings;
use crate::tools::Toolbox;

pub struct Engine {
    pub settings: Settings,
    pub diagnostics: Diagnostics,
    pub tools: Toolbox,
    pub cache: Option<Cache>,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        let diagnostics = Diagnostics::new(&settings);
        let cache = settings.cache.and_then(|options| {
            let warn = |why| diagnostics.warning(format_args!("running without --cache: {why}"));
            Cache::open(options).map_err(warn).ok()
        });
        Self { diagnostics, tools: Toolbox::new(&settings), cache, settings }
    }
}
