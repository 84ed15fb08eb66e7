//! The environment of a pane's process, from that of the client that made or restored its session.

use std::path::Path;

use super::settings::Settings;
use crate::protocol::message::{LINK, RECONNECTED};
use crate::protocol::{Env, VERSION};

/// What describes the terminal, the multiplexer or the agent that the client ran in, and would mislead a pane.
const OUTER: [&str; 21] = [
    LINK,
    RECONNECTED,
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
    "VTE_VERSION",
    "TERM_SESSION_ID",
    "WT_SESSION",
    "LC_TERMINAL",
    "LC_TERMINAL_VERSION",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
];
const OUTER_PREFIXES: [&str; 9] = [
    "ZELLIJ",
    "KITTY_",
    "WEZTERM_",
    "ITERM_",
    "ALACRITTY_",
    "GHOSTTY_",
    "KONSOLE_",
    "BASH_FUNC_claude%",
    "BASH_FUNC_codex%",
];

fn is_outer(name: &str) -> bool {
    OUTER.contains(&name) || OUTER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// The variables for a process in a pane, but for `ORCA_PANE`, which is added once the pane has an id.
pub fn pane_environment(settings: &Settings, session: &Env, cwd: &Path, term: &str) -> Env {
    let mut env = session.clone();
    env.retain(|name, _| !is_outer(name));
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
    env
}
