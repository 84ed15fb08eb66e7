//! Makes a conversation outlast the CLI's clean-up, which deletes whatever has not been written for some days.
//!
//! Beside the transcript `ID.jsonl`, the folder `ID.held` has a hard link to each of the conversation's files. So no
//! file's time changes, and nothing has to run while the clean-up does. A link's change time tells when its file was
//! deleted, and so how old it was then.
//!
//! The clean-up deletes the folder `ID` together with the transcript, and leaves `ID.held`. A user who deletes the
//! transcript leaves a witness in `ID`, or takes `ID.held` too.
//!
//! Nothing of ours may be in an adopted home. Its `ID.held` folders are on a *shelf* in the server's state folder, and
//! it has no witnesses.

mod clean_up;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::plans;
use crate::agents::claude::{Claude, FACTS};
use crate::agents::disk::{entries, is_folder};
use crate::agents::home::{Holds, shelf_path};
use crate::protocol::ConversationId;
use crate::store::{create_private_dir, create_private_file};

const HELD: &str = "held";
const TRANSCRIPT: &str = "transcript";
const WITNESS: &str = ".orca-tui-witness";
/// Ends the links to the other files, so that nothing takes one for a transcript.
const LINK: &str = ".link";

/// The clean-up deletes a transcript and its folder within this many seconds of each other.
const SAME_MOMENT_SECONDS: i64 = 2;
/// How long a clean-up that has just taken a transcript is given to take its folder.
const SWEEP_PATIENCE: Duration = Duration::from_millis(200);

impl Holds for Claude {
    fn hold(&self, home: &Path, is_adopted: bool, ids: &[&ConversationId]) {
        if is_adopted && let Err(error) = make_shelf(home) {
            tracing::warn!("cannot hold the conversations of {}: {error:#}", home.display());
            return;
        }
        for hold in find(home, Some(ids)) {
            hold.attempt("hold", Hold::renew);
        }
    }

    fn let_go(&self, home: &Path, ids: &[&ConversationId]) {
        for hold in find(home, Some(ids)).iter().filter(|hold| hold.folder().exists()) {
            hold.attempt("let go of", Hold::end);
        }
    }

    fn bring_back(&self, home: &Path, only: Option<&ConversationId>) {
        let ids = only.map(|id| [id]);
        for hold in find(home, ids.as_ref().map(|ids| &ids[..])).iter().filter(|hold| hold.folder().exists()) {
            hold.attempt("bring back", Hold::bring_back);
        }
    }

    fn bring_back_at(&self, home: &Path, transcript: &Path) {
        let Some(project) = transcript.parent().and_then(Path::file_name) else { return };
        let Some(id) = transcript.file_stem().and_then(|id| id.to_str()) else { return };
        let hold = Hold::new(home, shelf_of(home).as_deref(), project, id);
        if hold.folder().exists() {
            hold.attempt("bring back", Hold::bring_back);
        }
    }
}

fn make_shelf(home: &Path) -> anyhow::Result<()> {
    Ok(create_private_dir(&shelf_path(home)?)?)
}

/// `None` for a home whose holds are beside its transcripts.
fn shelf_of(home: &Path) -> Option<PathBuf> {
    shelf_path(home).ok().filter(|shelf| shelf.is_dir())
}

