//! The facts that follow from a CLI's table in the config.

use std::path::Path;

use crate::agents::abilities::Ability;
use crate::agents::facts::{Class, CliFacts, Entries, FreshId, Way};
use crate::config::{AgentCommand, Description};
use crate::protocol::Provider;

const NOT_BUILT_IN: &str = "that needs a CLI that is built in";
const NO_IDS: &str = "its table in the config has no new and resume";
const NO_HOME: &str = "its table in the config has no home_variable";
const NO_STORE: &str = "its table in the config has no store";
const NOT_DESCRIBED: &str = "this version does not know it, and the config does not describe it";

pub static OF_MISSING: CliFacts = CliFacts {
    lacks: &[
        (Ability::State, NOT_DESCRIBED),
        (Ability::Resume, NOT_DESCRIBED),
        (Ability::Accounts, NOT_DESCRIBED),
        (Ability::Keep, NOT_DESCRIBED),
        (Ability::Move, NOT_DESCRIBED),
        (Ability::Fork, NOT_DESCRIBED),
        (Ability::History, NOT_DESCRIBED),
        (Ability::Questions, NOT_DESCRIBED),
        (Ability::Usage, NOT_DESCRIBED),
        (Ability::Images, NOT_DESCRIBED),
        (Ability::Chat, NOT_DESCRIBED),
    ],
    ..CliFacts::UNKNOWN
};

pub fn of(provider: Provider, table: &'static AgentCommand) -> CliFacts {
    let description = table.description();
    let store = names(description.store);
    CliFacts {
        provider,
        program: program_of(provider, table),
        lacks: lacks(&description).leak(),
        home_variable: description.home_variable.unwrap_or_default(),
        shares_home_variable: description.home_variable.is_some_and(|name| name == "HOME" || name.starts_with("XDG_")),
        default_folder: description.home,
        credentials: names(description.login_variables),
        store,
        entries: entries(store, names(description.shared)).leak(),
        sign_in: names(description.sign_in),
        fresh_id: if description.new.is_empty() { FreshId::No } else { FreshId::Reusable },
        needs_pause_before_enter: true,
        ..CliFacts::UNKNOWN
    }
}

fn names(written: &'static [String]) -> &'static [&'static str] {
    written.iter().map(String::as_str).collect::<Vec<_>>().leak()
}

/// A shell's command is taken over only if there is an account or a conversation to look after.
fn program_of(provider: Provider, table: &'static AgentCommand) -> Option<&'static str> {
    let description = table.description();
    if description.home_variable.is_none() && description.new.is_empty() {
        return None;
    }
    let own = match &table.command[..] {
        [program] => Path::new(program).file_name().and_then(|name| name.to_str()),
        // The first of several words may be `npx` or `python`.
        _ => None,
    };
    let plain = own.filter(|name| name.parse::<Provider>().is_ok());
    Some(plain.unwrap_or_else(|| String::from(provider).leak()))
}

fn lacks(description: &Description<'_>) -> Vec<(Ability, &'static str)> {
    let mut lacks = vec![(Ability::State, "it is known only from OSC 7501, progress reports or the bell")];
    let no_ids = description.new.is_empty().then_some(NO_IDS);
    let no_home = description.home_variable.is_none().then_some(NO_HOME);
    let no_store = description.store.is_empty().then_some(NO_STORE);
    for (ability, why) in [
        (Ability::Resume, no_ids),
        (Ability::Accounts, no_home),
        (Ability::Keep, no_ids),
        (Ability::Move, no_ids.or(no_home).or(no_store)),
    ] {
        if let Some(why) = why {
            lacks.push((ability, why));
        }
    }
    let beyond = [Ability::Fork, Ability::History, Ability::Questions, Ability::Usage, Ability::Images, Ability::Chat];
    lacks.extend(beyond.map(|ability| (ability, NOT_BUILT_IN)));
    lacks
}

/// A name in `store` is taken for a folder unless it has an ending, as `history.db` has.
fn entries(store: &'static [&'static str], shared: &'static [&'static str]) -> Vec<Entries> {
    let (files, folders): (Vec<&str>, Vec<&str>) = store.iter().partition(|name| Path::new(name).extension().is_some());
    let (shared_files, others): (Vec<&str>, Vec<&str>) =
        shared.iter().partition(|name| Path::new(name).extension().is_some());
    vec![
        Entries { class: Class::Conversations, way: Way::Folder, names: folders.leak() },
        Entries { class: Class::Conversations, way: Way::File, names: files.leak() },
        Entries { class: Class::Settings, way: Way::File, names: shared_files.leak() },
        Entries { class: Class::Settings, way: Way::IfPresent, names: others.leak() },
    ]
}
