//! Removing a worktree, and nothing with it that git or a build cannot bring back.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::notes::Note;
use super::standing::{Progress, Standing};
use super::{Git, SUBMODULE, Worktree};
use crate::protocol::Env;
use crate::store::create_private_dir;

/// Beside the worktree, so that a file gets there by a rename. No worktree's name begins with a dot.
const SET_ASIDE: &str = ".set-aside";
/// Folders that a tool makes again, by their names and by a file in them.
const BUILD_FOLDERS: [&str; 3] = ["node_modules", "__pycache__", ".next"];
const BUILD_MARKS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

/// The folders of a worktree that git's index names, from its root.
#[derive(Default)]
struct Tracked {
    /// Those with a tracked file somewhere in them.
    folders: BTreeSet<PathBuf>,
    submodules: Vec<PathBuf>,
}

impl Worktree {
    /// Fails if removing it would lose work, and says what. `pushed` is a commit that counts as landed.
    pub fn check_removable(&self, pushed: Option<&str>, env: &Env) -> anyhow::Result<()> {
        ensure!(!self.is_dirty(env)?, "it has uncommitted changes");
        for (tag, file) in self.entries(env, &["ls-files", "-z", "-v"], 2)? {
            let is_hidden = tag.is_ascii_lowercase() || (tag == b'S' && self.root.join(&file).exists());
            ensure!(!is_hidden, "git has been told not to look for changes in {}", file.display());
        }
        self.check_blind_spots(env)?;
        let head = Git { folder: &self.root, env }.ask(&["rev-parse", "HEAD"])?;
        let is_safe = pushed == Some(&head) || Standing::of(self, env)?.progress()? != Progress::Unlanded;
        ensure!(is_safe, "it has commits that are not merged into {}", self.main.display());
        Ok(())
    }

    /// git calls a worktree clean, and removes it, without a look at these.
    fn check_blind_spots(&self, env: &Env) -> anyhow::Result<()> {
        let tracked = self.tracked(env)?;
        for submodule in &tracked.submodules {
            let is_empty = match fs::read_dir(self.root.join(submodule)) {
                Ok(mut entries) => entries.next().is_none(),
                Err(error) => error.kind() == ErrorKind::NotFound,
            };
            ensure!(is_empty, "the submodule {} has files in it", submodule.display());
        }
        for folder in &tracked.folders {
            let is_repository = self.root.join(folder).join(".git").symlink_metadata().is_ok();
            ensure!(!is_repository, "{} holds a repository of its own", folder.display());
        }
        Ok(())
    }

    fn tracked(&self, env: &Env) -> anyhow::Result<Tracked> {
        let mut tracked = Tracked::default();
        // Each entry is `MODE OBJECT STAGE`, a tab, and the path.
        for entry in (Git { folder: &self.root, env }).list(&["ls-files", "-z", "--stage"])?.split(|&byte| byte == 0) {
            let Some(tab) = memchr::memchr(b'\t', entry) else { continue };
            let file = Path::new(OsStr::from_bytes(&entry[tab + 1..]));
            if entry.starts_with(SUBMODULE) {
                tracked.submodules.push(file.into());
            }
            for folder in file.ancestors().skip(1).filter(|folder| folder.file_name().is_some()) {
                if !tracked.folders.insert(folder.into()) {
                    break;
                }
            }
        }
        Ok(tracked)
    }

    /// Removes it, unless that would lose work. Its branch stays. Returns where its ignored files went, if it had any.
    pub fn remove(&self, pushed: Option<&str>, env: &Env) -> anyhow::Result<Option<PathBuf>> {
        self.check_removable(pushed, env)?;
        if let Some(branch) = self.branch(env)? {
            // Without it, a conversation that is resumed finds its branch by the folder's name.
            let _ = Note::Folder.write(Git { folder: &self.main, env }, &branch, &self.root.to_string_lossy());
        }
        let home = self.root.parent().context("it is the root folder")?;
        let name = self.root.file_name().unwrap_or_default().display();
        let aside = home.join(SET_ASIDE).join(format!("{name}-{}", jiff::Timestamp::now().strftime("%F-%H%M%S%.3f")));
        let ignored = self.ignored_files(env)?;
        let main = Git { folder: &self.main, env };
        let removed = move_all(&ignored, &self.root, &aside)
            .and_then(|()| main.ask(&["worktree", "remove", "--", &self.root.to_string_lossy()]));
        if let Err(error) = removed {
            let mut moved = ignored;
            moved.retain(|file| aside.join(file).symlink_metadata().is_ok());
            move_all(&moved, &aside, &self.root)
                .with_context(|| format!("{error:#}; its ignored files are in {}", aside.display()))?;
            return Err(error);
        }
        if self.is_ours(env) {
            // This fails, as it should, unless that was the last one.
            let _ = fs::remove_dir(home);
        }
        Ok((!ignored.is_empty()).then_some(aside))
    }

    /// What git ignores, but for build output. A folder stands for all that is in it.
    fn ignored_files(&self, env: &Env) -> anyhow::Result<Vec<PathBuf>> {
        let args = ["status", "--porcelain", "-z", "--untracked-files=normal", "--ignored=matching"];
        let tracked = self.tracked(env)?;
        let mut files = Vec::new();
        for (tag, file) in self.entries(env, &args, 3)? {
            if tag == b'!' && !self.is_built(&file, &tracked) {
                files.push(file);
            }
        }
        Ok(files)
    }

    /// A build that is made among the sources leaves its mark there, beside files of the user's.
    fn is_built(&self, file: &Path, tracked: &Tracked) -> bool {
        let is_untracked = |folder: &&Path| folder.file_name().is_some() && !tracked.folders.contains(*folder);
        file.ancestors().take_while(is_untracked).any(|folder| {
            BUILD_FOLDERS.iter().any(|name| folder.ends_with(name))
                || BUILD_MARKS.iter().any(|mark| self.root.join(folder).join(mark).is_file())
        })
    }

    /// Reads a list whose entries each have a tag, and then a path that begins at `path_at`.
    fn entries(&self, env: &Env, args: &[&str], path_at: usize) -> anyhow::Result<Vec<(u8, PathBuf)>> {
        let entry = |bytes: &[u8]| {
            let path = Path::new(OsStr::from_bytes(bytes.get(path_at..)?));
            Some((*bytes.first()?, path.components().collect()))
        };
        Ok(Git { folder: &self.root, env }.list(args)?.split(|&byte| byte == 0).filter_map(entry).collect())
    }
}

fn move_all(files: &[PathBuf], from: &Path, to: &Path) -> anyhow::Result<()> {
    for file in files {
        let place = to.join(file);
        let moved = create_private_dir(place.parent().unwrap_or(to)).and_then(|()| fs::rename(from.join(file), &place));
        moved.with_context(|| format!("cannot move {} to {}", file.display(), to.display()))?;
    }
    Ok(())
}