/// The places of these conversations, or of all that are held.
fn find<'a>(home: &'a Path, ids: Option<&[&ConversationId]>) -> Vec<Hold<'a>> {
    let wanted: Option<BTreeSet<&str>> = ids.map(|ids| ids.iter().map(|id| &***id).collect());
    let shelf = shelf_of(home);
    let mut projects = entries(&home.join(FACTS.store[0])).unwrap_or_default();
    if let Some(shelf) = &shelf {
        projects.extend(entries(shelf).unwrap_or_default());
    }
    let mut found = BTreeSet::new();
    for project in projects.iter().filter(|entry| is_folder(entry)) {
        if let Some([id]) = ids {
            if [HELD, "jsonl"].iter().any(|kind| project.path().join(format!("{id}.{kind}")).exists()) {
                found.insert((project.file_name(), id.to_string()));
            }
            continue;
        }
        for entry in entries(&project.path()).unwrap_or_default() {
            let name = entry.file_name();
            let Some((id, kind)) = name.to_str().and_then(|name| name.rsplit_once('.')) else { continue };
            let suits = match &wanted {
                Some(wanted) => wanted.contains(id) && (kind == HELD || kind == "jsonl"),
                None => kind == HELD,
            };
            if suits {
                found.insert((project.file_name(), id.to_owned()));
            }
        }
    }
    found.iter().map(|(project, id)| Hold::new(home, shelf.as_deref(), project, id)).collect()
}

/// One conversation's place in the store.
struct Hold<'a> {
    home: &'a Path,
    project: PathBuf,
    /// The project's folder on the shelf, if the home has one.
    shelf: Option<PathBuf>,
    id: String,
}

impl<'a> Hold<'a> {
    fn new(home: &'a Path, shelf: Option<&Path>, project: &OsStr, id: &str) -> Self {
        Self {
            home,
            project: home.join(FACTS.store[0]).join(project),
            shelf: shelf.map(|shelf| shelf.join(project)),
            id: id.into(),
        }
    }

    fn folder(&self) -> PathBuf {
        self.shelf.as_ref().unwrap_or(&self.project).join(format!("{}.{HELD}", self.id))
    }

    fn transcript(&self) -> PathBuf {
        self.project.join(format!("{}.jsonl", self.id))
    }

    fn witness(&self) -> PathBuf {
        self.project.join(&self.id).join(WITNESS)
    }

    /// A start and the server's own round can meet on one conversation.
    fn attempt(&self, verb: &str, work: impl FnOnce(&Self) -> io::Result<()>) {
        let lock = File::open(self.shelf.as_deref().and_then(Path::parent).unwrap_or(&self.project));
        if let Ok(folder) = &lock {
            // Some file systems have no locks.
            let _ = folder.lock();
        }
        if let Err(error) = work(self) {
            tracing::warn!("cannot {verb} {}: {error}", self.transcript().display());
        }
    }

    /// Links to the conversation's files as they are now.
    fn renew(&self) -> io::Result<()> {
        self.bring_back()?;
        if !self.transcript().is_file() {
            return Ok(());
        }
        if self.shelf.is_none() {
            create_private_file(&self.witness())?;
            relink(&self.witness(), &self.folder().join(WITNESS))?;
        }
        relink(&self.transcript(), &self.folder().join(TRANSCRIPT))?;

        let mut files = Vec::new();
        collect_files(&self.project.join(&self.id), &mut files);
        for folder in ["file-history", "tasks"] {
            collect_files(&self.home.join(folder).join(&self.id), &mut files);
        }
        if let Some(plan) = plans::name_in(&self.transcript()) {
            collect_files(&self.home.join(plans::FOLDER).join(plan), &mut files);
        }
        for file in files.iter().filter(|file| !file.ends_with(WITNESS)) {
            let Some(path) = file.strip_prefix(self.home).ok().and_then(Path::to_str) else { continue };
            let name = path.replace('%', "%25").replace('/', "%2F") + LINK;
            // The conversation resumes without one that is on another disk, or whose name is too long.
            let _ = relink(file, &self.folder().join(name));
        }
        Ok(())
    }

