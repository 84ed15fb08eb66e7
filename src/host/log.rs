//! Sends tracing's events to a file of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use tracing::Level;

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

/// The variable `ORCA_LOG` sets the level. At `debug`, every input and effect of the supervisor is logged.
pub fn start(path: PathBuf) {
    let writer = Mutex::new(BoundedLog { path, file: None });
    let asked = std::env::var("ORCA_LOG").unwrap_or_default();
    let level = asked.parse::<Level>();
    let log = tracing_subscriber::fmt().with_writer(writer).with_target(false).log_internal_errors(false);
    log.with_max_level(*level.as_ref().unwrap_or(&Level::INFO)).init();
    if level.is_err() && !asked.is_empty() {
        tracing::warn!("ORCA_LOG is {asked:?}, and must be error, warn, info or debug");
    }
    // A panic's message can quote what a pane showed, so only its place is logged.
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        tracing::error!("panic{place}");
    }));
}
