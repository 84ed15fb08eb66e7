//! The private folder in which images wait for a CLI, and the rule by which they leave it.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};

use super::Image;
use crate::protocol::images::ImageName;
use crate::store::create_private_dir;

const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// An image this young may be in a composer, and Codex reads it only at Enter. So it never makes way for another.
const GRACE: Duration = Duration::from_secs(3600);
const MAX_STORE_BYTES: u64 = 500 << 20;

/// One server's images. All but [`Self::path_of`] and [`Self::is_empty`] can be slow, and are not for its loop.
#[derive(Clone)]
pub struct ImageStore {
    folder: PathBuf,
}

/// An image in the store, which is not removed for as long as this lives.
pub struct StoredImage {
    pub name: ImageName,
    _lock: File,
}

struct Entry {
    path: PathBuf,
    bytes: u64,
    age: Duration,
}

impl ImageStore {
    pub fn in_state(state: &Path) -> Self {
        Self { folder: state.join("images") }
    }

    pub fn path_of(&self, name: &ImageName) -> PathBuf {
        self.folder.join(name.to_string())
    }

    pub fn is_empty(&self) -> bool {
        fs::read_dir(&self.folder).map_or(true, |mut entries| entries.next().is_none())
    }

    pub fn put(&self, images: &[Image]) -> anyhow::Result<Vec<StoredImage>> {
        let folder = self.folder.display();
        let needed = images.iter().map(|image| image.bytes.len() as u64).sum();
        ensure!(
            self.make_room(needed),
            "{folder} is full with 500 MB of recent images; remove some, or wait for an hour"
        );
        create_private_dir(&self.folder)
            .and_then(|()| fs::set_permissions(&self.folder, Permissions::from_mode(0o700)))
            .with_context(|| format!("cannot create {folder}"))?;
        images.iter().map(|image| self.write(image).with_context(|| format!("cannot write in {folder}"))).collect()
    }

    /// For images that no command waits with.
    pub fn put_and_let_go(&self, images: &[Image]) -> anyhow::Result<Vec<ImageName>> {
        Ok(self.put(images)?.into_iter().map(|stored| stored.name).collect())
    }

    fn write(&self, image: &Image) -> std::io::Result<StoredImage> {
        let name = ImageName::random(image.format);
        let path = self.path_of(&name);
        let mut file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        // On a file system with no locks, its age alone protects it.
        let _ = file.lock_shared();
        if let Err(error) = file.write_all(&image.bytes) {
            // Failing that, it goes when it is old.
            let _ = fs::remove_file(&path);
            return Err(error);
        }
        Ok(StoredImage { name, _lock: file })
    }

    /// Removes the images whose time is up.
    pub fn sweep(&self) {
        self.make_room(0);
    }

    /// Returns whether that much more now fits.
    fn make_room(&self, needed: u64) -> bool {
        let mut entries = self.entries();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.age));
        let mut total = needed + entries.iter().map(|entry| entry.bytes).sum::<u64>();
        for entry in entries {
            if is_due(entry.age, total) && !is_held(&entry.path) && fs::remove_file(&entry.path).is_ok() {
                total -= entry.bytes;
            }
        }
        total <= MAX_STORE_BYTES
    }

    fn entries(&self) -> Vec<Entry> {
        let describe = |entry: fs::DirEntry| {
            entry.file_name().to_str()?.parse::<ImageName>().ok()?;
            let found = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            let age = found.modified().ok()?.elapsed().unwrap_or_default();
            Some(Entry { path: entry.path(), bytes: found.len(), age })
        };
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(describe).collect()
    }
}

fn is_due(age: Duration, total_bytes: u64) -> bool {
    age >= LIFETIME || (total_bytes > MAX_STORE_BYTES && age >= GRACE)
}

/// Whether a `prompt` still waits with it.
fn is_held(path: &Path) -> bool {
    let file = OpenOptions::new().write(true).open(path);
    file.is_ok_and(|file| matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)))
}
