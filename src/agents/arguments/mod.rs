//! Sorts the arguments that a user gave an agent into those to repeat at every start, and those that are for one only.

mod flagged;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::protocol::ConversationId;
pub use flagged::{Flagged, PlainWord};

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
    /// It may be one. Typed in a shell, it is run as one.
    pub may_be_subcommand: bool,
    /// For the first start: every word as it was typed, less those that choose the conversation and the folder.
    pub words: Vec<String>,
    /// For later starts: flags with their values, and nothing that could be taken for a prompt.
    pub flags: Vec<String>,
    /// Flags whose work is done after one start, such as making a worktree.
    pub first_flags: Vec<String>,
    /// The word that seems to be a prompt. Only the CLI knows for sure.
    pub prompt: Option<String>,
    pub possible_subcommand: Option<PossibleSubcommand>,
    pub resume: Resume,
    pub fork: bool,
    /// The id that the user chose for a new conversation.
    pub fresh_id: Option<ConversationId>,
    pub cwd: Option<PathBuf>,
    /// What `flags` say of these.
    pub choice: crate::protocol::message::ModelChoice,
}

/// A prompt of one word, which a newer CLI may know as a subcommand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PossibleSubcommand {
    pub name: String,
    /// The whole command line, with nothing taken out.
    pub args: Vec<String>,
}

impl PossibleSubcommand {
    /// `None` if `word` does not look like the name of one.
    pub fn named(word: &str, args: &[String]) -> Option<Self> {
        let is_name = word.starts_with(|c: char| c.is_ascii_lowercase())
            && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
        is_name.then(|| Self { name: word.into(), args: args.into() })
    }

    /// Whether the CLI's answer to `NAME --help` is that of a subcommand. For a prompt it gives its own usage.
    pub fn is_described_by(help: &str) -> bool {
        let words: Vec<&str> = help.split_whitespace().collect();
        let usage = words.windows(3).find(|line| line[0].trim_end_matches(':').eq_ignore_ascii_case("usage"));
        // It may be an alias, whose usage has another name.
        usage.is_some_and(|line| line[2].starts_with(|c: char| c.is_ascii_lowercase()))
    }
}

/// The forms of a CLI's command line. Each list has names with spaces between.
pub struct Grammar {
    pub switches: &'static str,
    pub one_value: &'static str,
    pub optional_value: &'static str,
    pub many_values: &'static str,
    pub subcommands: &'static str,
    /// What may stand between a short flag and its value in one word.
    pub short_joiner: &'static str,
}

/// A flag with its values, or an argument that is no flag.
pub enum Word<'a> {
    /// Its name, its first value, and the words as they were given.
    Flag(&'a str, Option<&'a str>, &'a [String]),
    Plain(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    One,
    OneAtMost,
    Many,
    /// The flag is one of a newer CLI.
    Unknown,
}

/// What a sentence is taken for when it follows an unknown flag.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sentence {
    Value,
    Prompt,
}

