//! The binary that servers are started from, and the one before it. Both are held open, since an install replaces the file.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

struct Binary {
    path: PathBuf,
    /// `None` if it may be run and not read.
    file: Option<File>,
    /// What is at its path now has been found to crash.
    is_spoilt_on_disk: bool,
}

impl Binary {
    fn open(path: PathBuf) -> Self {
        Self { file: File::open(&path).ok(), path, is_spoilt_on_disk: false }
    }

    fn held(&self) -> PathBuf {
        match &self.file {
            Some(file) if cfg!(target_os = "linux") => format!("/proc/self/fd/{}", file.as_raw_fd()).into(),
            _ => self.path.clone(),
        }
    }
}

pub struct Binaries {
    current: Binary,
    /// Until the current one has proved itself.
    earlier: Option<Binary>,
}

impl Binaries {
    pub fn new(path: PathBuf) -> Self {
        Self { current: Binary::open(path), earlier: None }
    }

    /// Where the current one was installed.
    pub fn path(&self) -> &Path {
        &self.current.path
    }

    /// What to run first.
    pub fn current(&self) -> PathBuf {
        if self.current.is_spoilt_on_disk { self.held() } else { self.path().into() }
    }

    /// What runs the current one as it was when it was taken on.
    pub fn held(&self) -> PathBuf {
        self.current.held()
    }

    /// What runs the one before.
    pub fn earlier(&self) -> Option<PathBuf> {
        self.earlier.as_ref().map(Binary::held)
    }

    pub fn upgrade_to(&mut self, path: PathBuf) {
        self.earlier = Some(std::mem::replace(&mut self.current, Binary::open(path)));
    }

    /// For when [`Self::current`] has been run. If an install had replaced the file, that was an upgrade too.
    pub fn note_restart(&mut self) {
        let inode = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        if self.earlier.is_none() && inode(&self.current()) != inode(&self.held()) {
            self.upgrade_to(self.path().into());
        }
    }

    pub fn trust_current(&mut self) {
        self.earlier = None;
    }

    pub fn go_back(&mut self) {
        if let Some(earlier) = self.earlier.take() {
            self.current = Binary { is_spoilt_on_disk: true, ..earlier };
        }
    }
}
