//! Sorts the arguments that a user gave an agent into those to repeat at every start, and those that are for one only.

use std::path::PathBuf;

use crate::protocol::ConversationId;

/// Which earlier conversation the arguments ask for.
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

/// An agent's arguments, sorted by what they mean.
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

/// A flag with its values, or an argument that is no flag.
pub enum Word<'a> {
    /// Its name, its first value, and the words as they were given.
    Flag(&'a str, Option<&'a str>, &'a [String]),
    Plain(&'a str),
}

/// Whether `name` is one of `names`, which have spaces between them.
pub fn listed(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

impl Grammar {
    /// Groups each flag with its values.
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
            let (name, joined) = self.name_and_joined_value(first);
            let count = if joined.is_some() { 0 } else { self.count_values(name, rest) };
            let value = joined.or(rest[..count].first().map(String::as_str));
            words.push(Word::Flag(name, value, &args[..=count]));
            args = &rest[count..];
        }
        words
    }

    /// Splits `-mVALUE` and `--name=VALUE`.
    fn name_and_joined_value<'a>(&self, flag: &'a str) -> (&'a str, Option<&'a str>) {
        if let Some((short, value)) = flag.split_at_checked(2)
            && !value.is_empty()
            && listed(self.one_value, short)
        {
            return (short, Some(value));
        }
        match flag.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (flag, None),
        }
    }

    /// How many of the words that follow a flag are its values.
    fn count_values(&self, name: &str, rest: &[String]) -> usize {
        let plain = rest.iter().take_while(|word| !word.starts_with('-')).count();
        if listed(self.switches, name) {
            0
        } else if listed(self.one_value, name) {
            rest.len().min(1)
        } else if listed(self.many_values, name) {
            plain
        } else if listed(self.optional_value, name) {
            plain.min(1)
        } else {
            // A flag of a newer CLI: one word after it is likely its value, and a sentence is likely the prompt.
            usize::from(plain > 0 && !rest[0].contains(char::is_whitespace))
        }
    }
}
