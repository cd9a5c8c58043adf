//! lit's result codes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How a test ended. The order is the order of lit's summary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Verdict {
    Excluded,
    Skipped,
    Unsupported,
    Pass,
    FlakyPass,
    Fixed,
    XFail,
    Unresolved,
    Timeout,
    Fail,
    XPass,
    Custom(Arc<CustomVerdict>),
}

/// A result code that a Python format declared.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CustomVerdict {
    /// Position among the declared codes, which orders the summary.
    pub rank: usize,
    pub name: String,
    pub label: String,
    pub is_failure: bool,
}

impl Verdict {
    pub const BUILT_IN: [Self; 11] = [
        Self::Excluded,
        Self::Skipped,
        Self::Unsupported,
        Self::Pass,
        Self::FlakyPass,
        Self::Fixed,
        Self::XFail,
        Self::Unresolved,
        Self::Timeout,
        Self::Fail,
        Self::XPass,
    ];

    /// The built-in verdict with this name, such as `XFAIL`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::BUILT_IN.into_iter().find(|verdict| verdict.name() == name)
    }

    /// The word that starts a result line.
    pub fn name(&self) -> &str {
        self.words().0
    }

    /// The wording in the summary.
    pub fn label(&self) -> &str {
        self.words().1
    }

    fn words(&self) -> (&str, &str) {
        match self {
            Self::Excluded => ("EXCLUDED", "Excluded"),
            Self::Skipped => ("SKIPPED", "Skipped"),
            Self::Unsupported => ("UNSUPPORTED", "Unsupported"),
            Self::Pass => ("PASS", "Passed"),
            Self::FlakyPass => ("FLAKYPASS", "Passed With Retry"),
            Self::Fixed => ("FIXED", "Passed After Update"),
            Self::XFail => ("XFAIL", "Expectedly Failed"),
            Self::Unresolved => ("UNRESOLVED", "Unresolved"),
            Self::Timeout => ("TIMEOUT", "Timed Out"),
            Self::Fail => ("FAIL", "Failed"),
            Self::XPass => ("XPASS", "Unexpectedly Passed"),
            Self::Custom(custom) => (&custom.name, &custom.label),
        }
    }

    pub fn is_failure(&self) -> bool {
        match self {
            Self::Unresolved | Self::Timeout | Self::Fail | Self::XPass => true,
            Self::Custom(custom) => custom.is_failure,
            _ => false,
        }
    }

    /// False for tests that were filtered out or never reached.
    pub fn was_attempted(&self) -> bool {
        !matches!(self, Self::Excluded | Self::Skipped)
    }

    /// What this verdict becomes for a test that is expected to fail.
    pub fn when_failure_expected(self) -> Self {
        match self {
            Self::Pass => Self::XPass,
            Self::Fail => Self::XFail,
            other => other,
        }
    }
}
