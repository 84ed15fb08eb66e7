//! Finding programs.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;

use super::inherited::{self, Inherited};
use crate::protocol::{Env, Program};

/// Those of tmux come first: unlike xterm's, they promise nothing that a pane lacks.
const TERMS: [&str; 3] = ["tmux-256color", "screen-256color", "xterm-256color"];
const TERMINFO_FOLDERS: [&str; 5] =
    ["/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo", "/usr/lib/terminfo", "/usr/local/share/terminfo"];

/// Where a program would be found, by someone in `cwd` with this environment.
pub fn find(name: &str, env: &Env, cwd: &Path) -> Option<PathBuf> {
    let runnable = |path: &PathBuf| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    if name.contains('/') {
        let path = cwd.join(name);
        return runnable(&path).then_some(path);
    }
    let path = env.get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str);
    std::env::split_paths(path).map(|folder| cwd.join(folder).join(name)).find(runnable)
}

/// Puts the absolute folders of another environment's `PATH` at the end of this one's, where it lacks them.
pub fn extend_path(env: &mut Env, other: &Env) {
    let (Some(path), Some(others)) = (env.get_mut("PATH"), other.get("PATH")) else { return };
    for folder in others.split(':').filter(|folder| folder.starts_with('/')) {
        if !path.split(':').any(|own| own == folder) {
            path.push(':');
            path.push_str(folder);
        }
    }
}

/// The `TERM` for panes: the best one whose description this host has.
pub fn pane_term(env: &Env) -> &'static str {
    let own = env.get("HOME").map(|home| Path::new(home).join(".terminfo"));
    let listed =
        ["TERMINFO", "TERMINFO_DIRS"].into_iter().filter_map(|name| env.get(name)).flat_map(std::env::split_paths);
    let folders: Vec<PathBuf> = listed.chain(own).chain(TERMINFO_FOLDERS.map(PathBuf::from)).collect();
    let described = |term: &&str| {
        let initials = [term[..1].to_owned(), format!("{:x}", term.as_bytes()[0])];
        folders.iter().any(|folder| initials.iter().any(|initial| folder.join(initial).join(term).exists()))
    };
    TERMS.into_iter().find(described).unwrap_or("screen")
}

/// What starts a program, found by its own `PATH` and with only its own environment.
pub fn command(program: &Program) -> anyhow::Result<Command> {
    let (name, args) = program.argv.split_first().context("the command is empty")?;
    let path =
        find(name, &program.env, &program.cwd).with_context(|| format!("{name:?} is not installed, or not on PATH"))?;
    let mut command = Command::new(path);
    command.args(args).env_clear().envs(&program.env).env_remove(inherited::VARIABLE).current_dir(&program.cwd);
    let callers = Inherited::of(&program.env);
    if callers.has_other_mask() {
        callers.give_to(&mut command);
    }
    Ok(command)
}

/// As [`command`], for a client that runs it for its own caller, whose variables that are not UTF-8 it then gets too.
pub fn command_for_caller(program: &Program) -> anyhow::Result<Command> {
    let mut command = command(program)?;
    command.envs(super::process::variables_that_are_not_text());
    Ok(command)
}

/// The path by which `binary` will be found after an upgrade too. An installer may keep each version in a folder of its own.
pub fn lasting_path(binary: &Path, env: &Env) -> PathBuf {
    let on_path = find("orca-tui", env, "/".as_ref());
    on_path.filter(|found| found.canonicalize().is_ok_and(|real| real == binary)).unwrap_or(binary.into())
}
