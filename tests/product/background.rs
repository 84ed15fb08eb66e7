//! A command that goes on while the test does other things.

use std::fs;
use std::process::Child;

use rustix::process::Signal;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::world::{Ran, World, signal, until, until_eq};

/// Its output goes to files, so that it can be read at any time and never holds the command up.
pub struct Background {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl World {
    pub fn spawn(&self, line: &str) -> Background {
        let stdout = NamedTempFile::new().unwrap();
        let stderr = NamedTempFile::new().unwrap();
        let mut command = self.command(line);
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Background { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Returns once the server has the request, whether or not it has answered.
    #[track_caller]
    pub fn begin(&self, line: &str) -> Background {
        let mut command = self.spawn(line);
        until_eq(|| command.has_ended() || command.awaits_answer(), true);
        // The server takes connections in order.
        self.ok("status");
        command
    }

    /// Runs `events`, and returns once it can miss nothing.
    #[track_caller]
    pub fn follow_events(&self) -> Background {
        let reader = self.spawn("events");
        until(|| reader.stdout(), |text| text.contains("ready"));
        reader
    }
}

impl Background {
    pub fn stdout(&self) -> String {
        fs::read_to_string(self.stdout.path()).unwrap()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.stderr.path()).unwrap()
    }

    /// The whole lines of JSON that it has printed so far.
    pub fn events(&self) -> Vec<Value> {
        let text = self.stdout();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn signal(&self, kind: Signal) {
        signal(&self.child.id().into(), kind);
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// A client writes its request as soon as it has a socket, and sleeps only when it then reads.
    fn awaits_answer(&self) -> bool {
        let process = format!("/proc/{}", self.child.id());
        let Ok(descriptors) = fs::read_dir(format!("{process}/fd")) else { return false };
        let mut targets = descriptors.flatten().filter_map(|entry| fs::read_link(entry.path()).ok());
        let has_socket = targets.any(|target| target.to_string_lossy().starts_with("socket:"));
        has_socket && fs::read_to_string(format!("{process}/stat")).is_ok_and(|stat| stat.contains(") S "))
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let status = until(|| self.child.try_wait().unwrap(), Option::is_some).unwrap();
        Ran { status: status.code().unwrap_or(-1), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Waits for it to succeed, and returns what it printed.
    #[track_caller]
    pub fn ok(self) -> String {
        let ran = self.finish();
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.stdout.trim_end().into()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
