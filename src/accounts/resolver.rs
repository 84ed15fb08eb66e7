//! The one place that picks the account for a start. It fails closed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Account, Keep, LaunchRecord, Ledger};
use crate::config::Project;
use crate::protocol::{AccountId, ConversationId, Failure, Provider};

/// What a look for a conversation's transcript found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transcript {
    Found(PathBuf),
    Absent,
    /// Nobody can say; this is why.
    Unreadable(String),
    /// Only the CLI knows where it would be.
    Untold,
}

/// What the resolver needs to know of the file system.
pub trait Disk {
    /// Why a folder cannot be an account's home, as in "is missing".
    fn folder_fault(&self, folder: &Path) -> Option<String>;
    fn transcript(&self, provider: Provider, home: &Path, id: &ConversationId) -> Transcript;
    /// The path with its links followed.
    fn real(&self, path: &Path) -> PathBuf;
    /// For a folder in a linked git worktree, the same one in the main checkout. An error is why git cannot say.
    fn in_main_checkout(&self, _folder: &Path) -> Result<Option<PathBuf>, String> {
        Ok(None)
    }
}

/// All that bears on where one agent starts.
pub struct Start<'a> {
    pub record: &'a LaunchRecord,
    /// The System default's home, in the environment of this start.
    pub default_home: &'a Path,
    /// A home that the user set for just this start, which the CLI will use whatever is decided here.
    pub forced_home: Option<&'a Path>,
    pub moving_to: Option<&'a AccountId>,
    pub placement: Option<&'a AccountId>,
    pub projects: &'a [Project],
    pub cli: CliTraits,
}

/// What matters here of the CLI that is started.
pub struct CliTraits {
    pub why_unknown: Option<String>,
    pub why_no_accounts: Option<String>,
    pub can_move: bool,
    pub is_built_in: bool,
    pub home_variable: &'static str,
}

/// The rule that gave a start its account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    Moved,
    Kept,
    Asked,
    ForcedHome,
    HeldSeparately,
    Pinned,
    Project,
    Placed,
    Selected,
}

/// How an agent begins its conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    Fresh,
    /// With its transcript, if that could be looked for.
    Resume(ConversationId, Option<PathBuf>),
    Fork(ConversationId),
}

/// Where the rules send a start. It has not been checked that it can run there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chosen {
    /// `None` for a folder that no account owns.
    pub account: Option<AccountId>,
    pub reason: Reason,
}

impl Chosen {
    fn on(account: &AccountId, reason: Reason) -> Self {
        Self { account: Some(account.clone()), reason }
    }
}

/// Starting an agent takes one of these, and only [`resolve`] makes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    chosen: Chosen,
    saved: Option<Account>,
    home: PathBuf,
    opening: Opening,
}

impl Resolved {
    pub fn chosen(&self) -> &Chosen {
        &self.chosen
    }

    /// `None` for a folder that no account owns.
    pub fn account(&self) -> Option<&AccountId> {
        self.chosen().account.as_ref()
    }

    pub fn saved(&self) -> Option<&Account> {
        self.saved.as_ref()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn reason(&self) -> Reason {
        self.chosen.reason
    }

    pub fn opening(&self) -> &Opening {
        &self.opening
    }
}

/// The first half of [`resolve`], for knowing where an agent would go.
pub fn choose(ledger: &Ledger, disk: &dyn Disk, start: &Start<'_>) -> Result<Chosen, Failure> {
    Resolver::new(ledger, disk, start)?.choose()
}

/// Picks the account for a start, and checks that the agent can run there with its conversation.
pub fn resolve(ledger: &Ledger, disk: &dyn Disk, start: &Start<'_>) -> Result<Resolved, Failure> {
    let resolver = Resolver::new(ledger, disk, start)?;
    let chosen = resolver.choose()?;
    let saved = chosen.account.as_ref().and_then(|id| ledger.accounts.get(id));
    let home = start.forced_home.or(saved.map(|saved| &*saved.home)).unwrap_or(start.default_home);
    if let Some(id) = &chosen.account {
        resolver.check_account(id, chosen.reason, home)?;
    }
    // Such a CLI would run on its own login, whatever the account.
    if let (Some(_), Some(why)) = (saved, &start.cli.why_no_accounts) {
        return Err(Failure::refused(why));
    }
    let opening = resolver.opening(chosen.account.as_ref(), home)?;
    Ok(Resolved { chosen, saved: saved.cloned(), home: home.into(), opening })
}

struct Resolver<'a> {
    ledger: &'a Ledger,
    disk: &'a dyn Disk,
    start: &'a Start<'a>,
    provider: Provider,
    keep: Option<&'a Keep>,
}

