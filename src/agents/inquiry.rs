//! What a decision needs to know of the disk, as questions and answers. That lets the decision be pure, and the disk slow.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::history::Runs;
use super::login::LoginCheck;
use super::store;
use super::{RealDisk, history, on_disk};
use crate::accounts::{Accounts, Disk, LaunchRecord, Login, Transcript};
use crate::host::git::Worktree;
use crate::host::{process, programs};
use crate::protocol::{Conversation, ConversationId, Env, Program, Provider};

/// One question for the disk.
#[derive(Clone, PartialEq)]
pub enum Query {
    IsFolder(PathBuf),
    /// Why a folder cannot be an account's home.
    FolderFault(PathBuf),
    /// The path with its links followed.
    Real(PathBuf),
    /// For a folder in a linked git worktree, the same one in the main checkout.
    InMainCheckout(PathBuf),
    /// `path` is the value of `PATH`.
    IsProgram {
        name: String,
        path: Option<String>,
        cwd: PathBuf,
    },
    /// The `TERM` for a pane with this environment.
    Term(Arc<Env>),
    /// `hint` is where it was last seen.
    Transcript {
        conversation: Conversation,
        home: PathBuf,
        hint: Option<PathBuf>,
        /// An answer from before the first turn says nothing of after it.
        had_turn: bool,
    },
    /// The conversation that the CLI would continue in a folder.
    Latest {
        provider: Provider,
        cwd: PathBuf,
        among: Runs,
        stores: Stores,
    },
    /// The folder that a conversation was held in.
    FolderOf {
        conversation: Conversation,
        stores: Stores,
    },
    /// Who is signed in now. The answer goes to the ledger.
    Login(Box<LoginCheck>),
    /// Why an agent with these flags cannot be a chat.
    ChatObstacle {
        provider: Provider,
        flags: Vec<String>,
        home: PathBuf,
        program: Program,
    },
}

/// What tells where all conversations are stored.
#[derive(Clone, PartialEq)]
pub struct Stores {
    pub accounts: Arc<Accounts>,
    pub env: Arc<Env>,
}

impl Stores {
    fn homes(&self, provider: Provider) -> Vec<(Provider, PathBuf)> {
        let mut homes = history::homes(&self.accounts, &self.env);
        homes.retain(|(owner, _)| *owner == provider);
        homes
    }
}

/// The disk's answer to a [`Query`].
#[derive(Clone)]
pub enum Fact {
    Holds(bool),
    Text(Option<String>),
    Path(Option<PathBuf>),
    MainCheckout(Result<Option<PathBuf>, String>),
    Transcript(Transcript),
    Conversation(Option<ConversationId>),
    Login(Option<Login>),
}

impl Query {
    /// This blocks for as long as the disk does.
    pub fn put_to_disk(&self) -> Fact {
        let disk = RealDisk::default();
        match self {
            Self::IsFolder(folder) => Fact::Holds(folder.is_dir()),
            Self::FolderFault(folder) => Fact::Text(disk.folder_fault(folder)),
            // It may be saved as JSON. One that is not UTF-8 so leads nowhere, and a start there is refused.
            Self::Real(path) => Fact::Path(Some(disk.real(path).to_string_lossy().into_owned().into())),
            Self::InMainCheckout(folder) => {
                Fact::MainCheckout(in_main_checkout(folder).map_err(|why| format!("{why:#}")))
            }
            Self::IsProgram { name, path, cwd } => {
                let env: Env = path.iter().map(|path| ("PATH".into(), path.clone())).collect();
                Fact::Holds(programs::find(name, &env, cwd).is_some())
            }
            Self::Term(env) => Fact::Text(Some(programs::pane_term(env).into())),
            Self::Transcript { conversation, home, hint, .. } => {
                let disk = RealDisk { hint: hint.as_deref() };
                Fact::Transcript(disk.transcript(conversation.provider, home, &conversation.id))
            }
            Self::Latest { provider, cwd, among, stores } => {
                let here = disk.real(cwd);
                let is_here = |folder: &Path| disk.real(folder) == here;
                Fact::Conversation(history::latest(&stores.homes(*provider), *among, is_here))
            }
            Self::Login(check) => Fact::Login(check.run()),
            Self::FolderOf { conversation, stores } => Fact::Path(folder_of(conversation, stores)),
            Self::ChatObstacle { provider, flags, home, program } => {
                Fact::Text(on_disk(*provider).chat_obstacle(flags, home, program))
            }
        }
    }

