//! A log of records in a file with no name. The keeper holds it open, so it outlives a server and never a reboot.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

const HEADER: usize = 5;

/// The writing end of such a log.
pub struct MemoryFile {
    file: Arc<File>,
    length: u64,
}

impl MemoryFile {
    /// An empty log.
    pub fn create() -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let file = File::from(rustix::fs::memfd_create("orca-tui", rustix::fs::MemfdFlags::CLOEXEC)?);
        #[cfg(not(target_os = "linux"))]
        let file = tempfile::tempfile()?;
        Ok(Self { file: Arc::new(file), length: 0 })
    }

    /// The kind and bytes of each whole record. One that a crash cut short is left out.
    pub fn records(descriptor: OwnedFd) -> io::Result<Vec<(u8, Vec<u8>)>> {
        let file = File::from(descriptor);
        let mut bytes = vec![0; file.metadata()?.len() as usize];
        file.read_exact_at(&mut bytes, 0)?;
        let mut records = Vec::new();
        let mut rest = &bytes[..];
        while let Some((&[a, b, c, d, kind], body)) = rest.split_first_chunk::<HEADER>() {
            let Some((record, after)) = body.split_at_checked(u32::from_be_bytes([a, b, c, d]) as usize) else { break };
            records.push((kind, record.to_vec()));
            rest = after;
        }
        Ok(records)
    }

    /// Returns how many bytes the record takes.
    pub fn append(&mut self, kind: u8, parts: &[&[u8]]) -> io::Result<u64> {
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut record = Vec::with_capacity(HEADER + length);
        record.extend((length as u32).to_be_bytes());
        record.push(kind);
        for part in parts {
            record.extend_from_slice(part);
        }
        self.file.write_all_at(&record, self.length)?;
        self.length += record.len() as u64;
        Ok(record.len() as u64)
    }

    /// How many bytes have been appended.
    pub fn len(&self) -> u64 {
        self.length
    }

    /// For reading what has been appended, which never changes.
    pub fn file(&self) -> &Arc<File> {
        &self.file
    }

    /// A second descriptor, for the keeper to hold.
    pub fn share(&self) -> io::Result<OwnedFd> {
        self.file.try_clone().map(OwnedFd::from)
    }
}
