//! Links named after the agent CLIs, first on a pane's `PATH`. A script or `sh -c` that starts an agent so gets its account.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{cli, registry};
use crate::accounts::Accounts;
use crate::host::programs;
use crate::protocol::{Env, Program, Provider};
use crate::store::create_private_dir;

/// In the state folder. It has a folder for each provider, so that only those that are installed are on `PATH`.
const FOLDER: &str = "agent-wrappers";

/// The provider that this binary stands in for, if it was started through one of the links.
///
/// No config has been read by then, so the link's folder tells.
pub fn called_as(first_argument: &Path) -> Option<Provider> {
    let name = first_argument.file_name()?.to_str().filter(|name| !matches!(*name, "orca-tui" | "tmux"))?;
    if let Some(provider) = registry::typed_as(name) {
        return Some(provider);
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = first_argument.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
    let own = folders.find(|folder| is_ours(folder) && folder.join(name).is_symlink())?;
    own.file_name()?.to_str()?.parse().ok()
}

fn is_ours(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with(FOLDER))
}

/// Each CLI that can be typed in a shell, with the word that starts it.
pub fn typed_names() -> Vec<(Provider, &'static str)> {
    registry::all().into_iter().filter_map(|provider| Some((provider, cli(provider).facts().program?))).collect()
}

pub fn folder(state_dir: &Path) -> PathBuf {
    state_dir.join(FOLDER)
}

/// Leaves the home of each provider's selected account where shells read it. For a System default that is nothing.
pub fn note_selected(state_dir: &Path, accounts: &Accounts) -> io::Result<()> {
    for (provider, _) in typed_names() {
        let selected = accounts.get(&accounts.selected(provider));
        let line = selected.map(|account| format!("{}\n", account.home.display()));
        write_if_other(&folder(state_dir).join(provider.name()).join("home"), &line.unwrap_or_default())?;
    }
    Ok(())
}

/// For what is made anew whenever it is needed, and so is not synced.
pub(super) fn write_if_other(path: &Path, text: &str) -> io::Result<()> {
    if std::fs::read_to_string(path).unwrap_or_default() == text {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    create_private_dir(folder)?;
    let mut fresh = tempfile::NamedTempFile::new_in(folder)?;
    fresh.write_all(text.as_bytes())?;
    fresh.persist(path)?;
    Ok(())
}

/// Puts the links of the CLIs that are installed on a program's `PATH`.
pub fn put_on_path(program: &mut Program, binary: &Path, state_dir: &Path) -> io::Result<()> {
    let Some(path) = program.env.get("PATH") else { return Ok(()) };
    let mut folders = Vec::new();
    for (provider, name) in typed_names() {
        let folder = folder(state_dir).join(provider.name());
        // A shell may find the CLI only once it has read the user's files.
        link(binary, &folder, name)?;
        if programs::find(name, &program.env, &program.cwd).is_some() {
            folders.push(folder);
        }
    }
    folders.extend(std::env::split_paths(path));
    let path = std::env::join_paths(folders).map_err(io::Error::other)?;
    program.env.insert("PATH".into(), path.to_string_lossy().into());
    Ok(())
}

/// For a state folder that was deleted. The panes that run still have its links on their `PATH`.
pub fn put_back(binary: &Path, state_dir: &Path, accounts: &Accounts) -> io::Result<()> {
    for (provider, name) in typed_names() {
        link(binary, &folder(state_dir).join(provider.name()), name)?;
    }
    note_selected(state_dir, accounts)
}

/// Puts a link named `tmux` first on a program's `PATH`. It goes, with the others, wherever the real one must be found.
pub fn put_tmux_on_path(program: &mut Program, binary: &Path, state_dir: &Path) -> io::Result<()> {
    let folder = folder(state_dir).join("tmux");
    link(binary, &folder, "tmux")?;
    if let Some(path) = program.env.get_mut("PATH") {
        let joined = std::env::join_paths([folder].into_iter().chain(std::env::split_paths(path)));
        *path = joined.map_err(io::Error::other)?.to_string_lossy().into();
    }
    Ok(())
}

fn link(binary: &Path, folder: &Path, name: &str) -> io::Result<()> {
    let link = folder.join(name);
    if link.read_link().is_ok_and(|target| target == binary) {
        return Ok(());
    }
    create_private_dir(folder)?;
    let fresh = tempfile::Builder::new().make_in(folder, |fresh| std::os::unix::fs::symlink(binary, fresh))?;
    fresh.persist(link)?;
    Ok(())
}

/// For an environment in which the real CLIs must be found. It takes out any server's links.
pub fn take_off_path(env: &mut Env) {
    let Some(path) = env.get_mut("PATH") else { return };
    *path = path.split(':').filter(|folder| !is_ours(folder.as_ref())).collect::<Vec<_>>().join(":");
}
