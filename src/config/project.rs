//! `[[project]]` tables: what holds for the agents in one folder.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::source::{ConfigSource, reword};
use crate::protocol::{Failure, Name, Provider};

const KEYS: [&str; 5] = ["path", "copy", "setup", "check", "after_push"];

/// A folder with accounts of its own, and the steps that its worktrees go through.
///
/// Only the user's config has these. A dotfile comes with a repository, and so may be a stranger's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    pub path: PathBuf,
    /// By the name of their CLI. Any other key lands here too, until it is checked.
    accounts: BTreeMap<Spanned<String>, toml::Value>,
    /// Patterns for the ignored files that a new worktree needs.
    pub copy: Vec<String>,
    /// A shell command for a new worktree, before its agent.
    pub setup: Option<String>,
    /// A shell command that must pass before a worktree lands.
    pub check: Option<String>,
    /// A shell command for after `land --push`.
    pub after_push: Option<String>,
}

impl Project {
    #[cfg(test)]
    pub fn naming(path: PathBuf, provider: Provider, account: &str) -> Self {
        let accounts = [(Spanned::new(0..0, provider.into()), account.into())].into();
        Self { path, accounts, ..Self::default() }
    }

    /// The name of the account that it gives a provider's agents.
    pub fn account(&self, provider: Provider) -> Option<&str> {
        self.accounts.get(provider.name())?.as_str()
    }

    pub(super) fn check(&self, providers: &[Provider], source: &ConfigSource) -> Result<(), Failure> {
        for (key, value) in &self.accounts {
            if !providers.iter().any(|provider| provider.name() == key.get_ref()) {
                let valid: Vec<&str> = KEYS.into_iter().chain(providers.iter().map(Provider::name)).collect();
                let mistake = format!("unknown field `{key}`, expected `{}`", valid.join("`, `"));
                return Err(source.mistake(key.span(), reword(&mistake)));
            }
            Name::deserialize(value.clone()).map_err(|why| source.mistake(key.span(), why.message()))?;
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Project {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ProjectVisitor)
    }
}

/// serde's `flatten` would lose the line of a mistake.
struct ProjectVisitor;

#[derive(Deserialize)]
struct Patterns(#[serde(deserialize_with = "patterns")] Vec<String>);

impl<'de> Visitor<'de> for ProjectVisitor {
    type Value = Project;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Project, M::Error> {
        let mut project = Project::default();
        let mut path = None;
        while let Some(key) = map.next_key::<Spanned<String>>()? {
            match key.get_ref().as_str() {
                "path" => path = map.next_value()?,
                "copy" => project.copy = map.next_value::<Patterns>()?.0,
                "setup" => project.setup = map.next_value()?,
                "check" => project.check = map.next_value()?,
                "after_push" => project.after_push = map.next_value()?,
                _ => {
                    project.accounts.insert(key, map.next_value()?);
                }
            }
        }
        project.path = path.ok_or_else(|| M::Error::missing_field("path"))?;
        Ok(project)
    }
}

fn patterns<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let patterns: Vec<String> = super::source::at_most::<_, _, 256>(deserializer)?;
    let leaves_project = |pattern: &&String| {
        pattern.is_empty() || pattern.starts_with('/') || pattern.split('/').any(|part| part == ".." || part == "~")
    };
    match patterns.iter().find(leaves_project) {
        Some(pattern) => Err(serde::de::Error::custom(format!(
            "{pattern:?} is not inside the project; write it from the project's folder, or have setup fetch it"
        ))),
        None => Ok(patterns),
    }
}
