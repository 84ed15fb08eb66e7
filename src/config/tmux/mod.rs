//! `config import-tmux`: a config from what a `.tmux.conf` says of the prefix, bindings and options.

mod commands;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use toml::Value;

use super::source::ConfigSource;
use super::{Bindings, Rebinding};
use crate::protocol::{Failure, Key};
use commands::Flags;

const NO_SUCH_SETTING: &str = "orca-tui has no such setting";
/// What these turn on, or work around, needs no setting here.
const NEEDLESS: &str = "escape-time default-terminal terminal-overrides terminal-features focus-events extended-keys \
    set-clipboard aggressive-resize xterm-keys set-titles";

#[derive(Default)]
struct Import {
    settings: BTreeMap<&'static str, Value>,
    /// After the prefix, and without it. An empty command unbinds.
    tables: [BTreeMap<Key, String>; 2],
}

pub fn import_file(path: &Path) -> Result<String, Failure> {
    Ok(import(ConfigSource::read(path)?.text()))
}

/// Each command with its line's number. A block comes as one, and is marked.
fn statements(text: &str) -> Vec<(usize, String, bool)> {
    let mut found = Vec::<(usize, String, bool)>::new();
    let mut depth = 0usize;
    let mut goes_on = false;
    for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
        let continues = line.ends_with('\\') && !line.ends_with("\\\\") && !line.starts_with('#');
        let part = if continues { &line[..line.len() - 1] } else { line };
        let opens = line.starts_with("%if") || line.ends_with(" {");
        match found.last_mut() {
            _ if line.starts_with('#') => continue,
            Some((_, whole, is_block)) if goes_on || depth > 0 => {
                whole.extend([" ", part]);
                *is_block |= opens;
            }
            _ if line.is_empty() => {}
            _ => found.push((number, part.into(), opens)),
        }
        depth = (depth + usize::from(opens))
            .saturating_sub(usize::from(line.starts_with("%endif") || line.starts_with('}')));
        goes_on = continues;
    }
    found
}

fn import(text: &str) -> String {
    let mut import = Import::default();
    let mut left_out = String::new();
    for (number, line, is_block) in statements(text) {
        let words = shlex::split(&line)
            .ok_or("a quote is not closed")
            .and_then(|words| (!is_block).then_some(words).ok_or("blocks are not read"));
        if let Err(why) = words.and_then(|words| import.take(&words)) {
            left_out += &format!("# line {number}: {}\n#   {why}\n", line.replace(char::is_control, " "));
        }
    }
    let mut config: String = import.settings.iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
    let defaults = Bindings::default();
    for ((name, table), defaults) in
        ["keys", "root_keys"].into_iter().zip(&import.tables).zip([defaults.after_prefix, defaults.root])
    {
        let entry = |(key, command): (&Key, &String)| {
            let before = Bindings::look_up(&defaults, *key);
            let note = before
                .filter(|_| !command.is_empty())
                .map(|before| format!("    # in place of: {}", before.description()));
            let is_news = before.map_or("", |before| &before.line) != command;
            is_news.then(|| {
                format!(
                    "{} = {}{}\n",
                    Value::from(key.to_string()),
                    Value::from(command.as_str()),
                    note.unwrap_or_default()
                )
            })
        };
        let entries: String = table.iter().filter_map(entry).collect();
        config.extend((!entries.is_empty()).then(|| format!("\n[{name}]\n{entries}")));
    }
    config.extend((!left_out.is_empty()).then(|| format!("\n# These lines could not be carried over.\n{left_out}")));
    config
}

fn key_named(name: &str) -> Result<Key, &'static str> {
    let name = name.strip_prefix('^').filter(|rest| !rest.is_empty()).map_or(name.into(), |rest| format!("C-{rest}"));
    name.parse().map_err(|_| "orca-tui cannot bind this key")
}

fn table_of(flags: &Flags<'_>) -> Result<usize, &'static str> {
    match flags.value('T') {
        None | Some("prefix") => Ok(flags.has('n').into()),
        Some("root") => Ok(1),
        Some(_) => Err("only the prefix and root tables can be changed; copy_keys chooses copy mode's keys"),
    }
}

impl Import {
    fn take(&mut self, words: &[String]) -> Result<(), &'static str> {
        let Some((verb, rest)) = words.split_first() else { return Ok(()) };
        match (verb.as_str(), Flags::read(rest, "TNt")) {
            ("set" | "set-option" | "setw" | "set-window-option", flags) => match flags.rest {
                [name, value] => self.set(name, value),
                [name] if name == "mouse" => self.set(name, "on"),
                _ => Err("it does not set one option to one value"),
            },
            ("bind" | "bind-key", flags) => {
                let (table, [key, command @ ..]) = (table_of(&flags)?, flags.rest) else {
                    return Err("it names no key");
                };
                let key = key_named(key)?;
                if command == ["send-prefix"] {
                    let is_prefix =
                        self.settings.get("prefix").is_none_or(|prefix| prefix.as_str() == Some(&key.to_string()));
                    return is_prefix.then_some(()).ok_or("the prefix is sent by pressing it twice");
                }
                let command = commands::translate(command).filter(|line| Rebinding::try_from(line.clone()).is_ok());
                self.tables[table].insert(key, command.ok_or("orca-tui has no command that does just this")?);
                Ok(())
            }
            ("unbind" | "unbind-key", flags) => {
                let (table, [key]) = (table_of(&flags)?, flags.rest) else {
                    return Err("keys are unbound one at a time");
                };
                self.tables[table].insert(key_named(key)?, String::new());
                Ok(())
            }
            _ => Err("only set, bind and unbind are read"),
        }
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        let number = |most| {
            value
                .parse::<u32>()
                .ok()
                .filter(|&number| number <= most)
                .map(Value::from)
                .ok_or("the value is out of range here")
        };
        let (setting, value) = match (name, value) {
            ("prefix", key) => ("prefix", key_named(key)?.to_string().into()),
            ("mouse", "on" | "off") => ("mouse", (value == "on").into()),
            ("history-limit", _) => ("scrollback", number(10_000_000)?),
            ("base-index", _) => ("first_window", number(1)?),
            ("mode-keys", "vi" | "emacs") => ("copy_keys", value.into()),
            ("default-shell", shell) if !shell.contains('$') => ("shell", shell.into()),
            _ if NEEDLESS.split_whitespace().any(|known| known == name) => return Err("it is not needed here"),
            _ => return Err(NO_SUCH_SETTING),
        };
        self.settings.insert(setting, value);
        Ok(())
    }
}
