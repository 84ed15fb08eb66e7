//! JSON files with a top-level `version`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::create_private_dir;

/// What one file holds.
pub trait Document: Serialize + DeserializeOwned + Default {
    const FILE: &str;
    const VERSION: u64 = 1;

    /// Whether its parts fit together, as they always do when orca-tui writes it.
    fn is_consistent(&self) -> bool {
        true
    }
}

/// Why a file that exists gave no document.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("{0} cannot be read ({1}); check that it is a file of your own")]
    Unreadable(PathBuf, String),
    #[error("{0} is damaged ({1})")]
    Corrupt(PathBuf, String),
    /// With its text.
    #[error("{0} was written by a newer orca-tui (format {1}), and is left as it is; install the newer one")]
    Newer(PathBuf, u64, Arc<str>),
}

/// A file that does not exist reads as empty.
pub fn read<D: Document>(dir: &Path) -> Result<D, Unusable> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    let path = dir.join(D::FILE);
    let bytes = match read_without_waiting(&path) {
        Ok(bytes) => bytes,
        // A link to nowhere may be to a disk that is not mounted yet.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => return Ok(D::default()),
        Err(error) => return Err(Unusable::Unreadable(path, error.to_string())),
    };
    let corrupt = |error: serde_json::Error| Unusable::Corrupt(path.clone(), error.to_string());
    let Header { version } = serde_json::from_slice(&bytes).map_err(corrupt)?;
    if version > D::VERSION {
        return Err(Unusable::Newer(path, version, String::from_utf8_lossy(&bytes).into()));
    }
    let document: D = serde_json::from_slice(&bytes).map_err(corrupt)?;
    if !document.is_consistent() {
        return Err(Unusable::Corrupt(path, "its parts do not fit together".into()));
    }
    Ok(document)
}

/// A document's file, with its version.
pub fn encode<D: Document>(document: &D) -> io::Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Versioned<'a, D> {
        version: u64,
        #[serde(flatten)]
        document: &'a D,
    }
    let mut bytes = serde_json::to_vec_pretty(&Versioned { version: D::VERSION, document })?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// After a crash or a power cut, the file is either the old one or the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (Some(dir), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    create_private_dir(dir)?;
    // A fixed name means that killed writes leave one stray file, not one each.
    let prefix = format!(".{}.new", name.display());
    let _ = fs::remove_file(dir.join(&prefix));
    let mut file = tempfile::Builder::new().prefix(&prefix).rand_bytes(0).tempfile_in(dir)?;
    file.write_all(bytes)?;
    where_supported(file.as_file().sync_data())?;
    file.persist(path)?;
    where_supported(File::open(dir)?.sync_all())
}

/// Some network and FUSE file systems cannot be asked to sync, and keep what is written all the same.
fn where_supported(synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::ENOTSUP | libc::ENOSYS)) => Ok(()),
        other => other,
    }
}

/// Moves a damaged file out of the way, and returns its new name.
pub fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let aside = path.with_added_extension(format!("corrupt-{}", jiff::Timestamp::now().as_millisecond()));
    fs::rename(path, &aside)?;
    Ok(aside)
}

/// A file that was once set aside, if `dir` has none of `D` now.
pub fn set_aside_in_place_of<D: Document>(dir: &Path) -> Option<PathBuf> {
    if dir.join(D::FILE).exists() {
        return None;
    }
    let start = format!("{}.corrupt-", D::FILE);
    // A folder that cannot be listed is reported by the read of the file.
    let mut entries = fs::read_dir(dir).ok()?.flatten();
    entries.find(|entry| entry.file_name().to_string_lossy().starts_with(&start)).map(|entry| entry.path())
}

/// A file that another process holds a lease on is an error here, and so is a pipe. Neither can hang the server.
pub fn read_without_waiting(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
