//! What every test of a run shares. It exists before any config is read, as configs run scripts.

use crate::diagnostics::Diagnostics;
use crate::settings::Settings;
use crate::tools::Toolbox;

pub struct Engine {
    pub settings: Settings,
    pub diagnostics: Diagnostics,
    pub tools: Toolbox,
}

impl Engine {
    pub fn new(settings: Settings) -> Self {
        Self { diagnostics: Diagnostics::new(&settings), tools: Toolbox::new(&settings), settings }
    }
}
