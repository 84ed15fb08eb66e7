//! What is known of a CLI that is only data.

use crate::protocol::Env;

/// Facts about a CLI that are only data.
pub struct CliFacts {
    pub home_variable: &'static str,
    /// The System default's home, under the user's.
    pub default_folder: &'static str,
    /// Variables that give the CLI a login other than its home's.
    pub credentials: &'static [&'static str],
    /// Variables that send its home's login, or its data, somewhere else.
    pub redirections: &'static [&'static str],
    /// What it sets for the commands that it runs, and that describes one process of it. `*` stands for any text.
    pub process_variables: &'static [&'static str],
    /// What it sets for those commands that a user might have set too.
    pub imposed: &'static [Imposed],
    /// The folders that it adds to their `PATH`.
    pub path_additions: &'static [&'static str],
    /// Folders that hold conversations; the first has the transcripts.
    pub store: &'static [&'static str],
    /// All that its home can hold. The first group that names an entry counts.
    pub entries: &'static [Entries],
    pub sign_in: &'static [&'static str],
    pub sign_out: &'static [&'static str],
    /// The flags that give it each leeway.
    pub leeway_flags: fn(Leeway) -> &'static [&'static str],
    pub takes_fresh_id: bool,
    /// Its terminal quits at a prompt that is one of these.
    pub quitting_words: &'static [&'static str],
    /// After a usage limit it goes on by itself at the reset.
    pub continues_after_reset: bool,
    /// A process holds on to every conversation that it has had open.
    pub locks_earlier_conversations: bool,
    pub package: &'static str,
    pub tested_version: &'static str,
}

/// What an agent may do without asking, in terms that every CLI has.
#[derive(Clone, Copy)]
pub enum Leeway {
    Read,
    Edit,
    Anything,
}

/// Variables that are a CLI's doing, and not the user's, when `sign` is set too.
pub struct Imposed {
    pub sign: &'static str,
    /// Patterns for `NAME=value`.
    pub settings: &'static [&'static str],
}

/// Entries of a home that are treated alike.
pub struct Entries {
    pub class: Class,
    pub way: Way,
    /// `*` stands for any text.
    pub names: &'static [&'static str],
}

/// Whose an entry of a home is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// It signs somebody in. It is never shared, read or copied.
    Login,
    /// Caches, locks, logs, and what follows from a login.
    Private,
    /// The user's, on every saved account.
    Settings,
    /// Conversations and what they refer to: shared unless the account is separate, and never deleted.
    Conversations,
}

/// How an entry is shared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// By a link to a folder that is made in advance, since the CLI cannot make it through a link.
    Folder,
    /// By a link that may lead nowhere yet: the CLI's first write makes the System default's file.
    File,
    /// By a link, for as long as the System default has it.
    IfPresent,
    /// Not by a link.
    Unlinked,
}

impl CliFacts {
    /// The group of an entry of a home. `None` for the user's own files, and a newer CLI's.
    pub fn group_of(&self, name: &str) -> Option<&'static Entries> {
        self.entries.iter().find(|group| fits_any(group.names, name))
    }

    /// Whether a variable would displace or redirect an account's login.
    pub fn overrides_login(&self, name: &str) -> bool {
        self.credentials.contains(&name) || self.redirections.contains(&name)
    }

    /// Whether the CLI set a variable of `env`, for a command that it ran.
    pub fn has_set(&self, name: &str, value: &str, env: &Env) -> bool {
        let imposes = |imposed: &Imposed| {
            env.contains_key(imposed.sign) && fits_any(imposed.settings, &format!("{name}={value}"))
        };
        fits_any(self.process_variables, name) || self.imposed.iter().any(imposes)
    }

    /// Whether the CLI put this folder on `PATH`.
    pub fn has_added(&self, folder: &str) -> bool {
        fits_any(self.path_additions, folder)
    }
}

fn fits_any(patterns: &[&str], text: &str) -> bool {
    patterns.iter().any(|pattern| fits(pattern, text))
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let Some(text) = text.strip_prefix(start) else { return false };
    (0..=text.len()).filter_map(|skipped| text.get(skipped..)).any(|tail| fits(rest, tail))
}
