//! The files of ours that a CLI loads as it starts. They are in the state folder, and are written anew when they differ.

use std::path::PathBuf;

use anyhow::Context;

use super::wrappers::write_if_other;
use crate::store::Paths;

/// Returns the file's path.
pub fn install(name: &str, text: &str) -> anyhow::Result<PathBuf> {
    let path = Paths::from_env()?.state.join("agent-plugins").join(name);
    write_if_other(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}
