//! The user's own `--settings`, read so that it means the same in a file of ours.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::read_json;
use crate::agents::disk::entries;
use crate::store::create_private_dir;

/// The tools whose permission rules name paths.
const FILE_TOOLS: [&str; 7] = ["Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Glob", "Grep"];
const SANDBOX_LISTS: [&str; 4] = ["allowRead", "allowWrite", "denyRead", "denyWrite"];
/// In an account's home, for runs that have no pane's file to use.
const MERGED_FOLDER: &str = "cache/orca-tui-settings";
const MERGED_LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Whether the flag's value is a path, and not JSON.
pub fn is_file(given: &str) -> bool {
    !given.trim_start().starts_with('{')
}

/// The settings that the flag's value stands for.
pub fn read(given: &str, cwd: &Path) -> anyhow::Result<Value> {
    if !is_file(given) {
        return serde_json::from_str(given).context("--settings is not valid JSON");
    }
    let cannot_read = || format!("cannot read --settings {given}");
    let file = cwd.join(given).canonicalize().with_context(cannot_read)?;
    // `/dev/stdin` and the like would be the server's.
    ensure!(file.is_file(), "--settings {given} is not a regular file; save the settings in one");
    let mut settings = read_json(&file).with_context(cannot_read)?;
    ensure!(settings.is_object(), "--settings must be a JSON object");
    anchor_paths(&mut settings, file.parent().unwrap_or(&file));
    Ok(settings)
}

/// The CLI takes `Read(/path)`, and a sandbox's relative paths, from the folder of the file that holds them.
fn anchor_paths(settings: &mut Value, folder: &Path) {
    for list in ["allow", "ask", "deny"] {
        for rule in items_at(settings, &format!("/permissions/{list}")) {
            if let Some(anchored) = rule.as_str().and_then(|rule| anchored_rule(rule, folder)) {
                *rule = anchored.into();
            }
        }
    }
    for list in SANDBOX_LISTS {
        for path in items_at(settings, &format!("/sandbox/filesystem/{list}")) {
            anchor_path(path, folder);
        }
    }
    for file in items_at(settings, "/sandbox/credentials/files") {
        if let Some(path) = file.get_mut("path") {
            anchor_path(path, folder);
        }
    }
}

fn items_at<'a>(settings: &'a mut Value, pointer: &str) -> &'a mut [Value] {
    match settings.pointer_mut(pointer) {
        Some(Value::Array(items)) => items,
        _ => &mut [],
    }
}

/// `None` if the rule does not depend on where its file is.
fn anchored_rule(rule: &str, folder: &Path) -> Option<String> {
    let (tool, pattern) = rule.split_once('(')?;
    if !FILE_TOOLS.contains(&tool) || !pattern.starts_with('/') || pattern.starts_with("//") {
        return None;
    }
    let mut literal = String::new();
    for letter in folder.to_string_lossy().trim_end_matches('/').chars() {
        if "*?[]()".contains(letter) {
            literal.push('\\');
        }
        literal.push(letter);
    }
    Some(format!("{tool}(/{literal}{pattern}"))
}

fn anchor_path(path: &mut Value, folder: &Path) {
    if let Value::String(text) = path
        && !text.starts_with('~')
    {
        *text = folder.join(text.trim_start_matches("./")).to_string_lossy().into();
    }
}

/// Saves merged settings in an account's home, and returns their path. Those of earlier runs go after a while.
pub fn save_in(home: &Path, settings: &str) -> anyhow::Result<String> {
    let folder = home.join(MERGED_FOLDER);
    create_private_dir(&folder)?;
    for entry in entries(&folder)? {
        let written = entry.metadata().and_then(|found| found.modified());
        if written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age > MERGED_LIFE)) {
            // Another run may be quicker.
            let _ = fs::remove_file(entry.path());
        }
    }
    let name: String = Sha256::digest(settings)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    let path = folder.join(name).with_extension("json");
    // Runs with the same settings can overlap, so each writes under a name of its own first.
    let fresh = tempfile::NamedTempFile::new_in(&folder)?;
    fs::write(&fresh, settings)?;
    fresh.persist(&path)?;
    Ok(path.to_string_lossy().into())
}
