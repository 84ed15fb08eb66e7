//! The name of an agent CLI.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::near_miss;

const MAX_NAME_BYTES: usize = 24;

/// An agent CLI, by its name. Saved state may name one that neither this build nor the config knows.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Provider([u8; MAX_NAME_BYTES]);

impl Provider {
    pub const CLAUDE: Self = Self::built_in("claude");
    pub const CODEX: Self = Self::built_in("codex");

    /// For a name in the source, which is known to be valid.
    pub const fn built_in(name: &str) -> Self {
        let mut padded = [0; MAX_NAME_BYTES];
        padded.split_at_mut(name.len()).0.copy_from_slice(name.as_bytes());
        Self(padded)
    }

    pub fn name(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }

    /// Fails unless it is one of these.
    pub fn check_among(self, known: &[Self]) -> Result<(), String> {
        if known.contains(&self) {
            return Ok(());
        }
        let names: Vec<&str> = known.iter().map(Self::name).collect();
        let guess = match near_miss(self.name(), names.iter().copied()) {
            Some(name) => format!("; did you mean {name:?}?"),
            None => ".".into(),
        };
        Err(format!(
            "there is no agent CLI \"{self}\"{guess} The choices are {}, and [agents.{self}] in the config adds one",
            names.join(", ")
        ))
    }
}

impl FromStr for Provider {
    type Err = String;

    /// The name goes into paths, and into the names of shell functions.
    fn from_str(name: &str) -> Result<Self, String> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
        let is_valid = name.len() <= MAX_NAME_BYTES
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(is_plain);
        if !is_valid {
            return Err(format!(
                "{name:?} cannot name an agent CLI; use up to {MAX_NAME_BYTES} small letters, digits and dashes, as in \"claude\""
            ));
        }
        Ok(Self::built_in(name))
    }
}

impl TryFrom<String> for Provider {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Provider> for String {
    fn from(provider: Provider) -> Self {
        provider.name().into()
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
