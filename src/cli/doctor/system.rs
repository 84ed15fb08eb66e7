//! The terminal, the state files, and what logging out does.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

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
const SYSTEMD_FOLDERS: [&str; 4] = ["/usr/lib/systemd", "/usr/local/lib/systemd", "/run/systemd", "/etc/systemd"];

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
    let strongest = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(|name| Some((name, variable(env, name)?)));
    let (name, locale) = strongest.unwrap_or(("LANG", "C"));
    if locale.to_lowercase().replace('-', "").contains("utf8") {
        Diagnosis::ok("locale", locale)
    } else {
        let detail = format!("{locale} is not UTF-8, so programs in panes garble other than ASCII");
        Diagnosis::warning("locale", detail, format!("export {name}=C.UTF-8"))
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
    // One that is missing is made when it is needed. Any other fault shows when its files are read.
    let found = folder.metadata().ok()?;
    let path = folder.to_string_lossy();
    let shown = crate::protocol::command::spelled::for_shell(&path);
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

/// The values that logind's config gives to one setting, in order.
fn values_of<'a>(settings: &'a str, name: &str) -> impl Iterator<Item = &'a str> {
    settings
        .lines()
        .filter_map(move |line| Some(line.trim().strip_prefix(name)?.trim_start().strip_prefix('=')?.trim()))
}

/// Each line adds to a list, and an empty one clears it. `None` if no line sets it.
fn users_in<'a>(settings: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let mut users = None;
    for value in values_of(settings, name) {
        let listed: &mut Vec<&str> = users.get_or_insert_default();
        if value.is_empty() {
            listed.clear();
        }
        listed.extend(value.split_whitespace());
    }
    users
}

/// `settings` is logind's config, weakest first.
fn logout_kills(settings: &str, user: &str) -> bool {
    if users_in(settings, "KillExcludeUsers").unwrap_or(vec!["root"]).contains(&user) {
        return false;
    }
    if let Some(users) = users_in(settings, "KillOnlyUsers")
        && !users.is_empty()
    {
        return users.contains(&user);
    }
    let is_on = |value: &str| matches!(value.to_lowercase().as_str(), "yes" | "y" | "true" | "t" | "on" | "1");
    values_of(settings, "KillUserProcesses").last().is_some_and(is_on)
}

/// The text of logind's config files, weakest first. A file hides those of its name in weaker folders.
fn logind_settings() -> String {
    let folders = SYSTEMD_FOLDERS.map(Path::new);
    let main = folders.iter().map(|folder| folder.join("logind.conf")).rfind(|file| file.exists());
    let mut drop_ins = BTreeMap::new();
    for folder in folders {
        if let Ok(entries) = folder.join("logind.conf.d").read_dir() {
            drop_ins.extend(entries.flatten().map(|entry| (entry.file_name(), entry.path())));
        }
    }
    drop_ins.retain(|_, path| path.extension().is_some_and(|kind| kind == "conf"));
    let files = main.into_iter().chain(drop_ins.into_values());
    // One that only root can read is left out: the rest is the best guess that there is.
    let texts: Vec<String> = files.filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    texts.join("\n")
}

fn runs_as_service(paths: &Paths) -> bool {
    let LockHolder::Keeper(Some(keeper)) = lock::holder(paths) else { return false };
    // A system that does not say has no systemd.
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
            ("KillUserProcesses=yes\nKillExcludeUsers=me\nKillExcludeUsers=you", "me", false),
            ("KillUserProcesses=yes\nKillExcludeUsers=me\nKillExcludeUsers=", "me", true),
            ("KillOnlyUsers=me", "me", true),
            ("KillUserProcesses=yes\nKillOnlyUsers=you", "me", false),
        ] {
            assert_eq!(super::logout_kills(settings, user), kills, "{settings}");
        }
    }
}