/// Whether `name` is one of `names`, which have spaces between them.
pub fn listed(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// The conversation that a word names by its id. Any other word is a name that only the CLI can look up.
pub fn conversation_id(word: &str) -> Option<ConversationId> {
    uuid::Uuid::try_parse(word).ok()?;
    word.parse().ok()
}

/// The last place at which a flag can be added, which is before any `--`.
pub fn end_of_flags(words: &[String]) -> usize {
    words.iter().position(|word| word == "--").unwrap_or(words.len())
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word != "-"
}

impl Grammar {
    /// Groups each flag with its values. Combined short flags stay one word, unless they were [`Self::separated`].
    pub fn split<'a>(&self, args: &'a [String]) -> Vec<Word<'a>> {
        let (mut words, dashes) = self.split_at_dashes(args);
        words.extend(dashes.iter().skip(1).map(|word| Word::Plain(word)));
        words
    }

    /// The words before `--`, and the arguments from it on.
    pub fn split_at_dashes<'a>(&self, args: &'a [String]) -> (Vec<Word<'a>>, &'a [String]) {
        let (words, dashes) = self.split_guessing(args, Sentence::Value);
        let is_prompt = |word: &Word<'_>| match word {
            Word::Plain(text) => !listed(self.subcommands, text) && conversation_id(text).is_none(),
            Word::Flag(..) => false,
        };
        // There is one prompt at most.
        if dashes.len() > 1 || words.iter().any(is_prompt) {
            return (words, dashes);
        }
        self.split_guessing(args, Sentence::Prompt)
    }

    fn split_guessing<'a>(&self, mut args: &'a [String], sentence: Sentence) -> (Vec<Word<'a>>, &'a [String]) {
        let mut words = Vec::new();
        while let Some((first, rest)) = args.split_first()
            && first != "--"
        {
            if !is_flag(first) {
                words.push(Word::Plain(first));
                args = rest;
                continue;
            }
            let (name, joined) = self.name_and_joined_value(first);
            let count = if joined.is_some() { 0 } else { self.count_values(name, rest, sentence) };
            let value = joined.or(rest[..count].first().map(String::as_str));
            words.push(Word::Flag(name, value, &args[..=count]));
            args = &rest[count..];
        }
        (words, args)
    }

    /// The same command line, with `-ab` written as `-a -b`.
    pub fn separated(&self, args: &[String]) -> Vec<String> {
        let (words, dashes) = self.split_at_dashes(args);
        let mut separated = Vec::new();
        for word in words {
            match word {
                Word::Plain(text) => separated.push(text.into()),
                Word::Flag(_, _, group) => {
                    let mut flag = group[0].clone();
                    while let Some((short, others)) = flag.split_at_checked(2)
                        && !others.is_empty()
                        && !others.starts_with('-')
                        && self.takes(short) == Takes::Nothing
                    {
                        separated.push(short.into());
                        flag = format!("-{others}");
                    }
                    separated.push(flag);
                    separated.extend_from_slice(&group[1..]);
                }
            }
        }
        separated.extend_from_slice(dashes);
        separated
    }

    /// The command line without the words at these places in [`Self::split`]. The others keep their meaning: where
    /// the gap would make a plain word the value of an earlier flag, it goes before that flag.
    pub fn without(&self, args: &[String], taken: &[usize]) -> Vec<String> {
        let (words, dashes) = self.split_at_dashes(args);
        let mut kept = Vec::new();
        // The last place at which no flag is open for another value.
        let mut safe_place = 0;
        let mut follows_gap = false;
        for (place, word) in words.iter().enumerate() {
            match *word {
                _ if taken.contains(&place) => follows_gap = true,
                Word::Plain(text) => {
                    let at = if follows_gap { safe_place } else { kept.len() };
                    kept.insert(at, text.to_owned());
                    safe_place = at + 1;
                }
                Word::Flag(name, value, group) => {
                    kept.extend_from_slice(group);
                    follows_gap = false;
                    let is_closed = match self.takes(name) {
                        Takes::Nothing | Takes::One => true,
                        Takes::OneAtMost => value.is_some(),
                        Takes::Many | Takes::Unknown => value.is_some() && group.len() == 1,
                    };
                    if is_closed {
                        safe_place = kept.len();
                    }
                }
            }
        }
        if let Some((dashes, plain)) = dashes.split_first() {
            kept.push(dashes.clone());
            let others = plain.iter().zip(words.len()..).filter(|(_, place)| !taken.contains(place));
            kept.extend(others.map(|(text, _)| text.clone()));
        }
        kept
    }

    /// The command line without the flags of these names.
    pub fn without_flags(&self, args: &[String], names: &str) -> Vec<String> {
        let mut places = Vec::new();
        for (place, word) in self.split(args).iter().enumerate() {
            if matches!(word, Word::Flag(name, ..) if listed(names, name)) {
                places.push(place);
            }
        }
        self.without(args, &places)
    }

    /// Whether the command line has a flag of one of these names.
    pub fn has_flag(&self, args: &[String], names: &str) -> bool {
        self.split(args).iter().any(|word| matches!(word, Word::Flag(name, ..) if listed(names, name)))
    }

    /// These flags, written so that no word of them can become a prompt, even if an unknown one was guessed wrong.
    pub fn to_repeat(&self, flags: &[&Word<'_>]) -> Vec<String> {
        let mut repeated = Vec::new();
        // One that does want a value would take the next flag for it, and leave that flag's value as a prompt.
        let mut last = Vec::new();
        for flag in flags {
            let Word::Flag(name, value, group) = **flag else { continue };
            match (self.takes(name), group) {
                (Takes::Unknown, [_, value]) => {
                    let joiner = if name.starts_with("--") { "=" } else { self.short_joiner };
                    repeated.push(format!("{name}{joiner}{value}"));
                }
                (Takes::Unknown, _) if value.is_none() => last.push(name.to_owned()),
                _ => repeated.extend_from_slice(group),
            }
        }
        repeated.append(&mut last);
        repeated
    }

    fn takes(&self, name: &str) -> Takes {
        if listed(self.switches, name) {
            Takes::Nothing
        } else if listed(self.one_value, name) {
            Takes::One
        } else if listed(self.optional_value, name) {
            Takes::OneAtMost
        } else if listed(self.many_values, name) {
            Takes::Many
        } else {
            Takes::Unknown
        }
    }

    /// Splits `-mVALUE` and `--name=VALUE`.
    fn name_and_joined_value<'a>(&self, flag: &'a str) -> (&'a str, Option<&'a str>) {
        if let Some((short, value)) = flag.split_at_checked(2)
            && !value.is_empty()
            && matches!(self.takes(short), Takes::One | Takes::OneAtMost | Takes::Many)
        {
            return (short, Some(value.strip_prefix(self.short_joiner).unwrap_or(value)));
        }
        match flag.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (flag, None),
        }
    }

    /// How many of the words that follow a flag are its values.
    fn count_values(&self, name: &str, rest: &[String], sentence: Sentence) -> usize {
        let Some((next, others)) = rest.split_first() else { return 0 };
        match self.takes(name) {
            Takes::Nothing => 0,
            Takes::One => 1,
            Takes::OneAtMost => usize::from(!is_flag(next)),
            Takes::Many => 1 + others.iter().take_while(|word| !is_flag(word)).count(),
            Takes::Unknown => {
                let is_prompt = sentence == Sentence::Prompt && next.contains(char::is_whitespace);
                usize::from(!is_flag(next) && !is_prompt && !listed(self.subcommands, next))
            }
        }
    }
}