impl<'a> Resolver<'a> {
    fn new(ledger: &'a Ledger, disk: &'a dyn Disk, start: &'a Start<'a>) -> Result<Self, Failure> {
        let record = start.record;
        if let Some(why) = &start.cli.why_unknown {
            return Err(Failure::refused(why));
        }
        if let Some(fault) = &ledger.accounts_fault {
            return Err(Failure::refused(format!("no account can be chosen: {fault}")));
        }
        if let Some(aside) = &ledger.accounts_set_aside
            && ledger.accounts.saved.is_empty()
            && record.asked_account.is_none()
        {
            return Err(Failure::refused(format!(
                "the list of accounts was damaged, so the selected one is not known; mend {} and name it accounts.json again, or delete it, or give --account",
                aside.display()
            )));
        }
        if let (Some(_), Err(fault)) = (&record.conversation, ledger.index()) {
            return Err(Failure::refused(format!(
                "this conversation may be kept, but the kept index is unavailable: {fault}"
            )));
        }
        if let Some(fault) = record.conversation.as_ref().and_then(|id| ledger.newer_index_naming(id))
            && record.asked_account.is_none()
        {
            return Err(Failure::refused(format!(
                "this conversation is kept, but {fault}, or resume it with --account"
            )));
        }
        Ok(Self { ledger, disk, start, provider: record.provider, keep: ledger.keep_of(record) })
    }

    fn name<'n>(&'n self, id: &'n AccountId) -> &'n str {
        let remembered = self.keep.filter(|keep| keep.account == *id).map(|keep| &*keep.account_name);
        self.ledger.accounts.name(id).or(remembered).unwrap_or(id)
    }

    /// The rules, strongest first.
    fn choose(&self) -> Result<Chosen, Failure> {
        let promised = self.promised()?;
        if let Some(folder) = self.start.forced_home {
            let account = self.owner_of(folder, promised.and_then(|promised| promised.account))?;
            return Ok(Chosen { account, reason: Reason::ForcedHome });
        }
        if let Some(promised) = promised {
            return Ok(promised);
        }
        if let Some(holder) = self.holder() {
            return Ok(Chosen::on(holder, Reason::HeldSeparately));
        }
        if self.is_held_by_default() {
            return Ok(Chosen::on(&AccountId::default(), Reason::HeldSeparately));
        }
        if let Some(pinned) = self.pinned() {
            return Ok(Chosen::on(pinned, Reason::Pinned));
        }
        if let Some(account) = self.project_account()? {
            return Ok(Chosen::on(&account, Reason::Project));
        }
        if let Some(placed) = self.start.placement {
            return Ok(Chosen::on(placed, Reason::Placed));
        }
        Ok(Chosen::on(&self.selection()?, Reason::Selected))
    }

    /// The account that the user has named for this agent, by a move, a keep or `--account`.
    fn promised(&self) -> Result<Option<Chosen>, Failure> {
        let asked = match &self.start.record.asked_account {
            Some(name) => Some(self.ledger.accounts.named(self.provider, name)?),
            None => None,
        };
        let kept = self.keep.map(|keep| &keep.account);
        if let (Some(kept), Some(asked)) = (kept, &asked)
            && kept != asked
        {
            return Err(Failure::refused(format!(
                "the conversation is kept on {:?}, not {:?}; start it without --account and use \"orca-tui move\", or release it",
                self.name(kept),
                self.name(asked)
            )));
        }
        Ok(match (self.start.moving_to, kept, &asked) {
            (Some(moving_to), ..) => Some(Chosen::on(moving_to, Reason::Moved)),
            (None, Some(kept), _) => Some(Chosen::on(kept, Reason::Kept)),
            (None, None, Some(asked)) => Some(Chosen::on(asked, Reason::Asked)),
            (None, None, None) => None,
        })
    }

