mod balance;
mod keeping;
mod model;
mod resolving;
mod week;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::*;
use crate::agents::registry;
use crate::config::Project;
use crate::protocol::{AccountId, Conversation, ConversationId, Failure, PaneId, Provider};
use crate::store::{self, Document, Unusable};

const DEFAULT_HOME: &str = "/default";
const PANE: PaneId = PaneId(1);

fn id<T: std::str::FromStr<Err = String>>(text: &str) -> T {
    text.parse().unwrap()
}

fn conversation(text: &str) -> Conversation {
    Conversation { provider: Provider::CLAUDE, id: id(text) }
}

/// Homes named `/separate...` have a store of their own, and all others share one.
#[derive(Default)]
struct FakeDisk {
    missing_homes: BTreeSet<PathBuf>,
    transcripts: BTreeSet<(PathBuf, ConversationId)>,
}

fn store_of(home: &Path) -> PathBuf {
    if home.to_string_lossy().starts_with("/separate") { home.into() } else { DEFAULT_HOME.into() }
}

impl Disk for FakeDisk {
    fn folder_fault(&self, folder: &Path) -> Option<String> {
        self.missing_homes.contains(folder).then(|| "is missing".into())
    }

    fn transcript(&self, _: Provider, home: &Path, id: &ConversationId) -> Transcript {
        if self.transcripts.contains(&(store_of(home), id.clone())) {
            Transcript::Found(home.join(&**id))
        } else {
            Transcript::Absent
        }
    }

    fn real(&self, path: &Path) -> PathBuf {
        path.strip_prefix("/link").map_or(path.into(), |rest| Path::new("/work/sub").join(rest))
    }
}

/// A ledger with the accounts `a`, `b` and `separate`, of which `a` is selected.
struct World {
    ledger: Ledger,
    disk: FakeDisk,
    projects: Vec<Project>,
    placement: Option<AccountId>,
    forced_home: Option<PathBuf>,
    default_home: PathBuf,
}

impl World {
    fn new() -> Self {
        let mut world = Self {
            ledger: Ledger::default(),
            disk: FakeDisk::default(),
            projects: Vec::new(),
            placement: None,
            forced_home: None,
            default_home: DEFAULT_HOME.into(),
        };
        for name in ["a", "b", "separate"] {
            world.add(name);
        }
        world.select("a");
        world
    }

    fn add(&mut self, name: &str) {
        let sharing = if name.starts_with("separate") { Sharing::Separate } else { Sharing::Shared };
        let home = Path::new("/").join(name);
        let default_home = DEFAULT_HOME.into();
        let account = Account {
            id: id(name),
            provider: Provider::CLAUDE,
            name: id(name),
            home,
            sharing,
            default_home,
            gateway: None,
        };
        self.ledger.accounts_mut().unwrap().saved.push(account);
    }

    fn select(&mut self, name: &str) {
        self.ledger.select(Provider::CLAUDE, id(name)).unwrap();
    }

    fn resolve(&self, record: &LaunchRecord, moving_to: Option<&AccountId>) -> Result<Resolved, Failure> {
        let forced_home = self.forced_home.as_deref();
        let placement = self.placement.as_ref();
        resolve(
            &self.ledger,
            &self.disk,
            &Start {
                record,
                default_home: &self.default_home,
                forced_home,
                moving_to,
                placement,
                projects: &self.projects,
                cli: registry::traits_of(record.provider),
            },
        )
    }

    /// Starts a pane's agent again, and returns its account or the refusal.
    fn start(&mut self, pane: PaneId, moving_to: Option<&str>) -> Result<String, String> {
        let record = self.ledger.record(pane).unwrap().clone();
        let resolved = self.resolve(&record, moving_to.map(id).as_ref()).map_err(|refusal| refusal.message)?;
        self.ledger.started(pane, &resolved, record.conversation);
        Ok(resolved.account().map_or("unknown".into(), ToString::to_string))
    }

    fn open(&mut self, pane: PaneId, change: impl FnOnce(&mut LaunchRecord)) -> Result<String, String> {
        let mut record = LaunchRecord::new(Provider::CLAUDE, "/project".into(), Vec::new());
        change(&mut record);
        self.ledger.open(pane, record);
        self.start(pane, None)
    }

    fn resume(&mut self, pane: PaneId, name: &str) -> Result<String, String> {
        self.open(pane, |record| {
            record.conversation = Some(id(name));
            record.had_turn = true;
        })
    }

    fn take_turn(&mut self, pane: PaneId, name: &str) {
        self.ledger.identify(pane, id(name), None);
        self.ledger.turn_began(pane);
        self.disk.transcripts.insert((store_of(self.ledger.record(pane).unwrap().home.as_ref().unwrap()), id(name)));
    }

    fn keep(&mut self, pane: PaneId, account: &str) {
        let existing = self.ledger.keep_of(self.ledger.record(pane).unwrap()).cloned();
        self.ledger.keep_pane(pane, self.ledger.new_keep(&id(account), DEFAULT_HOME.as_ref(), existing.as_ref()));
    }

    /// `PANE` has had a turn of conversation `one`, on `a`, and is kept there.
    fn with_kept() -> Self {
        let mut world = Self::new();
        world.open(PANE, |_| {}).unwrap();
        world.take_turn(PANE, "one");
        world.keep(PANE, "a");
        world
    }

    fn kept(&self) -> Vec<String> {
        self.ledger
            .index()
            .unwrap()
            .sorted()
            .into_iter()
            .map(|(_, id, kept)| format!("{id} on {}", kept.keep.account))
            .collect()
    }

    fn status(&self, pane: PaneId) -> KeepStatus {
        self.ledger.keep_status(self.ledger.record(pane).unwrap(), true)
    }

    /// Only what the files hold is left.
    fn reboot(&mut self) {
        fn through_disk<D: Document>(document: &D) -> D {
            serde_json::from_slice(&store::encode(document).unwrap()).unwrap()
        }
        let before = std::mem::take(&mut self.ledger);
        self.ledger.accounts = Arc::new(through_disk(&*before.accounts));
        self.ledger.records = Arc::new(through_disk(&*before.records));
        self.ledger.load_index(Ok(through_disk(&**before.index().unwrap())));
    }
}

fn unreadable() -> Unusable {
    Unusable::Unreadable("index".into(), "permission denied".into())
}

fn on(account: &str) -> Result<String, String> {
    Ok(account.into())
}

#[track_caller]
fn assert_refused(result: Result<String, String>, words: &[&str]) {
    let refusal = result.unwrap_err();
    assert!(words.iter().all(|word| refusal.contains(word)), "{refusal}");
}
