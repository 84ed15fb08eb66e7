//! What orca-tui can do with each CLI, and why it cannot do the rest.

use serde::Serialize;

use super::cli;
use crate::protocol::{Failure, Provider};

/// One thing that not every CLI allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&'static str")]
pub enum Ability {
    State,
    Resume,
    Accounts,
    Keep,
    Move,
    Fork,
    History,
    Questions,
    Usage,
    Images,
    Chat,
}

impl Ability {
    pub const ALL: [Self; 11] = [
        Self::State,
        Self::Resume,
        Self::Accounts,
        Self::Keep,
        Self::Move,
        Self::Fork,
        Self::History,
        Self::Questions,
        Self::Usage,
        Self::Images,
        Self::Chat,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::State => "state",
            Self::Resume => "resume",
            Self::Accounts => "accounts",
            Self::Keep => "keep",
            Self::Move => "move",
            Self::Fork => "fork",
            Self::History => "history",
            Self::Questions => "questions",
            Self::Usage => "usage",
            Self::Images => "images",
            Self::Chat => "chat",
        }
    }

    /// To follow the name of a CLI that lacks it.
    fn lack(self) -> &'static str {
        match self {
            Self::State => "may not tell its state",
            Self::Resume => "cannot resume a conversation",
            Self::Accounts => "has no accounts",
            Self::Keep => "cannot be kept on an account",
            Self::Move => "cannot move a conversation to another account",
            Self::Fork => "cannot fork a conversation",
            Self::History => "has no transcripts that can be read",
            Self::Questions => "cannot be answered from outside its pane",
            Self::Usage => "tells no usage",
            Self::Images => "cannot be sent an image",
            Self::Chat => "cannot be a chat",
        }
    }
}

impl From<Ability> for &'static str {
    fn from(ability: Ability) -> Self {
        ability.name()
    }
}

/// A sentence on why a CLI lacks an ability, if it does.
pub fn why_not(provider: Provider, ability: Ability) -> Option<String> {
    let (_, why) = cli(provider).facts().lacks.iter().find(|(lacking, _)| *lacking == ability)?;
    Some(format!("{provider} {}: {why}", ability.lack()))
}

pub fn can(provider: Provider, ability: Ability) -> bool {
    cli(provider).facts().lacks.iter().all(|(lacking, _)| *lacking != ability)
}

/// Refuses what a CLI cannot do.
pub fn require(provider: Provider, ability: Ability) -> Result<(), Failure> {
    match why_not(provider, ability) {
        Some(why) => Err(Failure::refused(why)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::registry;

    #[test]
    fn the_manuals_table_says_what_the_facts_do() {
        let manual = include_str!("../../docs/agents.md");
        let row = |start: &str| {
            let line = manual.lines().find(|line| line.starts_with(start)).unwrap();
            line.split('|').map(str::trim).skip(3).collect::<Vec<_>>()
        };
        for provider in registry::built_in() {
            let column = row("| Ability |").iter().position(|name| *name == provider.name()).unwrap();
            for ability in Ability::ALL {
                let said = row(&format!("| {} |", ability.name()))[column];
                assert_eq!(said == "yes", can(provider, ability), "{provider} {ability:?}");
            }
            assert_eq!(row("| | Tested with")[column], cli(provider).facts().package.as_ref().unwrap().tested_version);
        }
    }
}
