//! The file system, as the resolver asks about it.

use std::fs;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{registry, store};
use crate::accounts::{Disk, Transcript};
use crate::protocol::{ConversationId, Provider};

const MAX_SETTINGS_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct RealDisk<'a> {
    /// Where a transcript was last seen, which saves searching for it.
    pub hint: Option<&'a Path>,
}

impl Disk for RealDisk<'_> {
    fn folder_fault(&self, folder: &Path) -> Option<String> {
        match readable_folder(folder) {
            Ok(found) if found.uid() == rustix::process::geteuid().as_raw() => None,
            Ok(_) => Some("belongs to another user".into()),
            Err(error) if error.kind() == ErrorKind::NotFound => Some("is missing".into()),
            Err(error) => Some(format!("cannot be read ({error})")),
        }
    }

    fn transcript(&self, provider: Provider, home: &Path, id: &ConversationId) -> Transcript {
        let holds = super::home::of(provider).holds();
        let Some(store) = super::cli(provider).facts().store_in(home) else { return Transcript::Untold };
        let names_it =
            |path: &Path| path.file_name().and_then(|name| name.to_str()).is_some_and(|name| name.contains(&**id));
        if let Some(hint) =
            self.hint.filter(|hint| hint.is_file() && names_it(hint) && self.real(hint).starts_with(self.real(&store)))
        {
            if let Some(holds) = holds {
                holds.bring_back_at(home, hint);
            }
            return Transcript::Found(hint.into());
        }
        if let Some(holds) = holds {
            holds.bring_back(home, Some(id));
        }
        match store::of(provider).transcripts(home, Some(id)).map(|mut found| found.pop()) {
            Ok(Some((_, path))) => Transcript::Found(path),
            // Of a CLI from the config, it is only a guess that a file is named after its conversation.
            Ok(None) if !registry::is_built_in(provider) => Transcript::Untold,
            Ok(None) => Transcript::Absent,
            Err(error) => Transcript::Unreadable(format!("{}: {error}", store.display())),
        }
    }

    fn real(&self, path: &Path) -> PathBuf {
        path.canonicalize().unwrap_or_else(|_| path.into())
    }
}

fn readable_folder(folder: &Path) -> std::io::Result<fs::Metadata> {
    fs::read_dir(folder)?;
    folder.metadata()
}

/// What a folder holds. One that does not exist holds nothing; one that cannot be read is an error.
pub fn entries(folder: &Path) -> std::io::Result<Vec<fs::DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound && !folder.is_symlink() => Ok(Vec::new()),
        listing => listing?.collect(),
    }
}

/// Reads a file of settings. One in a repository can be a link to a device that has no end.
pub fn read_settings(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_SETTINGS_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_SETTINGS_BYTES {
        return Err(std::io::Error::new(ErrorKind::FileTooLarge, "it is over the limit of 16 MiB"));
    }
    Ok(bytes)
}

pub fn is_folder(entry: &fs::DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()))
}

/// Reads settings that may have comments. A file that does not exist has none.
pub fn read_commented_json(path: &Path) -> anyhow::Result<serde_json::Map<String, serde_json::Value>> {
    let parsed = match read_settings(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(serde_json::Map::new()),
        read => parse_commented_json(&read?),
    };
    parsed.with_context(|| format!("{} is not a JSON object; mend it", path.display()))
}

pub fn parse_commented_json(bytes: &[u8]) -> serde_json::Result<serde_json::Map<String, serde_json::Value>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.trim_ascii().is_empty() {
        return Ok(serde_json::Map::new());
    }
    serde_json::from_reader(json_comments::StripComments::new(bytes))
}
