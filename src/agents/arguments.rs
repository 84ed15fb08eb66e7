//! Sorts the arguments that a user gave an agent into those to repeat at every start, and those that are for one only.

use std::path::PathBuf;

use crate::protocol::ConversationId;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Resume {
    #[default]
    No,
    Id(ConversationId),
    /// The newest conversation in this folder.
    Latest,
    /// The CLI will ask, or search; these arguments make it do so.
    Picker(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    /// A subcommand or a run with no interface, which is no agent of the pane.
    pub passes_through: bool,
    pub flags: Vec<String>,
    /// Flags whose work is done after one start, such as making a worktree.
    pub first_flags: Vec<String>,
    pub prompt: Option<String>,
    pub resume: Resume,
    pub fork: bool,
    /// The id that the user chose for a new conversation.
    pub fresh_id: Option<ConversationId>,
    pub cwd: Option<PathBuf>,
    /// What `flags` say of these.
    pub choice: crate::protocol::message::ModelChoice,
}

/// How many values each of a CLI's flags takes. Each is a list of names with spaces between.
pub struct Grammar {
    pub switches: &'static str,
    pub one_value: &'static str,
    pub optional_value: &'static str,
    pub many_values: &'static str,
}

pub enum Word<'a> {
    /// Its name, its first value, and the words as they were given.
    Flag(&'a str, Option<&'a str>, &'a [String]),
    Plain(&'a str),
}

pub fn listed(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

impl Grammar {
    pub fn split<'a>(&self, mut args: &'a [String]) -> Vec<Word<'a>> {
        let mut words = Vec::new();
        while let Some((first, rest)) = args.split_first() {
            if first == "--" {
                words.extend(rest.iter().map(|word| Word::Plain(word)));
                break;
            }
            if !first.starts_with('-') || first == "-" {
                words.push(Word::Plain(first));
                args = rest;
                continue;
            }
            let (name, joined) = match first.split_at_checked(2) {
                Some((short, value)) if !value.is_empty() && listed(self.one_value, short) => (short, Some(value)),
                _ => first.split_once('=').map_or((&**first, None), |(name, value)| (name, Some(value))),
            };
            let plain = rest.iter().take_while(|word| !word.starts_with('-')).count();
            let count = match name {
                _ if joined.is_some() || listed(self.switches, name) => 0,
                _ if listed(self.one_value, name) => rest.len().min(1),
                _ if listed(self.many_values, name) => plain,
                _ if listed(self.optional_value, name) => plain.min(1),
                // A flag of a newer CLI: one word after it is likely its value, and a sentence is likely the prompt.
                _ => usize::from(plain > 0 && !rest[0].contains(char::is_whitespace)),
            };
            words.push(Word::Flag(name, joined.or(rest[..count].first().map(String::as_str)), &args[..=count]));
            args = &rest[count..];
        }
        words
    }
}
