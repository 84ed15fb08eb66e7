//! Word from the kernel when a file is written to. Only Linux is asked; elsewhere, nothing can be watched.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

/// A descriptor that becomes readable when one of its files changes. What is read from it is of no interest.
pub fn create() -> io::Result<OwnedFd> {
    #[cfg(target_os = "linux")]
    return Ok(rustix::fs::inotify::init(rustix::fs::inotify::CreateFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    Err(io::ErrorKind::Unsupported.into())
}

/// Asks to hear of a file's next change, and of no later one. This blocks for as long as the disk does.
pub fn add_once(watch: &OwnedFd, file: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::inotify::{WatchFlags, add_watch};
        let changes = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::MOVE_SELF;
        add_watch(watch, file, changes | WatchFlags::ONESHOT)?;
        Ok(())
    }
    #[cfg(not(target_os = "linux"))]
    {
        let _ = (watch, file);
        Err(io::ErrorKind::Unsupported.into())
    }
}
