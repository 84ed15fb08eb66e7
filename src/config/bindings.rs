//! Which command each key runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use toml::Value;

use super::default_keys::DEFAULT_KEYS;
use crate::protocol::Key;
use crate::protocol::command::{Command, Order};
use crate::tmux;

/// What a key does, and how the help says so.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    /// Its commands as they were written, with ` ; ` between each two.
    pub line: String,
    description: Option<&'static str>,
    pub order: Arc<Order>,
    /// Its key works again for a moment without the prefix.
    pub repeats: bool,
}

/// What the config gives for a key: a command, a list of them, or `{ run = ..., repeat = true }`. Nothing unbinds it.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Rebinding(pub(super) Option<Binding>);

impl TryFrom<Value> for Rebinding {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        const SHAPES: &str = "give a key a command, a list of commands, or { run = \"COMMAND\", repeat = true }";
        let (run, repeats) = match value {
            Value::Table(mut table) => match (table.remove("run"), table.remove("repeat"), table.is_empty()) {
                (Some(run), None, true) => (run, false),
                (Some(run), Some(Value::Boolean(repeats)), true) => (run, repeats),
                _ => return Err(SHAPES.into()),
            },
            run => (run, false),
        };
        let lines: Vec<String> = match run {
            Value::String(line) => vec![line],
            list => list.try_into().or(Err(SHAPES))?,
        };
        Binding::of_lines(&lines, repeats).map(Self)
    }
}

impl Binding {
    pub(super) fn built(line: &str, description: Option<&'static str>, command: Command) -> Self {
        Self { line: line.into(), description, order: Arc::new(command.into()), repeats: false }
    }

    /// `None` if the lines are empty. One of copy mode's actions is a command too.
    pub(super) fn of_lines(lines: &[String], repeats: bool) -> Result<Option<Self>, String> {
        let mut orders = Vec::new();
        for line in lines {
            let mut words = shlex::split(line).ok_or("a quote in this command is not closed")?;
            let Some(first) = words.first() else { continue };
            if tmux::is_copy_action(first) {
                words.splice(0..0, ["tmux", "send-keys", "-X"].map(String::from));
            }
            orders.push(Order::parse(&words).map_err(|failure| failure.message)?);
        }
        let order = match orders.len() {
            0 => return Ok(None),
            1 => orders.remove(0),
            _ => Order::Each(orders),
        };
        let same_default = DEFAULT_KEYS.iter().find(|(_, default)| default.order.command() == order.command());
        let (line, description) = match same_default {
            Some((_, default)) => (default.line.clone(), default.description),
            None => (lines.join(" ; "), None),
        };
        Ok(Some(Self { line, description, order: Arc::new(order), repeats }))
    }

    /// What the help calls it.
    pub fn description(&self) -> &str {
        self.description.unwrap_or(&self.line)
    }
}

/// When a key counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyTable {
    AfterPrefix,
    /// With no prefix.
    Root,
    CopyMode,
    /// For one key, after `table NAME`.
    Named(String),
}

impl KeyTable {
    /// By tmux's name for it.
    pub fn named(name: &str) -> Self {
        match name {
            "prefix" => Self::AfterPrefix,
            "root" => Self::Root,
            "copy-mode" | "copy-mode-vi" => Self::CopyMode,
            _ => Self::Named(name.into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::AfterPrefix => "prefix",
            Self::Root => "root",
            Self::CopyMode => "copy-mode",
            Self::Named(name) => name,
        }
    }
}

/// Every bound key of each table, in the order of the help.
#[derive(Clone, Debug, PartialEq)]
pub struct Bindings(BTreeMap<KeyTable, Vec<(Key, Binding)>>);

impl Default for Bindings {
    fn default() -> Self {
        Self([(KeyTable::AfterPrefix, DEFAULT_KEYS.clone())].into())
    }
}

impl Bindings {
    pub fn of(&self, table: &KeyTable) -> &[(Key, Binding)] {
        self.0.get(table).map_or(&[], Vec::as_slice)
    }

    pub fn tables(&self) -> impl Iterator<Item = &KeyTable> {
        self.0.keys()
    }

    pub fn look_up(&self, table: &KeyTable, key: Key) -> Option<&Binding> {
        self.of(table).iter().find(|(bound, _)| *bound == key).map(|(_, binding)| binding)
    }

    /// With `None`, the key is unbound. A command that has a key by default keeps its place in the help.
    pub fn bind(&mut self, table: &KeyTable, key: Key, binding: Option<Binding>) {
        let bound = self.0.entry(table.clone()).or_default();
        bound.retain(|(other, _)| *other != key);
        // Copy mode's own keys are in no table, so only a binding that does nothing takes one away.
        let idle = || Binding {
            line: String::new(),
            description: None,
            order: Arc::new(Order::Each(Vec::new())),
            repeats: false,
        };
        let Some(binding) = binding.or_else(|| (*table == KeyTable::CopyMode).then(idle)) else { return };
        let rank = |binding: &Binding| {
            DEFAULT_KEYS.iter().position(|(_, default)| default.line == binding.line).unwrap_or(usize::MAX)
        };
        let own = rank(&binding);
        let place = bound.iter().position(|(_, other)| rank(other) > own).unwrap_or(bound.len());
        bound.insert(place, (key, binding));
    }

    pub(super) fn apply(&mut self, table: &KeyTable, changes: &BTreeMap<Key, Rebinding>) {
        for (key, Rebinding(binding)) in changes {
            self.bind(table, *key, binding.clone());
        }
    }

    pub(super) fn key_for(&self, table: &KeyTable, line: &str) -> Option<Key> {
        self.of(table).iter().find(|(_, binding)| binding.line == line).map(|(key, _)| *key)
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
        match [KeyTable::AfterPrefix, KeyTable::Root].map(|table| self.bindings.key_for(&table, line)) {
            [Some(key), _] => format!("{} {key}", self.prefix),
            [None, Some(key)] => key.to_string(),
            [None, None] => format!("orca-tui {line}"),
        }
    }
}
