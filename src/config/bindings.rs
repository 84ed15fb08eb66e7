//! Which command each key runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::default_keys::DEFAULT_KEYS;
use crate::protocol::Key;
use crate::protocol::command::{Command, Order};

/// What a key does, and how the help says so.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// The command's words, with a space between each two.
    pub line: String,
    description: Option<&'static str>,
    pub order: Arc<Order>,
}

/// What the config gives for a key. An empty line takes the key's binding away.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rebinding(Option<Binding>);

impl TryFrom<String> for Rebinding {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        let words = shlex::split(&line).ok_or("a quote in this command is not closed")?;
        if words.is_empty() {
            return Ok(Self(None));
        }
        let order = Order::parse(&words).map_err(|failure| failure.message)?;
        let line = words.join(" ");
        let same_default = DEFAULT_KEYS.iter().find(|(_, default)| default.line == line);
        let description = same_default.and_then(|(_, default)| default.description);
        Ok(Self(Some(Binding { line, description, order: Arc::new(order) })))
    }
}

impl Binding {
    pub(super) fn built(line: &str, description: Option<&'static str>, command: Command) -> Self {
        Self { line: line.into(), description, order: Arc::new(command.into()) }
    }

    /// What the help calls it.
    pub fn description(&self) -> &str {
        self.description.unwrap_or(&self.line)
    }

    /// Whether its key works again for a moment without the prefix, as in tmux.
    pub fn repeats(&self) -> bool {
        match self.order.command() {
            Some(Command::Focus(to)) => to.left || to.right || to.up || to.down,
            Some(Command::Resize(by)) => [by.left, by.right, by.up, by.down].iter().any(Option::is_some),
            _ => false,
        }
    }
}

/// Every bound key, in the order of the help.
#[derive(Clone, Debug, PartialEq)]
pub struct Bindings {
    pub after_prefix: Vec<(Key, Binding)>,
    /// Those that need no prefix.
    pub root: Vec<(Key, Binding)>,
}

impl Default for Bindings {
    fn default() -> Self {
        Self { after_prefix: DEFAULT_KEYS.clone(), root: Vec::new() }
    }
}

impl Bindings {
    pub(super) fn apply(&mut self, after_prefix: &BTreeMap<Key, Rebinding>, root: &BTreeMap<Key, Rebinding>) {
        for (table, changes) in [(&mut self.after_prefix, after_prefix), (&mut self.root, root)] {
            table.retain(|(key, _)| !changes.contains_key(key));
            table.extend(changes.iter().filter_map(|(key, Rebinding(binding))| Some((*key, binding.clone()?))));
        }
    }

    /// What a key does in one of the two tables.
    pub fn look_up(table: &[(Key, Binding)], key: Key) -> Option<&Binding> {
        table.iter().find(|(bound, _)| *bound == key).map(|(_, binding)| binding)
    }
}

impl super::Config {
    /// How the user would run one of the commands that have a key by default, such as `C-b k`.
    pub fn keys_to_run(&self, command: &Command) -> String {
        let default = DEFAULT_KEYS.iter().find(|(_, binding)| binding.order.command() == Some(command));
        debug_assert!(default.is_some(), "{command:?} has no key by default");
        self.keys_for(default.map_or("--help", |(_, binding)| &binding.line))
    }

    /// The keys that run a line, or else what to type in a shell.
    pub(super) fn keys_for(&self, line: &str) -> String {
        let key_in =
            |table: &[(Key, Binding)]| table.iter().find(|(_, binding)| binding.line == line).map(|(key, _)| *key);
        match (key_in(&self.bindings.after_prefix), key_in(&self.bindings.root)) {
            (Some(key), _) => format!("{} {key}", self.prefix),
            (None, Some(key)) => key.to_string(),
            (None, None) => format!("orca-tui {line}"),
        }
    }
}