    /// The links to files other than the transcript, each with where its file belongs.
    fn companions(&self) -> io::Result<BTreeMap<PathBuf, PathBuf>> {
        let place = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            let path = PathBuf::from(name.to_str()?.strip_suffix(LINK)?.replace("%2F", "/").replace("%25", "%"));
            let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            is_inside.then(|| (entry.path(), self.home.join(path)))
        };
        Ok(entries(&self.folder())?.iter().filter_map(place).collect())
    }

    /// Puts back what the clean-up took, and forgets what anybody else deleted.
    fn bring_back(&self) -> io::Result<()> {
        let link = self.folder().join(TRANSCRIPT);
        let Ok(held) = link.metadata() else { return Ok(()) };
        let transcript = self.transcript();
        let is_there = transcript.try_exists()?;
        let is_swept = !is_same_file(&held, &transcript) && self.was_swept(&held);
        if !is_there && !is_swept {
            return self.end();
        }
        for (link, file) in self.companions()? {
            if file.try_exists()? {
                continue;
            }
            let held = link.metadata()?;
            if is_swept || (held.nlink() == 1 && clean_up::was_due(self.home, &held)) {
                relink(&link, &file)?;
            } else if held.nlink() == 1 {
                fs::remove_file(link)?;
            }
        }
        if !is_swept {
            return Ok(());
        }
        if self.shelf.is_none() {
            // First, so that the transcript is never without it.
            relink(&self.folder().join(WITNESS), &self.witness())?;
        }
        if is_there {
            return rejoin(&link, &transcript);
        }
        // The clean-up takes a project's folder once it is empty.
        create_private_dir(&self.project)?;
        fs::hard_link(link, transcript)
    }

    fn was_swept(&self, transcript: &Metadata) -> bool {
        if !clean_up::was_due(self.home, transcript) {
            return false;
        }
        if self.shelf.is_some() {
            // With no witness to tell who deleted it, it is better back than lost.
            return true;
        }
        let is_recent = jiff::Timestamp::now().as_second() - transcript.ctime() <= SAME_MOMENT_SECONDS;
        if is_recent && self.witness().exists() {
            std::thread::sleep(SWEEP_PATIENCE);
        }
        let Ok(witness) = self.folder().join(WITNESS).metadata() else { return false };
        !self.witness().exists() && witness.ctime() <= transcript.ctime() + SAME_MOMENT_SECONDS
    }

    fn end(&self) -> io::Result<()> {
        if let Some(shelf) = &self.shelf {
            fs::remove_dir_all(self.folder())?;
            // It may have the project's other conversations.
            let _ = fs::remove_dir(shelf);
            return Ok(());
        }
        // The clean-up may have taken these, and the CLI may have files of its own in the folder.
        let _ = fs::remove_file(self.witness());
        let _ = fs::remove_dir(self.project.join(&self.id));
        fs::remove_dir_all(self.folder())
    }
}

fn is_same_file(one: &Metadata, other: &Path) -> bool {
    other.metadata().is_ok_and(|other| (one.dev(), one.ino()) == (other.dev(), other.ino()))
}

/// Makes `link` another name for `file`, in place of what it was.
fn relink(file: &Path, link: &Path) -> io::Result<()> {
    if is_same_file(&file.metadata()?, link) {
        return Ok(());
    }
    let folder = link.parent().unwrap_or(link);
    create_private_dir(folder)?;
    let fresh = tempfile::Builder::new().make_in(folder, |fresh| fs::hard_link(file, fresh))?;
    fresh.persist(link)?;
    Ok(())
}

fn collect_files(path: &Path, files: &mut Vec<PathBuf>) {
    let Ok(found) = path.symlink_metadata() else { return };
    if found.is_file() {
        files.push(path.into());
    } else if found.is_dir() {
        for entry in entries(path).unwrap_or_default() {
            collect_files(&entry.path(), files);
        }
    }
}

/// An agent whose transcript was taken while it ran has begun another, which holds only the later turns.
fn rejoin(earlier: &Path, transcript: &Path) -> io::Result<()> {
    // Then the user has put a copy back.
    if fs::read(transcript)?.starts_with(&fs::read(earlier)?) {
        return Ok(());
    }
    let mut later = File::open(transcript)?;
    let mut whole = File::options().append(true).open(earlier)?;
    io::copy(&mut later, &mut whole)?;
    relink(earlier, transcript)?;
    // What the agent wrote meanwhile.
    io::copy(&mut later, &mut whole)?;
    Ok(())
}
