//! What is known of a CLI that is only data.

use std::path::{Path, PathBuf};

use super::abilities::Ability;
use crate::protocol::{Env, Provider};

/// Facts about a CLI that are only data.
pub struct CliFacts {
    pub provider: Provider,
    /// What users type in a shell to start it.
    pub program: Option<&'static str>,
    /// What cannot be done with it, each with the reason.
    pub lacks: &'static [(Ability, &'static str)],
    pub state_source: StateSource,
    /// Empty for a CLI that has none, and so no accounts.
    pub home_variable: &'static str,
    /// Other programs read that variable too, so a shell's value of it is neither set nor taken for a choice.
    pub shares_home_variable: bool,
    /// The System default's home, from the user's. `None` if nothing says where that is.
    pub default_folder: Option<&'static str>,
    /// The folder of a home that has its entries. Empty if they are in the home itself.
    pub inner_folder: &'static str,
    /// The entry that changes when another person signs in.
    pub login_file: Option<&'static str>,
    /// Every run writes that file anew, so only a change in its size says anything.
    pub rewrites_login_file: bool,
    /// A home that is signed out runs on another program's login, with no word of it.
    pub borrows_login: bool,
    /// Those of its subcommands that would do so too.
    pub borrowing_subcommands: &'static [&'static str],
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
    /// The entries that hold conversations; the first has the transcripts.
    pub store: &'static [&'static str],
    /// All that its home can hold. The first group that names an entry counts.
    pub entries: &'static [Entries],
    /// With no arguments, the user signs in inside the CLI, and quits it.
    pub sign_in: &'static [&'static str],
    /// With none, deleting its login's files signs it out.
    pub sign_out: &'static [&'static str],
    /// The flags that give it each leeway. None are known for an empty list.
    pub leeway_flags: fn(Leeway) -> &'static [&'static str],
    pub fresh_id: FreshId,
    /// It may take an Enter that comes straight after a paste for a part of that.
    pub needs_pause_before_enter: bool,
    /// Its terminal quits at a prompt that is one of these.
    pub quitting_words: &'static [&'static str],
    /// After a usage limit it goes on by itself at the reset.
    pub continues_after_reset: bool,
    /// A process holds on to every conversation that it has had open.
    pub locks_earlier_conversations: bool,
    /// `None` for a CLI from the config.
    pub package: Option<Package>,
}

/// Where a built-in CLI comes from.
pub struct Package {
    /// At npm.
    pub name: &'static str,
    pub tested_version: &'static str,
}

/// How a CLI's state is learnt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StateSource {
    /// It sends OSC 7501 reports, and has hooks.
    Reports,
    /// Its hooks tell how every turn ends. Its screen shows when it is ready, and when it asks.
    Hooks,
    /// The same, but only its screen shows that a turn was cancelled.
    HooksAndScreen,
    /// Whichever it sends of OSC 7501 reports, progress reports and the bell.
    Signals,
}

/// Whether a CLI can be told the id of a new conversation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FreshId {
    No,
    /// An id that never had a turn can be given again.
    Reusable,
    Once,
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
    /// Those of a CLI of which nothing is known. Each adapter says how its own differ.
    pub const UNKNOWN: Self = Self {
        provider: Provider::built_in(""),
        program: None,
        lacks: &[],
        state_source: StateSource::Signals,
        home_variable: "",
        shares_home_variable: false,
        default_folder: None,
        inner_folder: "",
        login_file: None,
        rewrites_login_file: false,
        borrows_login: false,
        borrowing_subcommands: &[],
        credentials: &[],
        redirections: &[],
        process_variables: &[],
        imposed: &[],
        path_additions: &[],
        store: &[],
        entries: &[],
        sign_in: &[],
        sign_out: &[],
        leeway_flags: |_| &[],
        fresh_id: FreshId::No,
        needs_pause_before_enter: false,
        quitting_words: &[],
        continues_after_reset: false,
        locks_earlier_conversations: false,
        package: None,
    };

    /// Whether this command line, on a home that is signed out, may run on another login.
    pub fn may_borrow_login(&self, args: &[String]) -> bool {
        match args.first().map(String::as_str) {
            Some("-h" | "--help" | "-v" | "--version") => false,
            Some(word) if !word.starts_with('-') => self.borrowing_subcommands.contains(&word),
            _ => self.borrows_login,
        }
    }

    /// The folder that has a home's entries.
    pub fn inside(&self, home: &Path) -> PathBuf {
        home.join(self.inner_folder).components().collect()
    }

    /// Where a home's transcripts are.
    pub fn store_in(&self, home: &Path) -> Option<PathBuf> {
        Some(self.inside(home).join(self.store.first()?))
    }

    /// The variable through which a shell names an account's home.
    pub fn shells_variable(&self) -> Option<&'static str> {
        if self.home_variable.is_empty() || self.shares_home_variable { None } else { Some(self.home_variable) }
    }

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
