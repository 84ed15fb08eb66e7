//! What takes the place of tmux's common plugins.

/// A part of a plugin's name, or of its options' names.
const REPLACEMENTS: [(&str, &str); 23] = [
    ("resurrect", "sessions always come back after a reboot; save_scrollback = true brings their history too"),
    ("continuum", "every change is saved at once, and \"orca-tui\" restores it"),
    ("sensible", "its settings are the defaults here"),
    ("yank", "every copy goes to the terminal's clipboard; copy_command pipes it to a program too"),
    ("navigator", "import the navigator's snippet for tmux.conf, and set pretend_tmux = true"),
    ("pain-control", "bind split, focus, resize and swap-window under [keys]"),
    ("prefix-highlight", "the bar shows a pending prefix, and formats have #{client_prefix}"),
    ("prefix_highlight", "the bar shows a pending prefix, and formats have #{client_prefix}"),
    ("copycat", "copy mode searches with / and ?, and \"search\" looks in every pane"),
    ("logging", "\"pipe\" logs a pane, and \"capture --history\" saves it"),
    ("session", "\"show sessions\" searches the sessions"),
    ("floax", "\"popup\" opens a floating pane"),
    ("mouse-mode", "the wheel scrolls, also in full-screen programs"),
    ("batt", "put a command in bar.right, as #(COMMAND)"),
    ("cpu", "put a command in bar.right, as #(COMMAND)"),
    ("sysstat", "put a command in bar.right, as #(COMMAND)"),
    ("online", "put a command in bar.right, as #(COMMAND)"),
    ("offline", "put a command in bar.right, as #(COMMAND)"),
    ("catppuccin", "choose a theme, or write [bar] and [styles]"),
    ("dracula", "choose a theme, or write [bar] and [styles]"),
    ("powerline", "choose a theme, or write [bar] and [styles]"),
    ("theme", "choose a theme, or write [bar] and [styles]"),
    ("tpm", "there is no plugin manager"),
];

/// Whether a `run-shell` starts a plugin.
pub fn is_started_by(line: &str) -> bool {
    line.trim_end().ends_with(".tmux") || line.contains("/tpm")
}

/// `name` is a plugin's, or that of its script or of one of its options.
pub fn replacement_for(name: &str) -> &'static str {
    let without_owner = name.split_once('/').map_or(name, |(_, rest)| rest);
    let found = REPLACEMENTS.iter().find(|(part, _)| without_owner.contains(part));
    match found {
        Some((_, advice)) => advice,
        None if name.starts_with('@') => {
            "its value is written into the formats after it; no plugin or script will see it"
        }
        None => "nothing here replaces it, but a key can run its script with \"tmux run-shell\"",
    }
}
