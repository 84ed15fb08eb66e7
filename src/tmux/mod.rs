//! tmux's language: its syntax, commands, formats and styles, and what each means here. No I/O.
//!
//! The `tmux` command, key bindings and the importer all go through [`translate`].

#![deny(clippy::disallowed_methods)]

mod flags;
mod format;
mod meaning;
mod names;
mod shell_line;
mod style;
mod syntax;
#[cfg(test)]
mod tests;
mod translate;

pub use flags::Flags;
pub use format::{Format, Span, Values, is_true};
pub use meaning::{Aim, Assignment, Level, Listed, Meaning, Rearrangement, Sequel, Test, Translation, Word};
#[cfg(test)]
pub use names::COPY_ACTIONS;
pub use names::{command_named, is_copy_action, is_spelled_out, is_variable};
pub use shell_line::has_syntax;
pub use style::restyle;
pub use syntax::{Clause, ConfReader, Words, commands_in, commands_of, joined};
pub use translate::translate;

/// The version whose language this is. Callers choose their flags by it.
pub const VERSION: &str = "3.6";

/// The flags that may come before the commands, for [`Flags::read`].
pub const GLOBAL_FLAGS: &str = "2uVf:L:S:";

/// The translation of every command in some arguments. With none, tmux starts a session.
pub fn translate_all(args: &[String]) -> Result<Vec<Translation>, String> {
    let flags = Flags::read("tmux", args, GLOBAL_FLAGS)?;
    if flags.value('f').is_some_and(|file| file != "/dev/null") {
        return Err("tmux -f has no meaning here; \"orca-tui config import-tmux FILE\" makes a config of it".into());
    }
    if flags.rest.is_empty() {
        return Ok(vec![translate(&["new-session".into()])?]);
    }
    commands_in(flags.rest).iter().map(|command| translate(command)).collect()
}

/// The translations of some commands, and of all that they may come to run.
pub fn translate_with_branches(commands: &[Words]) -> Result<Vec<Translation>, String> {
    const MAX_COMMANDS: usize = 1000;
    let mut waiting: Vec<Words> = commands.iter().rev().cloned().collect();
    let mut translations = Vec::new();
    while let Some(command) = waiting.pop() {
        // A command whose name is typed at a prompt is not known yet.
        if command.first().is_some_and(|name| name.starts_with('%')) {
            continue;
        }
        if translations.len() == MAX_COMMANDS {
            return Err("it is over the limit of 1,000 commands".into());
        }
        let translation = translate(&command)?;
        let texts = match &translation.meaning {
            Meaning::If { then, otherwise, .. } => vec![then, otherwise],
            Meaning::Ask { template: text, .. } | Meaning::Confirm { command: text, .. } => vec![text],
            Meaning::Menu { entries, .. } => entries.iter().map(|[.., command]| command).collect(),
            _ => Vec::new(),
        };
        for text in texts {
            waiting.extend(commands_of(text, &|_| Some(String::new()))?);
        }
        if let Meaning::Bind { commands, .. } = &translation.meaning {
            waiting.extend(commands.iter().cloned());
        }
        translations.push(translation);
    }
    Ok(translations)
}