    /// What it is about, to follow "waiting for".
    pub fn subject(&self) -> String {
        match self {
            Self::IsFolder(path) | Self::FolderFault(path) | Self::Real(path) | Self::InMainCheckout(path) => {
                path.display().to_string()
            }
            Self::IsProgram { name, .. } => format!("the folders of PATH, to find {name}"),
            Self::Login(check) => format!("{} to say who is signed in", check.account.provider),
            Self::Term(_) => "the terminfo folders".into(),
            Self::Transcript { home, .. } => format!("the transcripts in {}", home.display()),
            Self::Latest { provider, .. } => format!("the transcripts of {provider}"),
            Self::FolderOf { conversation, .. } => format!("the transcript of {conversation}"),
            Self::ChatObstacle { home, program, .. } => {
                format!("the settings in {} and {}", program.cwd.display(), home.display())
            }
        }
    }
}

fn in_main_checkout(folder: &Path) -> anyhow::Result<Option<PathBuf>> {
    let worktree = Worktree::around(folder, &process::own_environment())?;
    Ok(worktree.and_then(|worktree| worktree.in_main(folder)))
}

fn folder_of(conversation: &Conversation, stores: &Stores) -> Option<PathBuf> {
    let provider = conversation.provider;
    for (_, home) in stores.homes(provider) {
        let store = store::of(provider);
        // The file that a rewind began may have no turn yet. A store that cannot be read refuses the start later.
        let files = store.transcripts(&home, Some(&conversation.id)).unwrap_or_default();
        if let Some(summary) = files.iter().rev().find_map(|(_, path)| store.summarize(path)) {
            return Some(summary.cwd);
        }
    }
    None
}

/// The disk's answers so far.
///
/// A question with no answer yet is noted as missing, and gets a hopeful guess. The decision so goes on to its next
/// questions, and they can all be put to the disk together.
#[derive(Default)]
pub struct Known {
    facts: Vec<(Query, Fact)>,
    missing: RefCell<Vec<Query>>,
}

impl Known {
    pub fn learn(&mut self, facts: Vec<(Query, Fact)>) {
        self.facts.extend(facts);
    }

    /// Whether every answer so far was the disk's own.
    pub fn is_sure(&self) -> bool {
        self.missing.borrow().is_empty()
    }

    pub fn take_missing(&mut self) -> Vec<Query> {
        self.missing.take()
    }

    fn fact(&self, query: Query) -> Option<&Fact> {
        if let Some((_, fact)) = self.facts.iter().find(|(asked, _)| *asked == query) {
            return Some(fact);
        }
        let mut missing = self.missing.borrow_mut();
        if !missing.contains(&query) {
            missing.push(query);
        }
        None
    }

    pub fn holds(&self, query: Query) -> bool {
        !matches!(self.fact(query), Some(Fact::Holds(false)))
    }

    pub fn text(&self, query: Query) -> Option<String> {
        let Fact::Text(text) = self.fact(query)? else { return None };
        text.clone()
    }

    pub fn path(&self, query: Query) -> Option<PathBuf> {
        let Fact::Path(path) = self.fact(query)? else { return None };
        path.clone()
    }

    pub fn conversation(&self, query: Query) -> Option<ConversationId> {
        let Fact::Conversation(id) = self.fact(query)? else { return None };
        id.clone()
    }

    pub fn has_answer(&self, query: Query) -> bool {
        self.fact(query).is_some()
    }

    pub fn is_folder(&self, folder: &Path) -> bool {
        self.holds(Query::IsFolder(folder.into()))
    }

    pub fn is_program(&self, name: &str, env: &Env, cwd: &Path) -> bool {
        self.holds(Query::IsProgram { name: name.into(), path: env.get("PATH").cloned(), cwd: cwd.into() })
    }

    /// As the resolver asks. `record` is that of the transcript in question.
    pub fn as_disk<'a>(&'a self, record: Option<&'a LaunchRecord>) -> KnownDisk<'a> {
        KnownDisk { known: self, record }
    }
}

/// [`Known`], as a [`Disk`].
pub struct KnownDisk<'a> {
    known: &'a Known,
    record: Option<&'a LaunchRecord>,
}

impl Disk for KnownDisk<'_> {
    fn folder_fault(&self, folder: &Path) -> Option<String> {
        self.known.text(Query::FolderFault(folder.into()))
    }

    fn transcript(&self, provider: Provider, home: &Path, id: &ConversationId) -> Transcript {
        let conversation = Conversation { provider, id: id.clone() };
        let hint = self.record.and_then(|record| record.transcript.clone());
        let had_turn = self.record.is_some_and(|record| record.had_turn);
        let query = Query::Transcript { conversation, home: home.into(), hint, had_turn };
        match self.known.fact(query) {
            Some(Fact::Transcript(transcript)) => transcript.clone(),
            _ => Transcript::Absent,
        }
    }

    fn real(&self, path: &Path) -> PathBuf {
        self.known.path(Query::Real(path.into())).unwrap_or_else(|| path.into())
    }

    fn in_main_checkout(&self, folder: &Path) -> Result<Option<PathBuf>, String> {
        match self.known.fact(Query::InMainCheckout(folder.into())) {
            Some(Fact::MainCheckout(answer)) => answer.clone(),
            _ => Ok(None),
        }
    }
}
