//! A command line on which flags, and no subcommand, choose the conversation.

use super::{Arguments, Grammar, PossibleSubcommand, Resume, Word, listed};
use crate::protocol::ConversationId;

/// What a CLI's flags mean. Each list has names with spaces between.
pub struct Flagged {
    pub grammar: Grammar,
    pub plain_word: PlainWord,
    /// With one of these it opens no session in its terminal.
    pub no_session: &'static str,
    pub prompt: &'static str,
    /// Their value names a conversation. With none, or one that is no id, the CLI chooses.
    pub resume: &'static str,
    pub latest: &'static str,
    pub fresh_id: &'static str,
    pub fork: &'static str,
    pub folder: &'static str,
    pub first_start_only: &'static str,
    pub model: &'static str,
    pub id_in: fn(&str) -> Option<ConversationId>,
}

/// What a word is that is neither a flag's nor a known subcommand.
#[derive(Clone, Copy)]
pub enum PlainWord {
    Prompt,
    Folder,
    Subcommand,
}

impl Flagged {
    pub fn read(&self, typed: &[String]) -> Arguments {
        let args = self.grammar.separated(typed);
        let words = self.grammar.split(&args);
        let mut read = Arguments::default();
        let mut taken = Vec::new();
        let mut repeated = Vec::new();
        let mut is_first_plain = true;
        for (place, word) in words.iter().enumerate() {
            let fate = match *word {
                Word::Plain(text) if std::mem::take(&mut is_first_plain) => self.read_plain(text, typed, &mut read),
                Word::Plain(_) => Fate::GivenOnce,
                Word::Flag(name, value, group) => self.read_flag(name, value, group, &mut read),
            };
            match fate {
                Fate::Taken => taken.push(place),
                Fate::Repeated => repeated.push(word),
                Fate::GivenOnce => {}
            }
        }
        read.flags = self.grammar.to_repeat(&repeated);
        read.words = if taken.is_empty() { typed.into() } else { self.grammar.without(&args, &taken) };
        read
    }

    fn read_plain(&self, text: &str, typed: &[String], read: &mut Arguments) -> Fate {
        match self.plain_word {
            _ if listed(self.grammar.subcommands, text) => read.passes_through = true,
            PlainWord::Subcommand => read.passes_through = true,
            PlainWord::Prompt => {
                read.prompt = Some(text.into());
                read.possible_subcommand = PossibleSubcommand::named(text, typed);
            }
            PlainWord::Folder => {
                read.cwd = Some(text.into());
                return Fate::Taken;
            }
        }
        Fate::GivenOnce
    }

    fn read_flag(&self, name: &str, value: Option<&str>, group: &[String], read: &mut Arguments) -> Fate {
        let id = value.and_then(self.id_in);
        if listed(self.no_session, name) {
            read.passes_through = true;
        } else if listed(self.prompt, name) {
            read.prompt = value.map(Into::into);
        } else if listed(self.first_start_only, name) {
            read.first_flags.extend_from_slice(group);
        } else if listed(self.latest, name) {
            read.resume = Resume::Latest;
            return Fate::Taken;
        } else if listed(self.fork, name) {
            read.fork = true;
            return Fate::Taken;
        } else if listed(self.folder, name) && value.is_some() {
            read.cwd = value.map(Into::into);
            return Fate::Taken;
        } else if listed(self.fresh_id, name) && id.is_some() {
            read.fresh_id = id;
            return Fate::Taken;
        } else if listed(self.resume, name) || listed(self.fresh_id, name) {
            let Some(id) = id else {
                read.resume = Resume::Picker(group.into());
                return Fate::GivenOnce;
            };
            read.resume = Resume::Id(id);
            return Fate::Taken;
        } else {
            if listed(self.model, name) {
                read.choice.model = value.map(Into::into);
            }
            return Fate::Repeated;
        }
        Fate::GivenOnce
    }
}

/// What becomes of a word that the user gave.
enum Fate {
    /// We act on it, and the CLI does not get it.
    Taken,
    GivenOnce,
    Repeated,
}
