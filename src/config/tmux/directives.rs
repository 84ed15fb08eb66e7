//! What a tmux config has besides commands: `%if`, and `NAME=value`.

use super::conditions;
use crate::protocol::Env;
use crate::tmux::{Clause, ConfReader, Words};

/// One `%if`, as far as it has been read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Taken,
    NoneYet,
    /// Another branch was taken, or it could not be decided.
    Over,
}

/// The `%if`s that are open, the innermost last.
#[derive(Default)]
pub struct Directives(Vec<Branch>);

impl Directives {
    /// `None` for a directive, which it obeys, and for what is in a branch that is not taken.
    pub fn command_in(&mut self, clause: Clause<'_>, env: &mut Env) -> Result<Option<Words>, String> {
        if clause.text.starts_with('%') && !clause.text.starts_with("%hidden") {
            self.branch(clause, env)?;
            return Ok(None);
        }
        if self.0.iter().any(|branch| *branch != Branch::Taken) {
            return Ok(None);
        }
        let words = clause.words?;
        if let [word] = words.strip_prefix(&["%hidden".to_owned()]).unwrap_or(&words)
            && let Some((name, value)) = word.split_once('=')
        {
            env.insert(name.into(), value.into());
            return Ok(None);
        }
        Ok(Some(words))
    }

    fn branch(&mut self, Clause { text, words, .. }: Clause<'_>, env: &Env) -> Result<(), String> {
        let directive = text.split_whitespace().next().unwrap_or_default();
        match directive {
            "%if" if text.ends_with("%endif") => return Err("write a %if on lines of its own".into()),
            "%if" => self.0.push(Branch::NoneYet),
            "%elif" | "%else" => {}
            "%endif" => return self.0.pop().map(drop).ok_or("no %if is open".into()),
            _ => return Err(format!("unknown directive: {directive}")),
        }
        let branch = self.0.last_mut().ok_or("no %if is open")?;
        if std::mem::replace(branch, Branch::Over) != Branch::NoneYet {
            return Ok(());
        }
        let holds = match words?.get(1) {
            Some(condition) => conditions::of_format(condition, env).map_err(|why| why + "; no branch was read")?,
            None => true,
        };
        *branch = if holds { Branch::Taken } else { Branch::NoneYet };
        Ok(())
    }
}

pub fn with_plain_line_ends(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// For `source-file`: the first `most` commands, and in its place what is wrong with any line.
pub fn commands_in_tmux_file(text: &str, mut env: Env, most: usize) -> Vec<Result<Words, String>> {
    let text = with_plain_line_ends(text);
    let mut reader = ConfReader::new(&text);
    let mut directives = Directives::default();
    let mut commands = Vec::new();
    while commands.len() < most
        && let Some(clause) = reader.next(&|name| Some(env.get(name).cloned().unwrap_or_default()))
    {
        let line = clause.first_line;
        let name = clause.text.split_once('=').map_or("", |(name, _)| name);
        let before = env.get(name).cloned();
        if let Some(command) = directives.command_in(clause, &mut env).transpose() {
            commands.push(command.map_err(|why| format!("line {line}: {why}")));
        } else if let Some(value) = env.get(name)
            && before.as_ref() != Some(value)
        {
            // Branches and shell commands read it later.
            commands.push(Ok(["set-environment", "-g", "--", name, value].map(String::from).into()));
        }
    }
    commands
}