    fn pinned(&self) -> Option<&AccountId> {
        let record = self.start.record;
        // A chat stays on its first account until it is moved, whatever is selected meanwhile.
        let first_account = if record.chat.is_some() { record.account.as_ref() } else { None };
        first_account.or(record.pinned.as_ref()).filter(|id| self.ledger.accounts.name(id).is_some())
    }

    /// An account that went without being removed took the selection with it, and the default is no safe guess.
    fn selection(&self) -> Result<AccountId, Failure> {
        let accounts = &self.ledger.accounts;
        let provider = self.provider;
        let has_vanished = self.start.record.account.as_ref().is_some_and(|last| accounts.name(last).is_none());
        if has_vanished && !accounts.selected.contains_key(&provider) {
            return Err(Failure::refused(format!(
                "the account that it ran on is no longer saved; choose one with \"orca-tui account select {provider} NAME\""
            )));
        }
        Ok(accounts.selected(provider))
    }

    fn owner_of(&self, folder: &Path, promised: Option<AccountId>) -> Result<Option<AccountId>, Failure> {
        let is_it = |home: &Path| self.disk.real(home) == self.disk.real(folder);
        let saved = self.ledger.accounts.of(self.provider).find(|account| is_it(&account.home));
        let owner = saved.map(|account| account.id.clone()).or(is_it(self.start.default_home).then(AccountId::default));
        match promised {
            Some(id) if owner.as_ref() != Some(&id) => Err(Failure::refused(format!(
                "the agent must run on {:?}, but its home is set to {}; unset that variable, or release the keep",
                self.name(&id),
                folder.display()
            ))),
            _ => Ok(owner),
        }
    }

    fn subject(&self) -> Option<&ConversationId> {
        self.start.record.fork_of.as_ref().or(self.start.record.conversation.as_ref())
    }

    /// Whether the conversation is the System default's, and no other account can see it.
    fn is_held_by_default(&self) -> bool {
        let Some(id) = self.subject() else { return false };
        let record = self.start.record;
        let ran_there = record.had_turn && record.account.as_ref().is_some_and(AccountId::is_default);
        if self.start.cli.is_built_in && self.start.cli.can_move {
            return false;
        }
        match self.disk.transcript(self.provider, self.start.default_home, id) {
            Transcript::Found(_) => !self.start.cli.can_move,
            Transcript::Untold | Transcript::Absent | Transcript::Unreadable(_) => ran_there,
        }
    }

    /// The separate account that has the conversation's transcript.
    fn holder(&self) -> Option<&AccountId> {
        let id = self.subject()?;
        let last = self.start.record.account.as_ref();
        // If its folder cannot be read, the account that it last ran on still has it.
        let holds = |account: &&Account| match self.disk.transcript(self.provider, &account.home, id) {
            Transcript::Found(_) => true,
            _ => self.start.record.had_turn && last == Some(&account.id),
        };
        let holder = self.ledger.accounts.of(self.provider).filter(|account| account.is_separate()).find(holds)?;
        Some(&holder.id)
    }

    fn project_account(&self) -> Result<Option<AccountId>, Failure> {
        if self.start.projects.is_empty() {
            return Ok(None);
        }
        let cwd = &self.start.record.cwd;
        let longest = |cwd: PathBuf| {
            let naming = self
                .start
                .projects
                .iter()
                .filter_map(|project| Some((project.account(self.provider)?, self.disk.real(&project.path))));
            naming.filter(|(_, path)| cwd.starts_with(path)).max_by_key(|(_, path)| path.components().count())
        };
        let in_main = self.disk.in_main_checkout(cwd);
        let longest = in_main.clone().unwrap_or_default().and_then(longest).or_else(|| longest(self.disk.real(cwd)));
        // The main checkout's project would come first, so any that names another account leaves it in doubt.
        let found = longest.as_ref().map(|(name, _)| *name);
        let mut named = self.start.projects.iter().filter_map(|project| project.account(self.provider));
        if let Err(why) = in_main
            && named.any(|name| Some(name) != found)
        {
            let folder = cwd.display();
            return Err(Failure::refused(format!(
                "a [[project]] may cover the main checkout of {folder}, which cannot be found: {why}; mend that, or give --account"
            )));
        }
        let Some((name, path)) = longest else { return Ok(None) };
        let explain =
            |unknown| Failure::refused(format!("the [[project]] for {} cannot be followed: {unknown}", path.display()));
        self.ledger.accounts.named(self.provider, name).map(Some).map_err(explain)
    }

