//! `config import-tmux`: a config from a `.tmux.conf` and the files that it reads. No command in them is run.

mod conditions;
mod directives;
mod keys;
mod plugins;
#[cfg(test)]
mod tests;
mod writing;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::source::ConfigSource;
use super::{Config, CopyKeys, KeyTable, Setting, expand_home, setting_of};
use crate::protocol::{Env, Failure, Key};
use crate::store::Paths;
use crate::tmux::{self, Assignment, ConfReader, Format, Meaning, Test};
pub use directives::commands_in_tmux_file;
use directives::{Directives, with_plain_line_ends};
pub use keys::key_named;

const MAX_FILES: usize = 50;
const MAX_COMMANDS: usize = 20_000;
const MAX_DEPTH: usize = 16;
/// A bar that was written for tmux counts on these colours, unless it sets its own.
const TMUX_BAR_STYLE: &str = "bg=green,fg=black";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Plugin,
    Needless,
    Caveat,
    LeftOut,
}

/// What the user is told of one line.
#[derive(Clone)]
struct Remark {
    verdict: Verdict,
    place: String,
    text: String,
    why: String,
}

struct Import<'a> {
    config: Config,
    /// The commands of each key that the files have bound.
    lines: BTreeMap<(KeyTable, Key), Vec<String>>,
    /// Copy mode's keys, which wait until it is known whether those for vi or those for emacs count.
    copy_keys: Vec<(Meaning, Remark)>,
    /// The user's own options, which begin with `@`.
    own_options: BTreeMap<String, String>,
    needs_pretence: bool,
    remarks: Vec<Remark>,
    env: Env,
    home: &'a Path,
    /// Those that are being read. The first is the one that the user named.
    files: Vec<PathBuf>,
    files_sourced: usize,
    commands: usize,
}

/// The text of a config that is made from a tmux config: the one named, or else the user's own.
pub fn import_tmux(file: Option<&Path>, cwd: &Path, paths: &Paths, env: &Env) -> Result<String, Failure> {
    let file = match file {
        Some(file) => cwd.join(expand_home(file, &paths.home)),
        None => usual_tmux_conf(paths),
    };
    Ok(import(&file, ConfigSource::read(&file)?.text(), env, &paths.home))
}

fn usual_tmux_conf(paths: &Paths) -> PathBuf {
    let in_home = paths.home.join(".tmux.conf");
    let in_xdg = paths.default_config.ancestors().nth(2).map(|folder| folder.join("tmux/tmux.conf"));
    match in_xdg {
        Some(in_xdg) if in_xdg.exists() && !in_home.exists() => in_xdg,
        _ => in_home,
    }
}

fn import(file: &Path, text: &str, env: &Env, home: &Path) -> String {
    let mut import = Import {
        config: Config::default(),
        lines: BTreeMap::new(),
        copy_keys: Vec::new(),
        own_options: BTreeMap::new(),
        needs_pretence: false,
        remarks: Vec::new(),
        env: env.clone(),
        home,
        files: Vec::new(),
        files_sourced: 0,
        commands: 0,
    };
    import.env.insert("HOME".into(), home.to_string_lossy().into());
    import.read(file, text, 0);
    import.bind_copy_keys();
    import.config.bindings.rehouse_our_own(import.config.prefix);
    writing::text_of(&import)
}

