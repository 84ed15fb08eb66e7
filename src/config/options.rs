//! tmux's options, as settings of the config.

use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Value;

use super::{Config, key_named};
use crate::tmux::Assignment;

/// An option that is one of the config's settings.
pub struct KnownOption {
    pub name: &'static str,
    /// Such as `bar.left`.
    pub key: &'static str,
    pub get: fn(&Config) -> Option<Value>,
    set: fn(&mut Config, Option<Value>) -> Result<(), String>,
}

fn get<T: Serialize>(setting: &T) -> Option<Value> {
    Value::try_from(setting).ok()
}

/// With no value, it goes back to the usual one.
fn set<T: DeserializeOwned>(setting: &mut T, value: Option<Value>, usual: T) -> Result<(), String> {
    let value = value.map(Value::try_into).transpose().map_err(|error| super::source::reword(error.message()))?;
    *setting = value.unwrap_or(usual);
    Ok(())
}

macro_rules! known {
    ($($name:literal $first:ident $(. $second:ident)?,)*) => {&[$(KnownOption {
        name: $name,
        key: concat!(stringify!($first) $(, ".", stringify!($second))?),
        get: |config| get(&config.$first $(.$second)?),
        set: |config, value| set(&mut config.$first $(.$second)?, value, Config::default().$first $(.$second)?),
    }),*]};
}

/// Those from `status-left` on can also be set for one session, window or pane.
pub const KNOWN_OPTIONS: &[KnownOption] = known![
    "prefix" prefix,
    "prefix2" second_prefix,
    "repeat-time" repeat_ms,
    "mouse" mouse,
    "history-limit" scrollback,
    "base-index" first_window,
    "pane-base-index" first_pane,
    "renumber-windows" renumber_windows,
    "mode-keys" copy_keys,
    "copy-command" copy_command,
    "default-shell" shell,
    "status" bar.shown,
    "status-position" bar.position,
    "status-justify" bar.justify,
    "status-interval" bar.interval_seconds,
    "status-left-length" bar.left_length,
    "status-right-length" bar.right_length,
    "visual-activity" bar.announce_activity,
    "status-left" bar.left,
    "status-right" bar.right,
    "window-status-format" bar.window,
    "window-status-current-format" bar.current_window,
    "window-status-separator" bar.separator,
    "monitor-activity" bar.mark_activity,
    "set-titles-string" title,
    "pane-border-format" pane_label,
    "main-pane-width" main_pane.width,
    "main-pane-height" main_pane.height,
    "status-style" styles.bar,
    "status-left-style" styles.bar_left,
    "status-right-style" styles.bar_right,
    "window-status-style" styles.window,
    "window-status-current-style" styles.current_window,
    "window-status-last-style" styles.last_window,
    "window-status-activity-style" styles.activity,
    "window-status-bell-style" styles.bell,
    "pane-border-style" styles.border,
    "pane-active-border-style" styles.active_border,
    "window-style" styles.pane,
    "window-active-style" styles.active_pane,
    "message-style" styles.message,
    "mode-style" styles.selection,
    "copy-mode-match-style" styles.found,
    "display-panes-style" styles.number,
    "display-panes-active-style" styles.active_number,
];

/// Options that are one colour of a style: that style's option, and which colour.
const COLORS: [(&str, &str, &str); 4] = [
    ("status-bg", "status-style", "bg"),
    ("status-fg", "status-style", "fg"),
    ("display-panes-colour", "display-panes-style", "fg"),
    ("display-panes-active-colour", "display-panes-active-style", "fg"),
];

/// Options that need no setting: how it always is here, the values that ask for no more than that, and why.
const FIXED: [(&str, &str, &str, &str); 24] = [
    ("escape-time", "25", "*", "Esc is told from a sequence at once"),
    ("assume-paste-time", "0", "*", "pastes are known by their brackets"),
    ("default-terminal", "tmux-256color", "*", "panes get the best TERM that the host has"),
    ("terminal-overrides", "", "*", "true colour, underlines and links need no setting"),
    ("terminal-features", "", "*", "true colour, underlines and links need no setting"),
    ("focus-events", "on", "on", "a program that asks for focus events gets them"),
    ("extended-keys", "on", "on always", "a program that asks for extended keys gets them"),
    ("extended-keys-format", "csi-u", "*", "a program that asks for extended keys gets them"),
    ("xterm-keys", "on", "on", "a program that asks for extended keys gets them"),
    ("utf8", "on", "on", "all text is UTF-8"),
    ("status-utf8", "on", "on", "all text is UTF-8"),
    ("set-clipboard", "on", "on external", "copies always go to the terminal's clipboard"),
    ("allow-passthrough", "on", "*", "what is inside is read with pretend_tmux, and never passed on"),
    ("aggressive-resize", "on", "on", "a window has the size of the client that used it last"),
    ("set-titles", "on", "on", "the terminal's title is always set"),
    ("automatic-rename", "on", "on", "a name that you give a window stays; until then, it has its program's"),
    ("allow-rename", "off", "off", "a program cannot rename a window"),
    ("status-keys", "emacs", "emacs", "prompts have emacs keys"),
    ("pane-border-status", "top", "top", "split panes always have a line on top"),
    ("remain-on-exit", "failed", "failed", "a pane whose command fails stays open"),
    ("bell-action", "any", "any", "every window's bell rings"),
    ("visual-bell", "off", "off", "every window's bell rings"),
    ("visual-silence", "off", "off", "silence is not announced"),
    ("alternate-screen", "on", "on", "programs can use the alternate screen"),
];

