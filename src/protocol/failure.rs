//! Why a command did not succeed, and the exit status that says so.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// The exit status of a command that did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    Failed = 1,
    Usage = 2,
    Refused = 3,
    TimedOut = 4,
}

/// What went wrong, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub status: FailureKind,
    pub message: String,
}

impl Failure {
    pub fn failed(message: impl Display) -> Self {
        Self { status: FailureKind::Failed, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Self { status: FailureKind::Usage, message: message.to_string() }
    }

    pub fn refused(message: impl Display) -> Self {
        Self { status: FailureKind::Refused, message: message.to_string() }
    }

    pub fn timed_out(message: impl Display) -> Self {
        Self { status: FailureKind::TimedOut, message: message.to_string() }
    }
}

pub trait OrFail<T> {
    /// Names the step that was under way.
    fn or_fail(self, step: impl Display) -> Result<T, Failure>;
}

impl<T, E: Display> OrFail<T> for Result<T, E> {
    fn or_fail(self, step: impl Display) -> Result<T, Failure> {
        self.map_err(|error| Failure::failed(format!("{step}: {error:#}")))
    }
}

/// The valid name that is most like a mistaken one.
pub fn nearest<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong: String = wrong.to_lowercase().chars().take(64).collect();
    let likeness = |name: &str| strsim::jaro_winkler(&wrong, &name.to_lowercase());
    valid.into_iter().max_by(|left, right| likeness(left).total_cmp(&likeness(right)))
}

/// That name, if the mistaken one may be a slip for it.
pub fn near_miss<'a>(wrong: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MAX_SLIPS: usize = 2;
    nearest(wrong, valid).filter(|name| strsim::damerau_levenshtein(name, &wrong.to_lowercase()) <= MAX_SLIPS)
}
