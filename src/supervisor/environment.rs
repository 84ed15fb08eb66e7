//! The environment of a pane's process, from that of the client that made or restored its session.

use std::path::Path;

use super::settings::Settings;
use crate::agents::{cli, registry};
use crate::protocol::images::IMAGE_KEYS;
use crate::protocol::message::{ERASES_WITH_CTRL_H, LINK, RECONNECTED};
use crate::protocol::{Env, VERSION};

/// What describes the terminal, the multiplexer or the process that the client ran in, and would mislead a pane.
const OUTER: &[&str] = &[
    LINK,
    RECONNECTED,
    IMAGE_KEYS,
    ERASES_WITH_CTRL_H,
    "TMUX",
    "TMUX_PANE",
    "STY",
    "WINDOW",
    "WINDOWID",
    "TERMCAP",
    "COLUMNS",
    "LINES",
    "OLDPWD",
    "_",
    "SHLVL",
    "COLORFGBG",
    "GPG_TTY",
    "SSH_TTY",
    "VTE_VERSION",
    "XTERM_VERSION",
    "XTERM_SHELL",
    "XTERM_LOCALE",
    "TERM_SESSION_ID",
    "TERM_FEATURES",
    "TERMINAL_EMULATOR",
    "TILIX_ID",
    "WT_SESSION",
    "WT_PROFILE_ID",
    "LC_TERMINAL",
    "LC_TERMINAL_VERSION",
    "__CFBundleIdentifier",
    "INSIDE_EMACS",
    "NVIM",
    "NVIM_LISTEN_ADDRESS",
    "VIM_TERMINAL",
    "ZED_TERM",
    "CURSOR_TRACE_ID",
    "VSCODE_INJECTION",
    "VSCODE_NONCE",
    "VSCODE_PID",
    "VSCODE_SHELL_INTEGRATION",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "NOTIFY_SOCKET",
    "SYSTEMD_EXEC_PID",
    "LISTEN_FDS",
    "LISTEN_FDNAMES",
    "LISTEN_PID",
];
const OUTER_PREFIXES: &[&str] = &[
    "ZELLIJ",
    "KITTY_",
    "WEZTERM_",
    "ITERM_",
    "ALACRITTY_",
    "GHOSTTY_",
    "KONSOLE_",
    "GNOME_TERMINAL_",
    "TERMINATOR_",
    "INTELLIJ_TERMINAL_",
    "WARP_IS_",
    "WARP_TERMINAL_",
    "BASH_FUNC_claude%",
    "BASH_FUNC_codex%",
];

fn is_outer(name: &str) -> bool {
    OUTER.contains(&name) || OUTER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// What is left of a client's environment without the terminal and the agent that it ran in.
fn users_own(session: &Env) -> Env {
    let clis: Vec<_> = registry::built_in().into_iter().map(|provider| cli(provider).facts()).collect();
    let mut env = session.clone();
    env.retain(|name, value| !is_outer(name) && !clis.iter().any(|facts| facts.has_set(name, value, session)));
    if let Some(path) = env.get_mut("PATH") {
        let is_users = |folder: &&str| !clis.iter().any(|facts| facts.has_added(folder));
        *path = path.split(':').filter(is_users).collect::<Vec<_>>().join(":");
    }
    env
}

/// The variables for a process in a pane, but for `ORCA_PANE`, which is added once the pane has an id.
pub fn pane_environment(settings: &Settings, session: &Env, cwd: &Path, term: &str) -> Env {
    let mut env = users_own(session);
    let ssh_agent = settings.ssh_agent_link();
    let ours = [
        ("TERM", term),
        ("COLORTERM", "truecolor"),
        ("TERM_PROGRAM", "orca-tui"),
        ("TERM_PROGRAM_VERSION", VERSION),
        ("ORCA_SOCKET", &settings.socket.to_string_lossy()),
        ("SSH_AUTH_SOCK", &ssh_agent.to_string_lossy()),
        ("PWD", &cwd.to_string_lossy()),
    ];
    env.extend(ours.map(|(name, value)| (name.into(), value.into())));
    if settings.config.pretend_tmux {
        env.insert("TMUX".into(), settings.tmux_variable());
        // Claude Code would keep to 256 colours.
        env.insert("CLAUDE_CODE_TMUX_TRUECOLOR".into(), "1".into());
    }
    env
}
