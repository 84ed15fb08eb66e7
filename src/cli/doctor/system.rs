//! The terminal, the state files, and what logging out does.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Diagnosis;
use crate::accounts::refused::RefusedRestores;
use crate::accounts::usage::Usage;
use crate::accounts::{Accounts, KeptIndex, LaunchRecords};
use crate::host::programs;
use crate::keeper::lock::{self, LockHolder};
use crate::protocol::Env;
use crate::server::SavedSessions;
use crate::store::{self, Document, Paths, Unusable};

/// Weakest first.
const SYSTEMD_FOLDERS: [&str; 3] = ["/usr/lib/systemd", "/run/systemd", "/etc/systemd"];

/// Checks the terminal, the locale, and the description that panes get of theirs.
pub fn terminal(env: &Env) -> Vec<Diagnosis> {
    vec![emulator(env), locale(env), terminfo(env)]
}

/// An empty variable counts as unset.
fn variable<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

fn emulator(env: &Env) -> Diagnosis {
    let term = variable(env, "TERM").unwrap_or("dumb");
    if term == "dumb" {
        let fix = "use a terminal emulator, and over SSH \"ssh -t\"";
        Diagnosis::warning("terminal", "TERM names no terminal that can be attached", fix)
    } else if variable(env, "TMUX").is_some() {
        let fix = "detach from tmux, or set another prefix";
        Diagnosis::warning("terminal", "this is inside tmux, which takes the same prefix", fix)
    } else if matches!(variable(env, "COLORTERM"), Some("truecolor" | "24bit")) {
        Diagnosis::ok("terminal", format!("{term}, with true colour"))
    } else {
        let detail = format!("{term} does not say that it has true colour, so colours are rounded");
        Diagnosis::warning("terminal", detail, "if it has: export COLORTERM=truecolor")
    }
}

fn locale(env: &Env) -> Diagnosis {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(|name| variable(env, name)).unwrap_or("C");
    if locale.to_lowercase().replace('-', "").contains("utf8") {
        Diagnosis::ok("locale", locale)
    } else {
        let detail = format!("{locale} is not UTF-8, so programs in panes garble other than ASCII");
        Diagnosis::warning("locale", detail, "export LANG=C.UTF-8")
    }
}

fn terminfo(env: &Env) -> Diagnosis {
    match programs::pane_term(env) {
        best @ "tmux-256color" => Diagnosis::ok("terminfo", format!("panes get {best}")),
        other => Diagnosis::warning(
            "terminfo",
            format!("tmux-256color is missing, so panes get {other}"),
            "install the ncurses-term package",
        ),
    }
}

fn unusable<D: Document>(folder: &Path) -> Option<Diagnosis> {
    let fault = store::read::<D>(folder).err()?;
    let fix = match fault {
        Unusable::Unreadable(..) => "make it a file of your own, with mode 600",
        Unusable::Corrupt(..) => "restore it from a backup, or let the next server set it aside",
        Unusable::Newer(..) => "install the newer orca-tui",
    };
    Some(Diagnosis::problem("state files", fault, fix))
}

fn exposed(folder: &Path) -> Option<Diagnosis> {
    let found = folder.metadata().ok()?;
    let shown = crate::protocol::command::spelled::for_shell(folder.to_str()?);
    if let Err(error) =
        tempfile::tempfile_in(folder).and_then(|mut file| std::io::Write::write_all(&mut file, &[0; 4096]))
    {
        return Some(Diagnosis::problem(
            "state files",
            format!("nothing can be saved in {shown}: {error}"),
            "free some space there, or make it yours",
        ));
    }
    if found.mode() & 0o077 != 0 {
        let detail = format!("other users can look into {shown}");
        return Some(Diagnosis::warning("state files", detail, format!("chmod 700 {shown}")));
    }
    None
}

/// Checks that the state folders are private and can be written, and that each file can be read.
pub fn state_files(paths: &Paths) -> Vec<Diagnosis> {
    let Paths { state, data, .. } = paths;
    let findings = [
        exposed(state),
        exposed(data),
        unusable::<Accounts>(data),
        unusable::<KeptIndex>(state),
        unusable::<LaunchRecords>(state),
        unusable::<crate::accounts::Archive>(state),
        unusable::<SavedSessions>(state),
        unusable::<RefusedRestores>(state),
        unusable::<Usage>(state),
    ];
    let mut findings: Vec<Diagnosis> = findings.into_iter().flatten().collect();
    if findings.is_empty() {
        findings.push(Diagnosis::ok("state files", format!("those in {} can be read", state.display())));
    }
    findings
}

/// `settings` is logind's config, with later lines overriding earlier ones.
fn logout_kills(settings: &str, user: &str) -> bool {
    let value = |name: &str| {
        settings
            .lines()
            .rev()
            .find_map(|line| Some(line.trim().strip_prefix(name)?.trim_start().strip_prefix('=')?.trim()))
    };
    let lists_user = |users: &str| users.split_whitespace().any(|listed| listed == user);
    if lists_user(value("KillExcludeUsers").unwrap_or("root")) {
        return false;
    }
    if let Some(users) = value("KillOnlyUsers")
        && !users.is_empty()
    {
        return lists_user(users);
    }
    value("KillUserProcesses").is_some_and(|on| matches!(on.to_lowercase().as_str(), "yes" | "true" | "on" | "1"))
}

/// The text of logind's config files, weakest first.
fn logind_settings() -> String {
    let folders = SYSTEMD_FOLDERS.map(Path::new);
    let mut drop_ins: Vec<PathBuf> = Vec::new();
    for folder in folders {
        if let Ok(entries) = folder.join("logind.conf.d").read_dir() {
            drop_ins.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
    drop_ins.retain(|path| path.extension().is_some_and(|kind| kind == "conf"));
    drop_ins.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
    let files = folders.iter().map(|folder| folder.join("logind.conf")).chain(drop_ins);
    let texts: Vec<String> = files.filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    texts.join("\n")
}

fn runs_as_service(paths: &Paths) -> bool {
    let LockHolder::Keeper(Some(keeper)) = lock::holder(paths) else { return false };
    let groups = std::fs::read_to_string(format!("/proc/{}/cgroup", keeper.pid)).unwrap_or_default();
    groups.trim_end().ends_with("/orca-tui.service")
}

/// Checks that the server outlives a logout.
pub fn logout(paths: &Paths, env: &Env) -> Diagnosis {
    if runs_as_service(paths) {
        Diagnosis::ok(
            "logout",
            "the server is a user service; \"loginctl enable-linger\" lets that outlast your last login",
        )
    } else if logout_kills(&logind_settings(), variable(env, "USER").unwrap_or_default()) {
        Diagnosis::problem(
            "logout",
            "logind kills every process of a login when it ends, the server included",
            "install orca-tui.service, and run: systemctl --user enable --now orca-tui && loginctl enable-linger",
        )
    } else {
        Diagnosis::ok("logout", "logind's config does not kill the server")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn logout_kills_only_the_users_that_logind_is_told_to() {
        for (settings, user, kills) in [
            ("#KillUserProcesses=yes", "me", false),
            ("KillUserProcesses=no\n KillUserProcesses = Yes", "me", true),
            ("KillUserProcesses=yes", "root", false),
            ("KillUserProcesses=yes\nKillExcludeUsers=you me", "me", false),
            ("KillOnlyUsers=me", "me", true),
            ("KillUserProcesses=yes\nKillOnlyUsers=you", "me", false),
        ] {
            assert_eq!(super::logout_kills(settings, user), kills, "{settings}");
        }
    }
}
