//! Turns a file or a folder of an account's own into a link, and loses nothing that it held.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::accounts::Account;
use crate::agents::cli;
use crate::agents::disk::entries;
use crate::agents::facts::Class;
use crate::store::create_private_dir;

/// The folder of an account's home for its files that clashed with the System default's.
pub const SET_ASIDE: &str = "orca-tui-set-aside";

/// An entry that cannot be mended stays as it is, and the agent starts with it.
pub fn mend(account: &Account, name: &str) {
    if let Err(error) = replace_with_link(account, name) {
        tracing::warn!("cannot share {}: {error}", account.home.join(name).display());
    }
}

fn replace_with_link(account: &Account, name: &str) -> io::Result<()> {
    let own = account.home.join(name);
    let common = account.default_home.join(name);
    // Starts on one account can overlap. Where there are no locks, each step still refuses to overwrite.
    let home = File::open(&account.home)?;
    let _ = home.lock();
    let found = own.symlink_metadata()?;
    // The user may have linked the other way.
    let is_the_original = common.canonicalize().is_ok_and(|real| own.canonicalize().is_ok_and(|own| own == real));
    if found.is_symlink() || is_the_original || (found.is_file() && super::of(account.provider).holds_login(&own)) {
        return Ok(());
    }
    create_private_dir(common.parent().unwrap_or(&account.default_home))?;
    let class = cli(account.provider).facts().group_of(name).map(|group| group.class);
    let is_log = class == Some(Class::Conversations) && name.ends_with(".jsonl");
    if is_log && found.is_file() && common.is_file() {
        // In one write, so that no line of a running agent's lands inside one of these.
        File::options().append(true).open(&common)?.write_all(&fs::read(&own)?)?;
        fs::remove_file(&own)?;
    } else {
        merge(&own, &common, &account.home.join(SET_ASIDE).join(name))?;
    }
    symlink(common, own)
}

/// Moves `own` to `common`. What `common` has already stays, and a different file of that name goes to `aside`.
fn merge(own: &Path, common: &Path, aside: &Path) -> io::Result<()> {
    let kind = own.symlink_metadata()?.file_type();
    if common.symlink_metadata().is_err() {
        return relocate(own, common);
    }
    // The user has linked the other way, so this is the only copy.
    if !kind.is_symlink() && common.is_symlink() && common.canonicalize().ok() == Some(own.canonicalize()?) {
        fs::remove_file(common)?;
        return relocate(own, common);
    }
    // Two checkouts would make one broken one.
    if kind.is_dir() && common.is_dir() && !own.join(".git").exists() {
        for entry in entries(own)? {
            let name = entry.file_name();
            merge(&entry.path(), &common.join(&name), &aside.join(&name))?;
        }
        return fs::remove_dir(own);
    }
    if kind.is_file() && common.is_file() && fs::read(own)? == fs::read(common)? {
        return fs::remove_file(own);
    }
    set_aside(own, aside)
}

/// Moves an entry to `aside`, or beside that if the name is taken.
pub fn set_aside(own: &Path, aside: &Path) -> io::Result<()> {
    create_private_dir(aside.parent().unwrap_or(aside))?;
    let mut free = aside.to_path_buf();
    while free.symlink_metadata().is_ok() {
        free.add_extension("later");
    }
    relocate(own, &free)
}

/// Also works from one disk to another.
fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_symlink() && from.read_link()?.starts_with("..") {
        // From its new place it would lead elsewhere.
        symlink(from.canonicalize().or_else(|_| from.read_link())?, to)?;
        return fs::remove_file(from);
    }
    // Unlike a rename, this cannot replace a file that has appeared meanwhile.
    if found.is_file() && fs::hard_link(from, to).is_ok() {
        return fs::remove_file(from);
    }
    if to.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
        renamed => return renamed,
    }
    // The copy gets its name only when it is whole.
    let staging = tempfile::tempdir_in(to.parent().unwrap_or(to))?;
    let staged = staging.path().join("copy");
    copy(from, &staged)?;
    fs::rename(staged, to)?;
    if found.is_dir() { fs::remove_dir_all(from) } else { fs::remove_file(from) }
}

/// Files keep their times, by which conversations are listed.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let found = from.symlink_metadata()?;
    if found.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else if found.is_dir() {
        create_private_dir(to)?;
        for entry in entries(from)? {
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    } else if found.is_file() {
        fs::copy(from, to)?;
        let copied = File::open(to)?;
        copied.set_modified(found.modified()?)?;
        copied.sync_all()?;
    }
    Ok(())
}
