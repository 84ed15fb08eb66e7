//! Snapshots of a checkout at the start and the end of an agent's turn.
//!
//! A snapshot is a tree in a store of the pane's own, so the repository gets no object and no ref. No turn waits for one:
//! a file that the agent was quicker to change is taken from the snapshot before.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::comparing::{Checkout, Use};
use super::scratch::{Scratch, nul_ended};
use super::{Git, SUBMODULE, paths_in};
use crate::changes::Counts;
use crate::protocol::{Env, PaneId};
use crate::store::{self, Document, create_private_file};

const MAX_UNCOMMITTED_FILES: usize = 50_000;
const MAX_UNCOMMITTED_BYTES: u64 = 256 << 20;
/// The kernel stamps files by a clock that is up to one tick behind.
const TICK: SignedDuration = SignedDuration::from_millis(4);
/// Some file systems keep times only to the second, or to two.
const COARSEST_TIME: SignedDuration = SignedDuration::from_secs(2);

/// An agent's latest turn, as the supervisor knows it.
#[derive(Clone, Copy)]
pub struct Turn {
    pub began_at: Timestamp,
    pub is_over: bool,
}

#[derive(Clone, Serialize, Deserialize)]
struct Snapshot {
    tree: String,
    began_at: Timestamp,
    finished_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct RecordedTurn {
    began_at: Timestamp,
    start: String,
    end: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Record {
    root: PathBuf,
    turn: Option<RecordedTurn>,
    /// The last two, oldest first. The newer may have overlapped the start of a turn.
    recent: Vec<Snapshot>,
}

impl Document for Record {
    const FILE: &str = "snapshots.json";
}

/// One pane's snapshots, which nobody else has while this lasts.
pub struct Snapshots<'a> {
    checkout: &'a Checkout,
    git: Git<'a>,
    folder: PathBuf,
    record: Record,
    _lock: File,
}

fn home_in(state: &Path) -> PathBuf {
    state.join("snapshots")
}

/// Drops those of a pane that has closed, and any that an earlier pane has left.
pub fn forget(state: &Path, closed: PaneId, open: &[PaneId]) {
    // Most servers have none, and what cannot be dropped now is tried again at the next.
    for entry in fs::read_dir(home_in(state)).into_iter().flatten().flatten() {
        let pane = entry.file_name().to_str().and_then(|number| number.parse().ok()).map(PaneId);
        if pane.is_some_and(|pane| pane <= closed && !open.contains(&pane)) {
            let _turn = lock(&entry.path());
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn lock(folder: &Path) -> std::io::Result<File> {
    let file = create_private_file(&folder.join("lock"))?;
    file.lock()?;
    Ok(file)
}

impl<'a> Snapshots<'a> {
    /// This waits for whoever has them now.
    pub fn open(state: &Path, pane: PaneId, checkout: &'a Checkout, env: &'a Env) -> anyhow::Result<Self> {
        let folder = home_in(state).join(pane.0.to_string());
        let lock = lock(&folder).with_context(|| format!("cannot use {}", folder.display()))?;
        // A damaged record costs only the changes of one turn, and `changes` then says that it has none.
        let mut record: Record = store::read(&folder).unwrap_or_default();
        if record.root != checkout.root {
            record = Record { root: checkout.root.clone(), ..Record::default() };
        }
        Ok(Self { checkout, git: checkout.git(env), folder, record, _lock: lock })
    }

    /// The store that holds what the repository lacks of the trees.
    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    fn scratch(&self) -> anyhow::Result<Scratch<'a>> {
        Scratch::new(self.git)?.with_objects_in(&self.objects())
    }

    /// Takes a snapshot, which also serves for whichever end of `turn` is not on record yet. Returns its tree.
    pub fn take(&mut self, turn: Option<Turn>) -> anyhow::Result<String> {
        let began_at = Timestamp::now();
        let scratch = self.scratch()?.with_users_index()?;
        let files = self.uncommitted_files(&scratch)?;
        scratch.list(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &nul_ended(&files))?;
        let tree = scratch.ask(&["write-tree"])?;
        let snapshot = Snapshot { tree: tree.clone(), began_at, finished_at: Timestamp::now() };

        if let Some(turn) = turn {
            if self.record.turn.as_ref().is_none_or(|recorded| recorded.began_at < turn.began_at) {
                self.begin(turn.began_at, &snapshot, &scratch)?;
            }
            if let Some(recorded) = &mut self.record.turn
                && recorded.began_at == turn.began_at
                && turn.is_over
            {
                recorded.end.get_or_insert(tree.clone());
            }
        }
        self.record.recent.push(snapshot);
        self.record.recent.drain(..self.record.recent.len().saturating_sub(2));
        store::write_atomically(&self.folder.join(Record::FILE), &store::encode(&self.record)?)?;
        Ok(tree)
    }

    /// The trees before and after the last turn. One that is under way ends with the files as they are now.
    pub fn last_turn(&mut self, turn: Option<Turn>) -> anyhow::Result<Option<(String, String)>> {
        let now = self.take(turn)?;
        Ok(self.record.turn.as_ref().map(|turn| (turn.start.clone(), turn.end.clone().unwrap_or(now))))
    }

    pub fn patch(&self, from: &str, to: &str, purpose: Use) -> anyhow::Result<Vec<u8>> {
        self.scratch()?.list(&[&purpose.arguments("diff-tree")[..], &[from, to]].concat(), b"")
    }

    pub fn count(&self, from: &str, to: &str) -> anyhow::Result<Counts> {
        let args = ["-c", "core.bigFileThreshold=8m", "diff-tree", "-r", "--find-renames", "--numstat", from, to];
        let of_file = |line: &str| {
            // A binary file has dashes.
            let mut numbers = line.split('\t').map(|number| number.parse().unwrap_or(0));
            Counts { added: numbers.next().unwrap_or(0), removed: numbers.next().unwrap_or(0) }
        };
        Ok(self.scratch()?.ask(&args)?.lines().map(of_file).sum())
    }

    fn uncommitted_files(&self, scratch: &Scratch<'_>) -> anyhow::Result<Vec<PathBuf>> {
        let root = &self.checkout.root;
        let mut args = vec!["ls-files", "-z", "--modified"];
        // What is untracked in a whole home includes logins, and these very snapshots.
        let holds_home = self.git.env.get("HOME").is_some_and(|home| Path::new(home).starts_with(root));
        if !holds_home && !self.folder.starts_with(root) {
            args.extend(["--others", "--exclude-standard"]);
        }
        let mut files = paths_in(&scratch.list(&args, b"")?);
        // A file that has become a folder must go before what is in that can come.
        files.sort();
        // git lists another repository as a folder. Neither that nor a file that may not be read can be added.
        files.retain(|file| !file.as_os_str().as_bytes().ends_with(b"/") && !is_forbidden(&root.join(file)));
        let advice = "commit them, or have git ignore them";
        ensure!(files.len() <= MAX_UNCOMMITTED_FILES, "over 50,000 files are uncommitted; {advice}");
        let size = |file: &PathBuf| root.join(file).symlink_metadata().map_or(0, |found| found.len());
        if files.iter().map(size).sum::<u64>() > MAX_UNCOMMITTED_BYTES
            && let Some(largest) = files.iter().max_by_key(|file| size(file))
        {
            anyhow::bail!("over 256 MiB of files are uncommitted, the largest {}; {advice}", largest.display());
        }
        Ok(files)
    }

    /// `late` was taken after the turn began, and is in the index of `scratch`.
    fn begin(&mut self, began_at: Timestamp, late: &Snapshot, scratch: &Scratch<'_>) -> anyhow::Result<()> {
        let earlier = self.record.recent.iter().rfind(|snapshot| snapshot.finished_at <= began_at).cloned();
        let before = match &earlier {
            Some(snapshot) => snapshot.tree.clone(),
            None => self.git.head_or_empty_tree()?,
        };
        let differences = scratch.list(&["diff-tree", "-r", "-z", &before, &late.tree], b"")?;
        let fields: Vec<&[u8]> = differences.split(|&byte| byte == 0).collect();
        let mut put_back = Vec::new();
        for [entry, path] in fields.as_chunks().0 {
            // An entry is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`. A mode of zero takes a file out.
            let entry: Vec<&[u8]> = entry.split(|&byte| byte == b' ' || byte == b':').collect();
            if let [_, mode, new_mode, id, ..] = entry[..]
                && has_changed_since(&self.witness_of(path, new_mode), began_at - TICK)
            {
                put_back.extend([mode, b" ", id, b"\t", path, b"\0"].concat());
            }
        }
        let mut start = late.tree.clone();
        if !put_back.is_empty() {
            scratch.list(&["update-index", "--replace", "-z", "--index-info"], &put_back)?;
            start = scratch.ask(&["write-tree"])?;
        }
        self.record.turn = Some(RecordedTurn { began_at, start, end: None });
        self.drop_objects_before(self.record.recent.first().unwrap_or(late).began_at - COARSEST_TIME);
        Ok(())
    }

    /// The file whose time tells when an entry changed. A commit in a submodule leaves its folder as it is.
    fn witness_of(&self, path: &[u8], mode: &[u8]) -> PathBuf {
        let file = self.checkout.root.join(OsStr::from_bytes(path));
        if mode != SUBMODULE {
            return file;
        }
        Git { folder: &file, ..self.git }.own_file("logs/HEAD").unwrap_or(file)
    }

    /// git touches an object each time that a snapshot needs it, so one that is older is of no use.
    fn drop_objects_before(&self, time: Timestamp) {
        // What cannot be dropped now is tried again at the next turn.
        let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        for folder in entries(self.objects()).filter(|folder| folder.file_name().len() == 2) {
            for object in entries(folder.path()) {
                if object.metadata().is_ok_and(|found| found.mtime() < time.as_second()) {
                    let _ = fs::remove_file(object.path());
                }
            }
        }
    }
}

fn is_forbidden(file: &Path) -> bool {
    let readable = rustix::fs::access(file, rustix::fs::Access::READ_OK);
    !file.is_symlink() && readable.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

/// For a file that is gone, its nearest folder tells.
fn has_changed_since(file: &Path, time: Timestamp) -> bool {
    let nearest = file.ancestors().find_map(|place| place.symlink_metadata().ok());
    nearest
        .is_some_and(|found| (found.ctime(), found.ctime_nsec()) >= (time.as_second(), time.subsec_nanosecond().into()))
}
