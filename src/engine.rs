//! What every part of a run shares.

use crate::diagnostics::Diagnostics;
use crate::settings::Settings;
use crate::tools::Toolbox;

pub struct Engine {
    pub settings: Settings,
    pub diagnostics: Diagnostics,
    pub tools: Toolbox,
}
