//! tmux's `bind-key` and `unbind-key`, as changes to our bindings.

use crate::config::default_keys::{DEFAULT_KEYS, OUR_OWN_KEYS};
use crate::config::{Binding, Bindings, Config, KeyTable, Setting, setting_of};
use crate::protocol::{Code, Key, Mods};
use crate::tmux::{self, Meaning, Words};

pub const RELOAD: &str = "config reload";

pub fn key_named(name: &str) -> Result<Key, String> {
    if ["Mouse", "Wheel", "Click"].iter().any(|part| name.contains(part)) {
        return Err("the mouse cannot be bound: it focuses, resizes, scrolls and copies by itself".into());
    }
    let key = match name.strip_prefix('^') {
        Some(rest) if !rest.is_empty() => format!("C-{rest}").parse(),
        _ => name.parse(),
    };
    key.or(Err(format!("the key {name} cannot be bound here")))
}

/// The lines of a binding that runs these commands: our own where one says it all, and else tmux's.
pub fn lines_for(commands: &[Words]) -> Result<Vec<String>, String> {
    for translation in tmux::translate_with_branches(commands)? {
        check(&translation.meaning)?;
    }
    commands.iter().map(line_for).collect()
}

/// Finds what would fail only when the key is pressed.
fn check(meaning: &Meaning) -> Result<(), String> {
    match meaning {
        Meaning::Set(assignment) => {
            let mut config = Config::default();
            match setting_of(assignment, |name| config.option(name))? {
                Setting::To(name, Some(value)) if !value.contains('%') => config.set_option(&name, Some(&value)),
                Setting::To(..) | Setting::Needless(_) => Ok(()),
            }
        }
        Meaning::Bind { key, .. } | Meaning::Unbind { key: Some(key), .. } => key_named(key).map(drop),
        _ => Ok(()),
    }
}

fn line_for(command: &Words) -> Result<String, String> {
    let translation = tmux::translate(command)?;
    let words = match (&translation.meaning, translation.as_ours()) {
        (_, Some(words)) => words,
        (Meaning::Source { file, .. }, _) if matches!(file.rsplit('/').next(), Some("tmux.conf" | ".tmux.conf")) => {
            RELOAD.split(' ').map(String::from).collect()
        }
        (Meaning::Copy { action, times: 1 }, _) if translation.aim.is_none() => action.clone(),
        _ => {
            let whole = |word: &String| word.strip_suffix(';').map_or(word.clone(), |start| format!("{start}\\;"));
            ["tmux".into()].into_iter().chain(command.iter().map(whole)).collect()
        }
    };
    let quoted = |word: &String| {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_=+:,./@%!".contains(c));
        if is_plain { Ok(word.clone()) } else { shlex::try_quote(word).map(String::from) }
    };
    Ok(words.iter().map(quoted).collect::<Result<Vec<_>, _>>().or(Err("it holds a NUL"))?.join(" "))
}

impl Bindings {
    /// Takes a `bind-key` or an `unbind-key`.
    pub fn obey(&mut self, meaning: &Meaning) -> Result<(), String> {
        match meaning {
            Meaning::Bind { table, key, repeats, commands } => {
                let key = key_named(key)?;
                self.bind(&KeyTable::named(table), key, Binding::of_lines(&lines_for(commands)?, *repeats)?);
            }
            Meaning::Unbind { table, key: Some(key) } => self.bind(&KeyTable::named(table), key_named(key)?, None),
            Meaning::Unbind { table, key: None } => {
                let table = KeyTable::named(table);
                for key in self.of(&table).iter().map(|(key, _)| *key).collect::<Vec<_>>() {
                    self.bind(&table, key, None);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives another key to each command that tmux lacks, and whose key has been taken. `prefix` is not free.
    pub fn rehouse_our_own(&mut self, prefix: Key) {
        let table = KeyTable::AfterPrefix;
        for letter in OUR_OWN_KEYS.chars() {
            let Some((usual, binding)) = DEFAULT_KEYS.iter().find(|(key, _)| *key == Key::char(letter)) else {
                continue;
            };
            if self.key_for(&table, &binding.line).is_some() {
                continue;
            }
            let with_alt = |letter| Key::new(Mods::ALT, Code::Char(letter));
            let spare = ('a'..='z').chain('A'..='Z').filter(|spare| !OUR_OWN_KEYS.contains(*spare));
            let mut candidates =
                [*usual, with_alt(letter)].into_iter().chain(spare.clone().map(Key::char)).chain(spare.map(with_alt));
            if let Some(free) = candidates.find(|key| *key != prefix && self.look_up(&table, *key).is_none()) {
                self.bind(&table, free, Some(binding.clone()));
            }
        }
    }
}
