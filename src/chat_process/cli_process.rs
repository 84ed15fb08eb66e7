//! The CLI's process, and the threads that carry its lines.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Context;
use rustix::process::{WaitId, WaitIdOptions};
use serde_json::Value;

use super::Arrival;
use crate::agents::chat_protocol::parse_line;
use crate::host::process;

/// A longer line is passed over, with a notice.
const MAX_LINE_BYTES: u64 = 32 << 20;
/// How much of the end of its stderr is held, to say why it ended.
const MAX_COMPLAINT_BYTES: usize = 4 << 10;
const EXIT_PATIENCE: Duration = Duration::from_secs(5);
/// How long after its end its last lines are waited for, if a program that it left behind holds its output open.
const LAST_LINES_PATIENCE: Duration = Duration::from_secs(2);

/// A running CLI that reads and writes lines of JSON.
pub struct CliProcess {
    child: Child,
    input: Sender<Value>,
    complaints: JoinHandle<Vec<u8>>,
}

impl CliProcess {
    /// It stays in this process's group, so a hang-up ends both.
    pub fn start(argv: &[String], events: SyncSender<Arrival>) -> anyhow::Result<Self> {
        let (name, args) = argv.split_first().context("the command is empty")?;
        let mut command = Command::new(name);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {name}"))?;
        let mut stdin = child.stdin.take().context("it has no pipes")?;
        let stdout = child.stdout.take().context("it has no pipes")?;
        let stderr = child.stderr.take().context("it has no pipes")?;
        let (input, lines) = mpsc::channel::<Value>();
        thread::Builder::new().spawn(move || {
            for line in lines {
                if stdin.write_all(format!("{line}\n").as_bytes()).is_err() {
                    break;
                }
            }
        })?;
        let pid = process::pid(child.id()).context("it has no process id")?;
        let ending = events.clone();
        thread::Builder::new().spawn(move || {
            // It is left to be reaped, so that its id is not given to another before it is killed.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            rustix::io::retry_on_intr(|| rustix::process::waitid(WaitId::Pid(pid), options))?;
            thread::sleep(LAST_LINES_PATIENCE);
            anyhow::Ok(ending.send(Arrival::AgentEnded)?)
        })?;
        thread::Builder::new().spawn(move || {
            // An output that cannot be read ends the chat, as one that is closed does.
            let _ = forward_lines(BufReader::new(stdout), &events);
            events.send(Arrival::AgentEnded)
        })?;
        let complaints = thread::Builder::new().spawn(|| last_bytes(stderr))?;
        Ok(Self { child, input, complaints })
    }

    /// Queues a line for its input, without blocking.
    pub fn send(&self, line: Value) {
        // If it has ended, its closed output says so.
        let _ = self.input.send(line);
    }

    /// Closes its input, waits for it, and returns how it ended and its last complaints.
    pub fn finish(self) -> io::Result<(std::process::ExitStatus, String)> {
        let Self { mut child, input, complaints } = self;
        let began = Instant::now();
        drop(input);
        // A program that it left behind may hold stderr open for ever.
        while !(complaints.is_finished() && child.try_wait()?.is_some()) && began.elapsed() < EXIT_PATIENCE {
            thread::sleep(Duration::from_millis(5));
        }
        child.kill()?;
        // They only add to the status, which is told in any case.
        let said = if complaints.is_finished() { complaints.join().unwrap_or_default() } else { Vec::new() };
        Ok((child.wait()?, String::from_utf8_lossy(&said).into()))
    }
}

fn forward_lines(mut output: impl BufRead, events: &SyncSender<Arrival>) -> anyhow::Result<()> {
    loop {
        let mut line = Vec::new();
        if output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if !line.ends_with(b"\n") {
            output.skip_until(b'\n')?;
        }
        match parse_line(&line) {
            Some(line) => events.send(Arrival::Heard(line))?,
            None if line.starts_with(b"{") => events.send(Arrival::Unreadable)?,
            // A wrapper script may print what it likes.
            None => {}
        }
    }
}

fn last_bytes(mut stream: impl Read) -> Vec<u8> {
    let mut last = Vec::new();
    let mut bytes = [0; MAX_COMPLAINT_BYTES];
    let mut is_in_dropped_line = false;
    while let Ok(length @ 1..) = stream.read(&mut bytes) {
        last.extend(&bytes[..length]);
        if is_in_dropped_line || last.len() > MAX_COMPLAINT_BYTES {
            // Whole lines go, so that no part of a key is left where it cannot be known and masked.
            let excess = last.len().saturating_sub(MAX_COMPLAINT_BYTES);
            let line_end = memchr::memchr(b'\n', &last[excess..]);
            is_in_dropped_line = line_end.is_none();
            last.drain(..line_end.map_or(last.len(), |at| excess + at + 1));
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_end_of_an_overlong_complaint_is_kept() {
        let said = format!("{}sk-secret\nlast\n", "x".repeat(2 * MAX_COMPLAINT_BYTES - 3));
        assert_eq!(last_bytes(said.as_bytes()), b"last\n");
    }
}
