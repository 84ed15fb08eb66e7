//! Codex writes no memory through a link. Each home distils its own from the shared database, and an account gets a
//! copy of the System default's whenever that is the later one.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::accounts::Account;
use crate::agents::disk::entries;
use crate::store::write_atomically;

const FOLDERS: [&str; 2] = ["memories", "memories_v2"];
/// What the model is sent.
const SUMMARY: &str = "memory_summary.md";

pub fn catch_up(account: &Account) -> io::Result<()> {
    let written = |folder: &Path| folder.join(SUMMARY).metadata().and_then(|summary| summary.modified()).ok();
    for name in FOLDERS {
        let common = account.default_home.join(name);
        let own = account.home.join(name);
        if let Some(latest) = written(&common)
            && Some(latest) > written(&own)
        {
            copy_later_files(&common, &own)?;
        }
    }
    Ok(())
}

fn copy_later_files(from: &Path, to: &Path) -> io::Result<()> {
    for entry in entries(from)? {
        let name = entry.file_name();
        // These hold each home's record of what it has distilled.
        if name.as_encoded_bytes().starts_with(b".") {
            continue;
        }
        let found = entry.metadata()?;
        let copy = to.join(name);
        if found.is_dir() {
            copy_later_files(&entry.path(), &copy)?;
        } else if found.is_file() && found.modified().ok() > copy.metadata().and_then(|copy| copy.modified()).ok() {
            write_atomically(&copy, &fs::read(entry.path())?)?;
            File::open(&copy)?.set_modified(found.modified()?)?;
        }
    }
    Ok(())
}
