//! A CLI that only the config describes. It has no hooks, and its transcripts are found but not read.

mod arguments;
mod facts;

use std::io;
use std::path::{Path, PathBuf};

use super::dialog::Dialogs;
use super::disk::{entries, is_folder};
use super::history::Summary;
use super::home::Homes;
use super::session::SessionReader;
use super::store::Store;
use super::transcript::Backwards;
use super::{Arguments, AsChild, Cli, CliFacts, OnDisk, OnScreen, SessionStart};
use crate::accounts::{Login, Opening};
use crate::config::{AgentCommand, Description};
use crate::protocol::{ConversationId, Program, Provider};
use crate::terminal::Screen;

/// How far below a store's folder a conversation's file is looked for.
const MAX_DEPTH: usize = 4;

pub struct Configured {
    facts: &'static CliFacts,
    /// `None` for a CLI that saved state names, and nothing describes.
    table: Option<&'static AgentCommand>,
}

pub static MISSING: Configured = Configured { facts: &facts::OF_MISSING, table: None };

impl Configured {
    pub fn leak(provider: Provider, table: &AgentCommand) -> &'static Self {
        let table = Box::leak(Box::new(table.clone()));
        Box::leak(Box::new(Self { facts: Box::leak(Box::new(facts::of(provider, table))), table: Some(table) }))
    }

    pub fn is_described_by(&self, provider: Provider, table: &AgentCommand) -> bool {
        self.facts.provider == provider && self.table == Some(table)
    }

    fn description(&self) -> Description<'static> {
        self.table.map(AgentCommand::description).unwrap_or_default()
    }
}

impl Cli for Configured {
    fn facts(&self) -> &'static CliFacts {
        self.facts
    }

    fn read_arguments(&self, args: &[String]) -> Arguments {
        arguments::read(args, &self.description())
    }
}

impl OnDisk for Configured {
    fn session_arguments(&self, session: &SessionStart<'_>) -> anyhow::Result<Vec<String>> {
        let description = self.description();
        let mut args = match (session.opening, session.fresh_id) {
            (Opening::Fresh, None) => Vec::new(),
            (Opening::Fresh, Some(id)) => arguments::filled(description.new, id),
            (Opening::Resume(id, _), _) => arguments::filled(description.resume, id),
            (Opening::Fork(_), _) => anyhow::bail!("{} cannot fork a conversation", self.facts.provider),
        };
        args.extend_from_slice(session.flags);
        Ok(args)
    }
}

impl OnScreen for Configured {
    fn has_draft(&self, _: Screen<'_>) -> bool {
        true
    }
}

impl AsChild for Configured {
    fn ask_login(&self, _: &Program) -> anyhow::Result<Login> {
        anyhow::bail!("the config does not say how to ask it")
    }
}

impl Store for Configured {
    /// Only one conversation can be looked for, as a file or a folder with its id in the name.
    fn transcripts(&self, home: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
        let Some(id) = only else { return Ok(Vec::new()) };
        let mut folders: Vec<PathBuf> = self.facts.store.iter().map(|name| home.join(name)).collect();
        folders.retain(|folder| folder.is_dir());
        for _ in 0..MAX_DEPTH {
            for folder in std::mem::take(&mut folders) {
                for entry in entries(&folder)? {
                    if entry.file_name().to_string_lossy().contains(&**id) {
                        return Ok(vec![(id.clone(), entry.path())]);
                    }
                    if is_folder(&entry) {
                        folders.push(entry.path());
                    }
                }
            }
        }
        Ok(Vec::new())
    }

    fn summarize(&self, _: &Path) -> Option<Summary> {
        None
    }

    fn messages_backwards(&self, _: &Path) -> io::Result<Backwards> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn title(&self, _: &Path, _: &ConversationId, _: &Path) -> Option<String> {
        None
    }
}

impl Homes for Configured {}

impl SessionReader for Configured {}

impl Dialogs for Configured {}
