//! `config import-tmux`: a config from what a `.tmux.conf` says of the prefix, bindings and options.

mod commands;
mod syntax;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use toml::Value;

use super::source::ConfigSource;
use super::{Binding, Bindings, Config, Rebinding};
use crate::protocol::{Failure, Key};
use commands::Flags;
use syntax::{Statement, statements};

const NO_SUCH_SETTING: &str = "orca-tui has no such setting";
/// What these turn on, or work around, needs no setting here.
const NEEDLESS: &str = "escape-time default-terminal terminal-overrides terminal-features focus-events extended-keys \
    set-clipboard aggressive-resize xterm-keys set-titles";

#[derive(Default)]
struct Import {
    settings: BTreeMap<&'static str, Value>,
    after_prefix: KeyTable,
    root: KeyTable,
    /// The prefix as the whole file leaves it, if it sets one.
    last_prefix: Option<Key>,
}

/// The command for each key. An empty one unbinds.
type KeyTable = BTreeMap<Key, String>;

/// The text of a config. What could not be carried over is listed at its end, in comments.
pub fn import_file(path: &Path) -> Result<String, Failure> {
    Ok(import(ConfigSource::read(path)?.text()))
}

fn import(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let statements = statements(&text);
    // A key may be bound to send the prefix before it is made the prefix.
    let mut import = Import { last_prefix: statements.iter().rev().find_map(prefix_set_by), ..Import::default() };
    let mut left_out = String::new();
    for statement in &statements {
        if let Err(why) = import.take(statement) {
            let quoted = statement.text.replace("\\\n", "").replace(char::is_control, " ");
            left_out += &format!("# line {}: {quoted}\n#   {why}\n", statement.first_line);
        }
    }
    let mut config: String = import.settings.iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
    let defaults = Bindings::default();
    config += &table_text("keys", &import.after_prefix, &defaults.after_prefix);
    config += &table_text("root_keys", &import.root, &defaults.root);
    if !left_out.is_empty() {
        config += "\n# These lines could not be carried over.\n";
        config += &left_out;
    }
    config
}

fn prefix_set_by(statement: &Statement<'_>) -> Option<Key> {
    match statement.words.as_deref() {
        Ok([verb, .., name, key]) if verb.starts_with("set") && name == "prefix" => key_named(key).ok(),
        _ => None,
    }
}

/// A TOML table of the keys that differ from the defaults. It is empty if none does.
fn table_text(name: &str, table: &KeyTable, defaults: &[(Key, Binding)]) -> String {
    let mut entries = String::new();
    for (key, command) in table {
        let default = Bindings::look_up(defaults, *key);
        if default.map_or("", |default| &default.line) == command {
            continue;
        }
        entries += &format!("{} = {}", Value::from(key.to_string()), Value::from(command.as_str()));
        if let Some(default) = default
            && !command.is_empty()
        {
            entries += &format!("    # in place of: {}", default.description());
        }
        entries.push('\n');
    }
    if entries.is_empty() { entries } else { format!("\n[{name}]\n{entries}") }
}

fn key_named(name: &str) -> Result<Key, &'static str> {
    let key = match name.strip_prefix('^') {
        Some(rest) if !rest.is_empty() => format!("C-{rest}").parse(),
        _ => name.parse(),
    };
    key.map_err(|_| "orca-tui cannot bind this key")
}

impl Import {
    /// An error says why the statement is left out.
    fn take(&mut self, statement: &Statement<'_>) -> Result<(), &'static str> {
        let words = statement.words.as_ref().map_err(|why| *why)?;
        let Some((verb, rest)) = words.split_first() else { return Ok(()) };
        let flags = Flags::read(rest, "TNt");
        match verb.as_str() {
            "set" | "set-option" | "setw" | "set-window-option" => match flags.rest {
                _ if !flags.only("gqsw") => Err("only the flags -g, -q, -s and -w are read"),
                [name, value] => self.set(name, value),
                [name] if name == "mouse" => self.set(name, "on"),
                _ => Err("it does not set one option to one value"),
            },
            "bind" | "bind-key" => self.bind(&flags),
            "unbind" | "unbind-key" => self.unbind(&flags),
            _ => Err("only set, bind and unbind are read"),
        }
    }

    fn table(&mut self, flags: &Flags<'_>) -> Result<&mut KeyTable, &'static str> {
        match flags.value('T') {
            None if flags.has('n') => Ok(&mut self.root),
            None | Some("prefix") => Ok(&mut self.after_prefix),
            Some("root") => Ok(&mut self.root),
            Some(_) => Err("only the prefix and root tables can be changed; copy_keys chooses copy mode's keys"),
        }
    }

    fn bind(&mut self, flags: &Flags<'_>) -> Result<(), &'static str> {
        let prefix = self.last_prefix.unwrap_or_else(|| Config::default().prefix);
        let table = self.table(flags)?;
        let [key, command @ ..] = flags.rest else { return Err("it names no key") };
        let key = key_named(key)?;
        // Whatever comes of this line, the key no longer does what an earlier one said.
        if let Some(earlier) = table.get_mut(&key) {
            earlier.clear();
        }
        if command == ["send-prefix"] {
            return if key == prefix { Ok(()) } else { Err("the prefix is sent by pressing it twice") };
        }
        let line = commands::translate(command).filter(|line| Rebinding::try_from(line.clone()).is_ok());
        let line = line.ok_or("orca-tui has no command that does just this")?;
        table.insert(key, line);
        Ok(())
    }

    fn unbind(&mut self, flags: &Flags<'_>) -> Result<(), &'static str> {
        let table = self.table(flags)?;
        let [key] = flags.rest else { return Err("keys are unbound one at a time") };
        table.insert(key_named(key)?, String::new());
        Ok(())
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), &'static str> {
        let number = |most| match value.parse::<u32>() {
            Ok(number) if number <= most => Ok(Value::from(number)),
            _ => Err("the value is out of range here"),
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
