//! The links from an account's home to the System default's. When all are in place, this only lists the two folders.

use std::collections::BTreeMap;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::Path;

use super::mending::mend;
use crate::accounts::{Account, Sharing};
use crate::agents::cli;
use crate::agents::disk::entries;
use crate::agents::facts::{Class, Entries, Way};
use crate::store::create_private_dir;

/// What is wrong with an entry that should be a link.
#[derive(Clone, Copy)]
pub enum LinkFault {
    Missing,
    /// It is a file or a folder, or leads somewhere else.
    Unshared,
    Dangling,
}

type Listing = BTreeMap<String, FileType>;

fn list(folder: &Path) -> io::Result<Listing> {
    let named = |entry: &fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?));
    Ok(entries(folder)?.iter().filter_map(named).collect())
}

fn kind_in(listing: &Listing, folder: &Path, name: &str) -> Option<FileType> {
    if name.contains('/') {
        return Some(folder.join(name).symlink_metadata().ok()?.file_type());
    }
    listing.get(name).copied()
}

fn links_to(account: &Account, group: &Entries) -> bool {
    let shares = match group.class {
        Class::Login | Class::Private => false,
        Class::Settings => account.sharing != Sharing::Adopted,
        Class::Conversations => account.sharing == Sharing::Shared,
    };
    shares && group.way != Way::Unlinked
}

/// The entries that are always linked, and those among `present` that are linked while they exist.
fn shared<'a>(account: &Account, present: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, Way> {
    let facts = cli(account.provider).facts();
    let mut shared = BTreeMap::new();
    for group in facts.entries.iter().filter(|group| links_to(account, group) && group.way != Way::IfPresent) {
        shared.extend(group.names.iter().map(|&name| (name, group.way)));
    }
    for name in present {
        if let Some(group) = facts.group_of(name)
            && links_to(account, group)
        {
            shared.insert(name, group.way);
        }
    }
    shared
}

/// Whether an entry is a link to the System default's of the same name.
pub fn is_linked(account: &Account, name: &str) -> bool {
    account.home.join(name).read_link().is_ok_and(|target| target == account.default_home.join(name))
}

fn link(account: &Account, name: &str) -> io::Result<()> {
    let own = account.home.join(name);
    create_private_dir(own.parent().unwrap_or(&account.home))?;
    // Or the CLI could not write through the link.
    create_private_dir(&account.default_home)?;
    match symlink(account.default_home.join(name), own) {
        // Another start was quicker.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        linked => linked,
    }
}

/// Takes away one of our links, if it is there.
pub fn unlink(account: &Account, name: &str) -> io::Result<()> {
    if !is_linked(account, name) {
        return Ok(());
    }
    match fs::remove_file(account.home.join(name)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// Makes the home and the links that it lacks, and takes away those to what has been deleted.
pub fn renew(account: &Account) -> io::Result<()> {
    let facts = cli(account.provider).facts();
    create_private_dir(&account.home)?;
    let own = list(&account.home)?;
    let common = list(&account.default_home)?;
    let shared = shared(account, own.keys().chain(common.keys()));
    for (&name, &way) in &shared {
        let mut is_common = kind_in(&common, &account.default_home, name).is_some();
        if way == Way::Folder && !is_common {
            match create_private_dir(&account.default_home.join(name)) {
                Ok(()) => is_common = true,
                Err(error) if facts.store.contains(&name) => return Err(error),
                // The settings may be on a disk that cannot be written.
                Err(_) => {}
            }
        }
        let is_wanted = is_common || way == Way::File;
        match kind_in(&own, &account.home, name) {
            Some(kind) if !kind.is_symlink() => mend(account, name),
            Some(_) if !is_wanted => unlink(account, name)?,
            None if is_wanted => link(account, name)?,
            Some(_) | None => {}
        }
    }
    for (name, kind) in &own {
        if kind.is_symlink() && !shared.contains_key(&**name) && !common.contains_key(name) {
            unlink(account, name)?;
        }
    }
    Ok(())
}

/// Shares an entry whatever its class. One that neither home has needs no link.
pub fn share(account: &Account, name: &str) -> io::Result<()> {
    match account.home.join(name).symlink_metadata() {
        Ok(own) if own.is_symlink() => {}
        Ok(_) => mend(account, name),
        Err(_) if account.default_home.join(name).exists() => link(account, name)?,
        Err(_) => {}
    }
    Ok(())
}

/// Whether an entry is shared, or will be once the settings name it.
pub fn can_share(account: &Account, name: &str) -> bool {
    match cli(account.provider).facts().group_of(name) {
        Some(group) => links_to(account, group),
        None => !matches!(name, "" | "." | ".." | super::SET_ASIDE),
    }
}

/// Shares the entries that commands in some settings reach through the home's variable, as in `"$CODEX_HOME"/notify.sh`.
pub fn share_mentioned(account: &Account, settings: &str) -> io::Result<()> {
    let variable = cli(account.provider).facts().home_variable;
    for after in settings.split(variable).skip(1) {
        let after = if after.starts_with([':', '-']) { after.split_once('}').unwrap_or_default().1 } else { after };
        let Some(path) = after.trim_start_matches(['}', '"', '\\']).strip_prefix('/') else { continue };
        let name = path.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).next().unwrap_or_default();
        let may_be_login = super::may_be_login(name) && !super::is_script(name);
        if can_share(account, name) && !may_be_login {
            share(account, name)?;
        }
    }
    Ok(())
}

/// Moves to the System default the settings that it lacks and that were made in this home.
pub fn hand_in_new_settings(account: &Account) {
    let facts = cli(account.provider).facts();
    // What cannot be listed stays where it is.
    for (name, kind) in list(&account.home).unwrap_or_default() {
        let is_setting = |group: &Entries| group.class == Class::Settings && links_to(account, group);
        if !kind.is_symlink()
            && facts.group_of(&name).is_some_and(is_setting)
            && account.default_home.join(&name).symlink_metadata().is_err()
        {
            mend(account, &name);
        }
    }
}

/// Moves to the System default all that was made in this home where a link should be.
pub fn mend_all(account: &Account) {
    let own = list(&account.home).unwrap_or_default();
    for name in shared(account, own.keys()).into_keys() {
        if kind_in(&own, &account.home, name).is_some_and(|kind| !kind.is_symlink()) {
            mend(account, name);
        }
    }
}

/// What is wrong with an account's links. This changes nothing.
pub fn link_faults(account: &Account) -> Vec<(String, LinkFault)> {
    let store = cli(account.provider).facts().store;
    let own = list(&account.home).unwrap_or_default();
    let mut faults = Vec::new();
    for (name, way) in shared(account, own.keys()) {
        let real = account.home.join(name).canonicalize().ok();
        let common = account.default_home.join(name).canonicalize().ok();
        let fault = match kind_in(&own, &account.home, name) {
            None if store.contains(&name) && way != Way::IfPresent => LinkFault::Missing,
            Some(_) if real != common => LinkFault::Unshared,
            Some(_) if real.is_none() && store.contains(&name) && way == Way::Folder => LinkFault::Dangling,
            Some(_) | None => continue,
        };
        faults.push((name.into(), fault));
    }
    faults
}