impl Import<'_> {
    fn remark(&mut self, about: &Remark, verdict: Verdict, why: impl Into<String>) {
        self.remarks.push(Remark { verdict, why: why.into(), ..about.clone() });
    }

    fn read(&mut self, file: &Path, text: &str, depth: usize) {
        let name = if self.files.is_empty() { String::new() } else { format!("{} ", file.display()) };
        self.files.push(file.into());
        let text = with_plain_line_ends(text);
        let mut reader = ConfReader::new(&text);
        let mut directives = Directives::default();
        let unset = RefCell::new(BTreeSet::new());
        while let Some(clause) = reader.next(&|name| self.variable(name, &unset)) {
            let place = format!("{name}line {}", clause.first_line);
            let about = Remark { verdict: Verdict::LeftOut, place, text: clause.text.into(), why: String::new() };
            if self.commands >= MAX_COMMANDS {
                return self.remark(&about, Verdict::LeftOut, "it and the rest are over the limit of 20,000 commands");
            }
            let unset = Vec::from_iter(unset.take());
            let taken = match directives.command_in(clause, &mut self.env) {
                Ok(Some(words)) => self.take(&words, &about, depth),
                Ok(None) => {
                    // Each assignment may hold a word of the largest size.
                    self.commands += 1;
                    continue;
                }
                Err(why) => Err(why),
            };
            match taken {
                Err(why) => self.remark(&about, Verdict::LeftOut, why),
                Ok(()) if unset.is_empty() => {}
                Ok(()) => {
                    self.remark(&about, Verdict::Caveat, format!("not set, and so empty: ${}", unset.join(", $")));
                }
            }
        }
    }

    /// One that is not set is empty, as in tmux, and is noted in `unset`.
    fn variable(&self, name: &str, unset: &RefCell<BTreeSet<String>>) -> Option<String> {
        if !self.env.contains_key(name) {
            unset.borrow_mut().insert(name.into());
        }
        Some(self.env.get(name).cloned().unwrap_or_default())
    }

    /// An error says why the command is left out.
    fn take(&mut self, words: &[String], about: &Remark, depth: usize) -> Result<(), String> {
        self.commands += 1;
        if depth > MAX_DEPTH {
            return Err("it is nested over 16 deep".into());
        }
        let translation = tmux::translate(words)?;
        match translation.meaning {
            Meaning::Set(_) if translation.aim.is_some() => Err("it is for one session or window".into()),
            Meaning::Set(assignment) => self.set(&assignment, about),
            Meaning::Bind { ref table, .. } | Meaning::Unbind { ref table, .. } if table.starts_with("copy-mode") => {
                self.copy_keys.push((translation.meaning, about.clone()));
                Ok(())
            }
            Meaning::Bind { .. } | Meaning::Unbind { .. } => {
                self.bind(&translation.meaning)?;
                if about.text.contains("source") && self.lines.values().flatten().any(|line| line == keys::RELOAD) {
                    self.remark(about, Verdict::Caveat, "it reads this config again, and not tmux's");
                }
                if about.text.contains("{@") || about.text.contains("?@") {
                    self.remark(about, Verdict::Caveat, "your own @ options are empty until a command sets them");
                }
                Ok(())
            }
            Meaning::Source { file, is_quiet } => self.source(&file, is_quiet, depth),
            Meaning::If { test, then, otherwise } => self.choose(&test, [&then, &otherwise], about, depth),
            Meaning::Shell { line, .. } if plugins::is_started_by(&line) => {
                self.remark(about, Verdict::Plugin, plugins::replacement_for(&line));
                Ok(())
            }
            Meaning::Shell { .. } => Err("no command is run at start; \"orca-tui up\" starts sessions".into()),
            Meaning::SetVariable { .. } => Err("panes get the variables of the shell that starts their session".into()),
            _ => Err("a config runs no command at start; \"orca-tui up\" starts sessions".into()),
        }
    }

    fn choose(
        &mut self,
        test: &Test,
        [then, otherwise]: [&str; 2],
        about: &Remark,
        depth: usize,
    ) -> Result<(), String> {
        let holds = match test {
            Test::Format(format) => conditions::of_format(format, &self.env)?,
            Test::Shell { line, .. } => conditions::of_shell(line, &self.env, self.home)?,
        };
        self.remark(about, Verdict::Caveat, format!("its condition is {holds} on this machine"));
        for command in tmux::commands_of(if holds { then } else { otherwise }, &|name| self.env.get(name).cloned())? {
            let about = Remark { text: tmux::joined(std::slice::from_ref(&command)), ..about.clone() };
            if let Err(why) = self.take(&command, &about, depth + 1) {
                self.remark(&about, Verdict::LeftOut, why);
            }
        }
        Ok(())
    }

    /// A relative path starts from the folder of the first file.
    fn source(&mut self, name: &str, is_quiet: bool, depth: usize) -> Result<(), String> {
        if name.contains(['*', '#']) {
            return Err("a pattern or a format in a file's name is not read; name each file".into());
        }
        let file = self.files[0].with_file_name("").join(expand_home(name.as_ref(), self.home));
        if is_quiet && !file.exists() {
            return Ok(());
        }
        if self.files.contains(&file) {
            return Err("that file is being read already".into());
        }
        self.files_sourced += 1;
        if self.files_sourced > MAX_FILES {
            return Err("it is over the limit of 50 files".into());
        }
        if file.exists() && !file.is_file() {
            return Err(format!("{} is not a regular file", file.display()));
        }
        let source = ConfigSource::read(&file).map_err(|failure| failure.message)?;
        self.read(&file, source.text(), depth + 1);
        self.files.pop();
        Ok(())
    }

    fn set(&mut self, assignment: &Assignment, about: &Remark) -> Result<(), String> {
        let written = assignment.value.as_deref().unwrap_or_default();
        let only_starts_shell = |word: &str| {
            ["exec", "-l", "reattach-to-user-namespace", "$SHELL", "${SHELL}"].contains(&word)
                || self.env.get("SHELL").is_some_and(|shell| shell == word)
        };
        if assignment.name == "default-command" && written.split_whitespace().all(only_starts_shell) {
            self.remark(about, Verdict::Needless, "panes run your shell, and not as a login shell");
            return Ok(());
        }
        if assignment.name == "default-command" {
            return Err("panes start a shell; name another with shell = \"PROGRAM\"".into());
        }
        if assignment.name.starts_with('@') {
            match setting_of(assignment, |name| self.own_options.get(name).cloned())? {
                Setting::To(name, Some(value)) => self.own_options.insert(name, value),
                _ => self.own_options.remove(&assignment.name),
            };
            let plugin = if assignment.name == "@plugin" { written } else { &assignment.name };
            self.remark(about, Verdict::Plugin, plugins::replacement_for(plugin));
            return Ok(());
        }
        let is_of_bar = ["status-", "window-status-"].iter().any(|start| assignment.name.starts_with(start));
        let has_colors = written.contains("fg=") || written.contains("bg=") || assignment.name.ends_with("g");
        if is_of_bar && has_colors && self.config.styles.bar.is_none() {
            self.config.set_option("status-style", Some(TMUX_BAR_STYLE))?;
        }
        match setting_of(assignment, |name| self.config.option(name))? {
            Setting::Needless(why) => self.remark(about, Verdict::Needless, why),
            Setting::To(name, value) => {
                let value = value.map(|value| self.with_own_options(value));
                self.config.set_option(&name, value.as_deref())?;
                let format = Format::parse(&value.unwrap_or_default()).unwrap_or_default();
                let unknown: Vec<&str> = format.variables().into_iter().filter(|name| !self.is_known(name)).collect();
                if !unknown.is_empty() {
                    self.remark(about, Verdict::Caveat, format!("these are empty here: {}", unknown.join(", ")));
                }
            }
        }
        Ok(())
    }

    fn is_known(&self, variable: &str) -> bool {
        tmux::is_variable(variable) || super::option_names().any(|name| name == variable)
    }

    /// A config has no options of the user's own, so their values go where they are used.
    fn with_own_options(&self, mut format: String) -> String {
        for (name, value) in self.own_options.iter().filter(|(_, value)| !value.contains("#{@")) {
            if format.len() < 1 << 16 {
                format = format.replace(&format!("#{{{name}}}"), value).replace(&format!("#{{E:{name}}}"), value);
            }
        }
        format
    }

    fn bind(&mut self, meaning: &Meaning) -> Result<(), String> {
        let (Meaning::Bind { table, key, .. } | Meaning::Unbind { table, key: Some(key) }) = meaning else {
            self.lines.retain(|(table, _), _| !matches!(meaning, Meaning::Unbind { table: name, .. } if KeyTable::named(name) == *table));
            return self.config.bindings.obey(meaning);
        };
        let place = (KeyTable::named(table), key_named(key)?);
        // Whatever comes of this line, the key no longer does what an earlier one said.
        if self.lines.remove(&place).is_some() {
            self.config.bindings.bind(&place.0, place.1, None);
        }
        self.config.bindings.obey(meaning)?;
        if let Meaning::Bind { commands, .. } = meaning {
            let lines = keys::lines_for(commands)?;
            self.needs_pretence |= lines.iter().any(|line| line.contains("vim") && line.contains("select-pane"));
            self.lines.insert(place, lines);
        }
        Ok(())
    }

    /// tmux has a table for each editor's keys, and we have one.
    fn bind_copy_keys(&mut self) {
        let is_for_vi = |meaning: &Meaning| matches!(meaning, Meaning::Bind { table, .. } | Meaning::Unbind { table, .. } if table.ends_with("-vi"));
        let has_vi_keys = match self.config.copy_keys {
            CopyKeys::Auto => self.copy_keys.iter().any(|(meaning, _)| is_for_vi(meaning)),
            chosen => chosen == CopyKeys::Vi,
        };
        for (meaning, about) in std::mem::take(&mut self.copy_keys) {
            if is_for_vi(&meaning) != has_vi_keys {
                self.remark(&about, Verdict::Needless, "it is for the other editor's keys");
            } else if let Err(why) = self.bind(&meaning) {
                self.remark(&about, Verdict::LeftOut, why);
            }
        }
    }
}
