//! Sends tracing's events to a file of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use crate::store::create_private_file;

/// At this size a log becomes `NAME.old`, in place of the one before.
const MAX_LOG_BYTES: u64 = 1 << 20;

struct BoundedLog {
    path: PathBuf,
    file: Option<File>,
}

impl Write for BoundedLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create_private_file(&self.path)?),
        };
        file.write_all(line)?;
        if file.metadata()?.len() >= MAX_LOG_BYTES {
            self.file = None;
            fs::rename(&self.path, self.path.with_added_extension("old"))?;
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(path: PathBuf) {
    let writer = Mutex::new(BoundedLog { path, file: None });
    tracing_subscriber::fmt().with_writer(writer).with_target(false).log_internal_errors(false).init();
    // A panic's message can quote what a pane showed, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| match panic.location() {
        Some(place) => tracing::error!("panic at {place}"),
        None => tracing::error!("panic"),
    }));
}