/// What an assignment comes to.
pub enum Setting {
    /// The option, and its new value. `None` unsets it.
    To(String, Option<String>),
    /// With the reason.
    Needless(&'static str),
}

fn known(name: &str) -> Option<&'static KnownOption> {
    KNOWN_OPTIONS.iter().find(|option| option.name == name)
}

/// Whether it is looked up for each pane.
pub fn can_differ_by_pane(name: &str) -> bool {
    let mut varying = KNOWN_OPTIONS.iter().skip_while(|option| option.name != "status-left");
    name.starts_with('@') || varying.any(|option| option.name == name)
}

pub fn option_names() -> impl Iterator<Item = &'static str> {
    KNOWN_OPTIONS.iter().map(|option| option.name).chain(FIXED.map(|(name, ..)| name))
}

/// `current` gives an option as it is now.
pub fn setting_of(assignment: &Assignment, current: impl Fn(&str) -> Option<String>) -> Result<Setting, String> {
    let Assignment { name, value, unsets, appends, .. } = assignment;
    let fixed = FIXED.iter().find(|(known, ..)| Some(*known) == name.split('[').next());
    if let Some((_, usual, accepted, why)) = fixed {
        let is_accepted = |value: &String| accepted.split(' ').any(|known| known == value);
        // A script does this to a window that it has named, and that name stays anyway.
        let keeps_a_name = name == "automatic-rename" && assignment.level.is_some();
        if *accepted == "*" || *unsets || keeps_a_name || value.as_ref().is_some_and(is_accepted) {
            return Ok(Setting::Needless(why));
        }
        return Err(format!("{name} is always {usual} here: {why}"));
    }
    if let Some((_, style, part)) = COLORS.iter().find(|(known, ..)| known == name) {
        let value = format!("{part}={}", value.as_deref().unwrap_or("default"));
        let appended =
            Assignment { name: (*style).into(), value: Some(value), unsets: false, appends: true, level: None };
        return setting_of(&appended, current);
    }
    if known(name).is_none() && !name.starts_with('@') {
        return Err(format!("the option {name} cannot be set here"));
    }
    let before = current(name).unwrap_or_default();
    let value = match value {
        _ if *unsets => None,
        None if before == "on" => Some("off".into()),
        None if before == "off" => Some("on".into()),
        None => return Err(format!("{name} needs a value")),
        Some(value) if *appends && name.ends_with("-style") && !before.is_empty() => Some(format!("{before},{value}")),
        Some(value) if *appends => Some(before + value),
        Some(value) => Some(value.clone()),
    };
    Ok(Setting::To(name.clone(), value))
}

/// The value for the config, of the kind that the setting has now.
fn typed(name: &str, text: &str, before: Option<Value>) -> Result<Option<Value>, String> {
    let most = match name {
        "base-index" | "pane-base-index" => 1,
        "history-limit" => 10_000_000,
        _ => 1_000_000,
    };
    Ok(Some(match (before, text) {
        (Some(Value::Boolean(_)), "on" | "yes" | "1" | "both") => true.into(),
        (Some(Value::Boolean(_)), "off" | "no" | "0") => false.into(),
        (Some(Value::Boolean(_)), _) => return Err(format!("{name} is on or off here")),
        (Some(Value::Integer(_)), _) => {
            let number = text.parse::<u32>().ok().filter(|number| *number <= most);
            number.ok_or(format!("{name} is a number from 0 to {most} here"))?.into()
        }
        (_, "None") if name == "prefix2" => return Ok(None),
        _ if name.starts_with("prefix") => key_named(text)?.to_string().into(),
        _ => text.into(),
    }))
}

impl Config {
    /// As tmux would show it. `None` if it is not set, or is no option here.
    pub fn option(&self, name: &str) -> Option<String> {
        let Some(option) = known(name) else {
            return FIXED.iter().find(|(known, ..)| *known == name).map(|(_, usual, ..)| (*usual).into());
        };
        Some(match (option.get)(self)? {
            Value::String(text) => text,
            Value::Boolean(is_on) => if is_on { "on" } else { "off" }.into(),
            other => other.to_string(),
        })
    }

    /// With no value, it goes back to the usual one. A user's own option is none of the config's.
    pub fn set_option(&mut self, name: &str, text: Option<&str>) -> Result<(), String> {
        static USUAL: LazyLock<Config> = LazyLock::new(Config::default);
        let Some(option) = known(name) else { return Ok(()) };
        let value = text.map(|text| typed(name, text, (option.get)(&USUAL))).transpose()?;
        (option.set)(self, value.flatten())
    }
}
