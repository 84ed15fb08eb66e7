//! Which command each key runs.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::protocol::Key;
use crate::protocol::command::Invocation;

/// Key, command, and what help calls it. The order is the order of the help.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("e", "show launcher", "new agent"),
    ("a", "show accounts", "accounts"),
    ("k", "keep", "keep on its account"),
    ("K", "release", "release the keep"),
    ("g", "focus --attention", "next agent that waits"),
    ("b", "show agents", "list all agents"),
    ("m", "move", "continue on another account"),
    ("r", "restart", "restart"),
    ("h", "show history", "history"),
    ("t", "transcript", "transcript"),
    ("v", "convert", "chat or terminal"),
    ("C", "prompt continue", "tell it to continue"),
    ("d", "detach", "detach"),
    ("?", "show help", "help"),
    (":", "show palette", "run a command"),
    ("%", "split --right", "split right"),
    ("\"", "split --down", "split down"),
    ("x", "kill --ask", "close pane"),
    ("z", "zoom", "zoom"),
    ("o", "focus --next", "next pane"),
    ("c", "new-window", "new window"),
    ("n", "window next", "next window"),
    ("p", "window previous", "previous window"),
    ("w", "show windows", "choose a window or pane"),
    ("s", "show sessions", "choose a session"),
    ("[", "copy-mode", "scroll and copy"),
    ("]", "paste", "paste"),
    ("l", "window last", "last window"),
    (";", "focus --last", "last pane"),
    ("q", "show numbers", "pane numbers"),
    (">", "show menu", "pane menu"),
    ("Space", "layout", "next layout"),
    ("{", "swap --previous", "swap with previous"),
    ("}", "swap --next", "swap with next"),
    ("!", "break", "pane to new window"),
    (",", "rename --window", "rename window"),
    ("$", "rename --session", "rename session"),
    ("&", "kill --window --ask", "close window"),
    ("(", "session previous", "previous session"),
    (")", "session next", "next session"),
    ("L", "session last", "last session"),
    ("R", "restart --always", "always restart on a switch"),
    ("~", "show messages", "recent messages"),
    ("PageUp", "copy-mode --page-up", "scroll a page up"),
    ("M-1", "layout even-horizontal", ""),
    ("M-2", "layout even-vertical", ""),
    ("M-3", "layout main-horizontal", ""),
    ("M-4", "layout main-vertical", ""),
    ("M-5", "layout tiled", ""),
];

/// A command's arguments. None at all means that the key is unbound.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Binding(pub Vec<String>);

impl TryFrom<String> for Binding {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        let words = shlex::split(&line).ok_or("a quote in this command is not closed")?;
        if !words.is_empty() {
            let checked = crate::host::ssh::split(&words)
                .map_or_else(|| Invocation::from_args(&words).map(drop), |(host, _)| host.map(drop));
            checked.map_err(|failure| failure.message)?;
        }
        Ok(Self(words))
    }
}

impl Binding {
    fn of(line: &str) -> Self {
        Self(line.split(' ').map(String::from).collect())
    }

    pub fn description(&self) -> String {
        let line = self.0.join(" ");
        let known = DEFAULTS.iter().find(|(_, command, description)| *command == line && !description.is_empty());
        known.map_or(line, |(_, _, description)| (*description).into())
    }

    /// Whether its key works again for a moment without the prefix, as in tmux.
    pub fn repeats(&self) -> bool {
        let is_direction = |word: &str| matches!(word, "--left" | "--right" | "--up" | "--down");
        matches!(&self.0[..], [command, flag, ..] if matches!(command.as_str(), "resize" | "focus") && is_direction(flag))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bindings {
    pub after_prefix: Vec<(Key, Binding)>,
    pub root: Vec<(Key, Binding)>,
}

impl Default for Bindings {
    fn default() -> Self {
        let mut lines: Vec<(String, String)> =
            DEFAULTS.iter().map(|&(key, line, _)| (key.into(), line.into())).collect();
        for (modifier, command, amount) in [("", "focus", ""), ("C-", "resize", " 1"), ("M-", "resize", " 5")] {
            let arrows = ["Left", "Right", "Up", "Down"];
            lines.extend(
                arrows.map(|key| (format!("{modifier}{key}"), format!("{command} --{}{amount}", key.to_lowercase()))),
            );
        }
        lines.extend((0..10).map(|digit| (digit.to_string(), format!("window {digit}"))));
        let parsed = lines.iter().filter_map(|(key, line)| Some((key.parse().ok()?, Binding::of(line))));
        Self { after_prefix: parsed.collect(), root: Vec::new() }
    }
}

impl Bindings {
    pub(super) fn apply(&mut self, after_prefix: &BTreeMap<Key, Binding>, root: &BTreeMap<Key, Binding>) {
        for (table, changes) in [(&mut self.after_prefix, after_prefix), (&mut self.root, root)] {
            table.retain(|(key, _)| !changes.contains_key(key));
            table.extend(
                changes
                    .iter()
                    .filter(|(_, binding)| !binding.0.is_empty())
                    .map(|(key, binding)| (*key, binding.clone())),
            );
        }
    }

    pub fn look_up(table: &[(Key, Binding)], key: Key) -> Option<&Binding> {
        table.iter().find(|(bound, _)| *bound == key).map(|(_, binding)| binding)
    }
}

impl super::Config {
    /// How the user would run a command from the keyboard, such as `C-b k`.
    pub fn keys_for(&self, line: &str) -> String {
        let wanted = Binding::of(line);
        let key_in =
            |table: &[(Key, Binding)]| table.iter().find(|(_, binding)| *binding == wanted).map(|(key, _)| *key);
        match (key_in(&self.bindings.after_prefix), key_in(&self.bindings.root)) {
            (Some(key), _) => format!("{} {key}", self.prefix),
            (None, Some(key)) => key.to_string(),
            (None, None) => format!("orca-tui {line}"),
        }
    }
}
