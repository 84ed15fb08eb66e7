//! One state file: what it holds on disk, and whether it can be read and written.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::store::{self, Document, Unusable};

/// Tells one state of a file from another without reading it.
type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// Writes one file. It is run off the loop.
pub type Write = Box<dyn FnOnce() -> Written + Send>;

/// How a write went.
pub struct Written {
    file: &'static str,
    result: Result<Stamp, String>,
}

/// The file of a `D`.
#[derive(Default)]
pub struct FileSlot<D> {
    folder: PathBuf,
    on_disk: Arc<D>,
    being_written: Option<Arc<D>>,
    stamp: Stamp,
    /// Why it cannot be read. It is then never written.
    pub fault: Option<Unusable>,
    /// Why it could not be written.
    pub failure: Option<String>,
}

impl<D: Document + PartialEq + Send + Sync + 'static> FileSlot<D> {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(D::FILE)
    }

    /// Whether there was a file when it was last read or written.
    pub fn exists(&self) -> bool {
        self.stamp.is_some()
    }

    pub fn set_aside_in_its_place(&self) -> Option<PathBuf> {
        store::set_aside_in_place_of::<D>(&self.folder)
    }

    pub fn holds(&self, current: &Arc<D>) -> bool {
        Arc::ptr_eq(&self.on_disk, current) || self.on_disk == *current
    }

    pub fn problem(&self) -> Option<String> {
        self.fault.as_ref().map(ToString::to_string).or(self.failure.clone())
    }

    pub fn forget_if_deleted(&mut self) {
        if self.stamp.is_some() && stamp(&self.path()).is_none() {
            self.stamp = None;
            self.on_disk = Arc::default();
        }
    }

    /// Whether to read it again. That must not undo a change to `current` that has yet to be written.
    pub fn is_stale(&self, current: Option<&Arc<D>>) -> bool {
        if matches!(self.fault, Some(Unusable::Unreadable(..) | Unusable::Corrupt(..))) {
            return true;
        }
        self.being_written.is_none()
            && stamp(&self.path()) != self.stamp
            && current.is_none_or(|current| self.holds(current))
    }

    /// A file that is damaged is set aside, which is added to `damage`, and then reads as empty.
    pub fn load(&mut self, damage: &mut Vec<String>) -> Result<Arc<D>, Unusable> {
        let path = self.path();
        self.stamp = stamp(&path);
        let mut read = store::read::<D>(&self.folder);
        if let Err(corrupt @ Unusable::Corrupt(..)) = &read
            && let Ok(aside) = store::set_aside(&path)
        {
            tracing::error!("{} was damaged, and was set aside", path.display());
            damage.push(format!("{corrupt}, and was set aside as {}", aside.display()));
            self.stamp = None;
            read = Ok(D::default());
        }
        let read = read.map(Arc::new);
        self.on_disk = read.clone().unwrap_or_default();
        self.fault = read.clone().err();
        read
    }

    /// `None` if the file holds this already, or must be left alone.
    pub fn plan_write(&mut self, current: &Arc<D>) -> Option<Write> {
        if self.fault.is_some() {
            return None;
        }
        let document = Arc::clone(current);
        if self.holds(current) && self.failure.is_none() {
            // The next comparison is then one of pointers.
            self.on_disk = document;
            return None;
        }
        self.being_written = Some(Arc::clone(&document));
        let path = self.path();
        Some(Box::new(move || {
            let written = store::encode(&*document).and_then(|bytes| store::write_atomically(&path, &bytes));
            let result = match written {
                Ok(()) => Ok(stamp(&path)),
                Err(error) => Err(format!("cannot save {}: {error}", path.display())),
            };
            Written { file: D::FILE, result }
        }))
    }

    /// Takes its own result out of those of a save.
    pub fn note(&mut self, results: &[Written]) {
        let Some(written) = results.iter().find(|written| written.file == D::FILE) else { return };
        let Some(document) = self.being_written.take() else { return };
        self.failure = written.result.clone().err();
        if let Ok(stamp) = written.result {
            self.on_disk = document;
            self.stamp = stamp;
        }
    }
}
