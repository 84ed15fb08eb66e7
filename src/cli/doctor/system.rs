//! The terminal, the state files, and what logging out does.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Diagnosis;
use crate::accounts::refused::RefusedRestores;
use crate::accounts::usage::Usage;
use crate::accounts::{Accounts, KeptIndex, LaunchRecords};
use crate::host::programs;
use crate::keeper::lock::{self, Holder};
use crate::protocol::Env;
use crate::server::SavedSessions;
use crate::store::{self, Document, Paths, Unusable};

/// Weakest first.
const SYSTEMD_FOLDERS: [&str; 3] = ["/usr/lib/systemd", "/run/systemd", "/etc/systemd"];

pub fn terminal(env: &Env) -> Vec<Diagnosis> {
    let value = |name: &str| env.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let term = value("TERM").unwrap_or("dumb");
    let terminal = match (term, value("COLORTERM")) {
        ("dumb", _) => Diagnosis::warning(
            "terminal",
            "TERM names no terminal that can be attached",
            "use a terminal emulator, and over SSH \"ssh -t\"",
        ),
        _ if value("TMUX").is_some() => Diagnosis::warning(
            "terminal",
            "this is inside tmux, which takes the same prefix",
            "detach from tmux, or set another prefix",
        ),
        (_, Some("truecolor" | "24bit")) => Diagnosis::ok("terminal", format!("{term}, with true colour")),
        _ => Diagnosis::warning(
            "terminal",
            format!("{term} does not say that it has true colour, so colours are rounded"),
            "if it has: export COLORTERM=truecolor",
        ),
    };
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(value).unwrap_or("C");
    let locale = match locale.to_lowercase().replace('-', "").contains("utf8") {
        true => Diagnosis::ok("locale", locale),
        false => Diagnosis::warning(
            "locale",
            format!("{locale} is not UTF-8, so programs in panes garble other than ASCII"),
            "export LANG=C.UTF-8",
        ),
    };
    let terminfo = match programs::pane_term(env) {
        best @ "tmux-256color" => Diagnosis::ok("terminfo", format!("panes get {best}")),
        other => Diagnosis::warning(
            "terminfo",
            format!("tmux-256color is missing, so panes get {other}"),
            "install the ncurses-term package",
        ),
    };
    vec![terminal, locale, terminfo]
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
    let shown = shlex::try_quote(folder.to_str()?).ok()?;
    if let Err(error) =
        tempfile::tempfile_in(folder).and_then(|mut file| std::io::Write::write_all(&mut file, &[0; 4096]))
    {
        return Some(Diagnosis::problem(
            "state files",
            format!("nothing can be saved in {shown}: {error}"),
            "free some space there, or make it yours",
        ));
    }
    (found.mode() & 0o077 != 0).then(|| {
        Diagnosis::warning("state files", format!("other users can look into {shown}"), format!("chmod 700 {shown}"))
    })
}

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
    findings.extend(
        findings.is_empty().then(|| Diagnosis::ok("state files", format!("those in {} can be read", state.display()))),
    );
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
    let kills_all =
        value("KillUserProcesses").is_some_and(|on| matches!(on.to_lowercase().as_str(), "yes" | "true" | "on" | "1"));
    !lists_user(value("KillExcludeUsers").unwrap_or("root"))
        && value("KillOnlyUsers").filter(|users| !users.is_empty()).map_or(kills_all, lists_user)
}

pub fn logout(paths: &Paths, env: &Env) -> Diagnosis {
    let folders = SYSTEMD_FOLDERS.map(Path::new);
    let drop_ins =
        folders.iter().flat_map(|folder| folder.join("logind.conf.d").read_dir().into_iter().flatten().flatten());
    let mut drop_ins: Vec<PathBuf> =
        drop_ins.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|kind| kind == "conf")).collect();
    drop_ins.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
    let files = folders.iter().map(|folder| folder.join("logind.conf")).chain(drop_ins);
    let settings: Vec<String> = files.filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    let is_service = matches!(lock::holder(paths), Holder::Keeper(Some(pid))
        if std::fs::read_to_string(format!("/proc/{pid}/cgroup")).is_ok_and(|groups| groups.trim_end().ends_with("/orca-tui.service")));
    match logout_kills(&settings.join("\n"), env.get("USER").map_or("", String::as_str)) {
        _ if is_service => Diagnosis::ok(
            "logout",
            "the server is a user service; \"loginctl enable-linger\" lets that outlast your last login",
        ),
        false => Diagnosis::ok("logout", "logind's config does not kill the server"),
        true => Diagnosis::problem(
            "logout",
            "logind kills every process of a login when it ends, the server included",
            "install orca-tui.service, and run: systemctl --user enable --now orca-tui && loginctl enable-linger",
        ),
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
