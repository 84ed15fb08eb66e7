//! tmux's options and bindings, while the server runs. What is set for all lasts until the config is next read.

use std::collections::BTreeSet;

use super::{Script, Scripting};
use crate::config::{Config, KeyTable, Setting, can_differ_by_pane, option_names, setting_of};
use crate::mux::Target;
use crate::protocol::{Failure, PaneId};
use crate::tmux::{Assignment, Level, Meaning};

impl Scripting<'_> {
    fn option(&self, pane: Option<PaneId>, name: &str) -> Option<String> {
        let value = match pane {
            Some(pane) => self.workspace.option(pane, name),
            None => self.workspace.options.for_all(name).map(String::from).or(self.workspace.config().option(name)),
        };
        if value.is_none() && name == "default-shell" {
            return self.workspace.environments.of(&self.workspace.mux, pane).get("SHELL").cloned();
        }
        value
    }

    pub(super) fn set_option(
        &mut self,
        script: &mut Script,
        pane: Option<PaneId>,
        mut assignment: Assignment,
    ) -> Result<(), Failure> {
        assignment.value = assignment.value.map(|value| script.with_answers(&value));
        let near = if assignment.level.is_some() { pane } else { None };
        let setting = setting_of(&assignment, |name| self.option(near, name)).map_err(Failure::failed)?;
        let Setting::To(name, value) = setting else { return Ok(()) };
        let mut config = Config::clone(self.workspace.config());
        config.set_option(&name, value.as_deref()).map_err(Failure::failed)?;
        let owner = match (assignment.level, pane) {
            (Some(level), Some(pane)) if can_differ_by_pane(&name) => {
                let (session, window) = self.targets().place_of(pane)?;
                Some(match level {
                    Level::Session => Target::Session(session.id),
                    Level::Window => Target::Window(window.id),
                    Level::Pane => Target::Pane(pane),
                })
            }
            _ => None,
        };
        if owner.is_some() || name.starts_with('@') {
            let value = value.map(|written| config.option(&name).unwrap_or(written));
            self.workspace.options.set(owner, &name, value).map_err(Failure::failed)?;
        } else {
            self.workspace.configure(config);
        }
        self.note_change(script);
        Ok(())
    }

    pub(super) fn show_options(
        &self,
        pane: Option<PaneId>,
        name: Option<&str>,
        is_bare: bool,
        is_quiet: bool,
    ) -> Result<String, Failure> {
        let mut all: BTreeSet<&str> = self.workspace.options.names().collect();
        all.extend(option_names().map(|name| -> &str { name }));
        if let Some(name) = name {
            all.retain(|known| *known == name);
            if all.is_empty() && !is_quiet {
                return Err(Failure::failed(format!("invalid option: {name}")));
            }
        }
        let line = |name: &str| {
            let value = self.option(pane, name)?;
            let needs_quotes = value.is_empty() || value.contains([' ', '#', '"', '\'']);
            Some(match (is_bare, needs_quotes) {
                (true, _) => format!("{value}\n"),
                (false, true) => format!("{name} {value:?}\n"),
                (false, false) => format!("{name} {value}\n"),
            })
        };
        Ok(all.into_iter().filter_map(line).collect())
    }

    /// Each with the line that the config would have for it. Copy mode's own keys are no bindings.
    pub(super) fn list_keys(&self, only: Option<&str>) -> String {
        let bindings = &self.workspace.config().bindings;
        let mut printed = String::new();
        for table in bindings.tables().filter(|table| only.is_none_or(|name| KeyTable::named(name) == **table)) {
            for (key, binding) in bindings.of(table) {
                let repeat = if binding.repeats { "-r" } else { "  " };
                printed += &format!("bind-key {repeat} -T {} {:7} {}\n", table.name(), key.to_string(), binding.line);
            }
        }
        printed
    }

    pub(super) fn rebind(&mut self, meaning: &Meaning) -> Result<(), Failure> {
        let mut config = Config::clone(self.workspace.config());
        config.bindings.obey(meaning).map_err(Failure::failed)?;
        if matches!(meaning, Meaning::Bind { .. }) {
            config.bindings.rehouse_our_own(config.prefix);
        }
        self.workspace.configure(config);
        Ok(())
    }
}