    fn check_account(&self, id: &AccountId, reason: Reason, home: &Path) -> Result<(), Failure> {
        let name = self.name(id);
        let provider = self.provider;
        let keep = self.keep.filter(|keep| keep.account == *id && reason != Reason::Moved);
        let (cause, fix) = if self.ledger.being_removed.contains(id) {
            ("which is being removed".into(), "wait for that to finish".into())
        } else if id.is_default() {
            let Some(keep) = keep.filter(|keep| self.disk.real(&keep.home) != self.disk.real(home)) else {
                return Ok(());
            };
            let cause = format!("whose home was {}, and is {} here", keep.home.display(), home.display());
            (cause, format!("set {} as it was", self.start.cli.home_variable))
        } else if self.ledger.accounts.get(id).is_none() {
            ("which is no longer saved".into(), "choose another account".into())
        } else if let Some(fault) = self.disk.folder_fault(home) {
            let quoted = crate::protocol::command::spelled::for_shell(name);
            (
                format!("whose folder {} {fault}", home.display()),
                format!("sign in again with \"orca-tui account login {provider} {quoted}\""),
            )
        } else {
            return Ok(());
        };
        Err(Failure::refused(match keep {
            Some(_) => format!("the conversation is kept on {name:?}, {cause}; {fix}, or release it"),
            None => format!("the agent would run on {name:?}, {cause}; {fix}"),
        }))
    }

    /// Whether a conversation that cannot be looked for is as much on one account as on the other.
    fn sees_the_same(&self, last: Option<&AccountId>, next: Option<&AccountId>) -> bool {
        let is_shared = |id: Option<&AccountId>| {
            id.and_then(|id| self.ledger.accounts.get(id)).is_some_and(|account| !account.is_separate())
        };
        last.is_none() || last == next || (is_shared(last) && is_shared(next))
    }

    fn opening(&self, account: Option<&AccountId>, home: &Path) -> Result<Opening, Failure> {
        let record = self.start.record;
        let Some(id) = self.subject() else { return Ok(Opening::Fresh) };
        let indexed = self.ledger.index().ok().and_then(|index| index.get(self.provider, id));
        let has_history = record.had_turn || record.fork_of.is_some() || indexed.is_some_and(|kept| kept.had_turn);
        let name = account.map_or("an unknown account", |id| self.name(id));
        let refuse = |cause: String| Err(Failure::refused(format!("conversation {}:{id} {cause}", self.provider)));
        match self.disk.transcript(self.provider, home, id) {
            Transcript::Found(_) if record.fork_of.is_some() => Ok(Opening::Fork(id.clone())),
            Transcript::Found(path) => Ok(Opening::Resume(id.clone(), Some(path))),
            Transcript::Absent | Transcript::Untold if !has_history => Ok(Opening::Fresh),
            Transcript::Untold if self.sees_the_same(record.account.as_ref(), account) => {
                Ok(Opening::Resume(id.clone(), None))
            }
            Transcript::Untold => refuse(format!("cannot be seen from {name:?}; use the account that it ran on")),
            Transcript::Unreadable(why) => {
                refuse(format!("cannot be looked for on {name:?}: {why}; repair that folder"))
            }
            Transcript::Absent if self.keep.is_some_and(|keep| Some(&keep.account) == account) => refuse(format!(
                "is kept on {name:?}, but its transcript is gone; put it back, or release it and start a new agent"
            )),
            Transcript::Absent => {
                let holder = self.holder().filter(|&holder| Some(holder) != account);
                refuse(match holder.or(account.filter(|id| self.ledger.accounts.is_separate(id))) {
                    Some(separate) => format!(
                        "cannot be seen from {name:?}, because {:?} is separate and shares no conversations; use an account that has it",
                        self.name(separate)
                    ),
                    None => {
                        format!(
                            "has no transcript on {name:?}; \"orca-tui history\" lists those that can be resumed, and \"account add --home\" adopts a folder that has others"
                        )
                    }
                })
            }
        }
    }
}
