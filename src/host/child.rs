//! The one way to run a short program: with a deadline, in a group of its own, and with its two outputs apart.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::unix::pipe;
use tokio::runtime::Runtime;
use tokio::time::{Instant, timeout_at};

use super::programs::command;
use crate::protocol::Program;

/// Room for a list of five million files.
const MAX_OUTPUT_BYTES: usize = 512 << 20;
const MAX_DIALOGUE_BYTES: u64 = 8 << 20;
const KILL_PATIENCE: Duration = Duration::from_secs(2);

/// What a program left when it ended.
pub struct Finished {
    pub status: ExitStatus,
    /// Its answer.
    pub stdout: Vec<u8>,
    /// Its warnings, traces and complaints.
    pub stderr: String,
}

impl Finished {
    /// Its answer as text, without the newline that ends it.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.stdout.strip_suffix(b"\n").unwrap_or(&self.stdout)).into()
    }

    /// For words that are meant for a person, which a program may put on either.
    pub fn both_outputs(&self) -> String {
        format!("{}{}", self.stderr, self.text()).trim_end().into()
    }

    /// The last line of its stderr.
    pub fn complaint(&self) -> Option<&str> {
        self.stderr.lines().map(str::trim).rfind(|line| !line.is_empty())
    }
}

/// Runs a program to its end. That is its own end, and not that of whatever it leaves running.
pub fn run(program: &Program, patience: Duration) -> anyhow::Result<Finished> {
    run_with_input(program, b"", patience)
}

/// As [`run`], with something for it to read.
pub fn run_with_input(program: &Program, input: &[u8], patience: Duration) -> anyhow::Result<Finished> {
    run_within(program, input, patience, MAX_OUTPUT_BYTES)
}

/// As [`run_with_input`], for a program that may print no more than `limit` bytes.
pub fn run_within(program: &Program, input: &[u8], patience: Duration, limit: usize) -> anyhow::Result<Finished> {
    let (stdout, stdout_end) = io::pipe()?;
    let (stderr, stderr_end) = io::pipe()?;
    let mut timed = TimedChild::start(program, patience, stdout_end.into(), stderr_end.into())?;
    let stdin = timed.child.stdin.take();
    let feeding = async move {
        if let Some(mut stdin) = stdin {
            // If it has failed already, its own words say more than a broken pipe.
            let _ = stdin.write_all(input).await;
        }
    };
    let TimedChild { child, deadline } = &mut timed;
    let listening = async {
        let mut stdout = Output::new(stdout.into())?;
        let mut stderr = Output::new(stderr.into())?;
        let mut feeding = std::pin::pin!(feeding);
        let mut is_fed = false;
        loop {
            tokio::select! {
                () = &mut feeding, if !is_fed => is_fed = true,
                status = child.wait() => {
                    let stderr = String::from_utf8_lossy(&stderr.finish()?).into();
                    return Ok(Finished { status: status?, stdout: stdout.finish()?, stderr });
                }
                read = stdout.read(), if stdout.is_open => read?,
                read = stderr.read(), if stderr.is_open => read?,
            }
            ensure!(stdout.bytes.len() + stderr.bytes.len() <= limit, "it printed over {} MiB", limit >> 20);
        }
    };
    deadline.wait_for(listening).with_context(|| format!("it did not end in {} s", patience.as_secs()))?
}

/// One of a child's outputs, and what has come from it.
struct Output {
    pipe: pipe::Receiver,
    bytes: Vec<u8>,
    is_open: bool,
}

impl Output {
    fn new(pipe: OwnedFd) -> io::Result<Self> {
        Ok(Self { pipe: pipe::Receiver::from_owned_fd(pipe)?, bytes: Vec::new(), is_open: true })
    }

    async fn read(&mut self) -> io::Result<()> {
        self.bytes.reserve(8 << 10);
        self.is_open = self.pipe.read_buf(&mut self.bytes).await? > 0;
        Ok(())
    }

    /// Once the child has ended, all that it wrote is in the pipe.
    fn finish(mut self) -> io::Result<Vec<u8>> {
        let mut pipe = File::from(self.pipe.into_blocking_fd()?);
        let waiting = rustix::io::ioctl_fionread(&pipe)?;
        (&pipe).take(waiting).read_to_end(&mut self.bytes)?;
        let mut watched = [PollFd::new(&pipe, PollFlags::IN)];
        rustix::event::poll(&mut watched, Some(&Timespec::default()))?;
        if !watched[0].revents().contains(PollFlags::HUP) {
            // A job that it left running would be killed at its next word if the pipe were closed.
            std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()))?;
        }
        Ok(self.bytes)
    }
}

/// The time by which a child must be done, and the runtime in which a blocking thread waits for it.
struct Deadline {
    at: Instant,
    runtime: Runtime,
}

impl Deadline {
    /// `None` if the time runs out first.
    fn wait_for<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.runtime.block_on(async { timeout_at(self.at, work).await.ok() })
    }
}

/// A child with a deadline. If it still runs when this is dropped, it is killed with its group.
///
/// Its methods block, and panic on the server's loop.
pub struct TimedChild {
    child: tokio::process::Child,
    deadline: Deadline,
}

impl TimedChild {
    /// Starts a program in a process group of its own, with a pipe as its input.
    pub fn start(program: &Program, patience: Duration, stdout: Stdio, stderr: Stdio) -> anyhow::Result<Self> {
        let mut command = tokio::process::Command::from(command(program)?);
        command.stdin(Stdio::piped()).stdout(stdout).stderr(stderr).process_group(0);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let child = runtime.block_on(async { command.spawn() })?;
        Ok(Self { child, deadline: Deadline { at: Instant::now() + patience, runtime } })
    }

    /// Writes a line to its input.
    pub fn say(&mut self, line: &str) -> anyhow::Result<()> {
        let stdin = self.child.stdin.as_mut().context("its input is closed")?;
        let line = format!("{line}\n");
        self.deadline.wait_for(stdin.write_all(line.as_bytes())).context("it did not read its input in time")??;
        Ok(())
    }

    fn close_input(&mut self) {
        self.child.stdin = None;
    }

    /// Closes its input, and waits for it to end.
    pub fn wait(&mut self) -> anyhow::Result<ExitStatus> {
        self.close_input();
        let status = self.deadline.wait_for(self.child.wait()).context("it did not end in time")??;
        Ok(status)
    }
}

impl Drop for TimedChild {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait()
            && let Some(group) = self.child.id().and_then(super::process::pid)
        {
            // One that runs as root, or is stuck on a disk, outlasts this, and is left.
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
            self.deadline.at = Instant::now() + KILL_PATIENCE;
            self.deadline.wait_for(self.child.wait());
        }
    }
}

/// A [`TimedChild`] that is talked to in lines.
pub struct Dialogue {
    /// `None` once there is no more.
    output: Option<BufReader<Take<pipe::Receiver>>>,
    child: TimedChild,
}

impl Dialogue {
    /// Starts a program. What it writes to stderr is dropped.
    pub fn start(program: &Program, patience: Duration) -> anyhow::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let child = TimedChild::start(program, patience, writer.into(), Stdio::null())?;
        let output = child.deadline.runtime.block_on(async { pipe::Receiver::from_owned_fd(reader.into()) })?;
        Ok(Self { output: Some(BufReader::new(output.take(MAX_DIALOGUE_BYTES))), child })
    }

    /// Writes a line to its input.
    pub fn say(&mut self, line: &str) -> anyhow::Result<()> {
        self.child.say(line)
    }

    /// Its next line, or `None` once it has closed its output.
    pub fn hear(&mut self) -> anyhow::Result<Option<String>> {
        let Some(output) = &mut self.output else { return Ok(None) };
        let mut line = Vec::new();
        self.child.deadline.wait_for(output.read_until(b'\n', &mut line)).context("it did not answer in time")??;
        if line.is_empty() {
            // A child that has said too much must not be left to block on a full pipe.
            self.output = None;
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(line.strip_suffix(b"\n").unwrap_or(&line)).into()))
    }

    /// Its next bytes, for a message that ends in no line end. There are fewer if it closes its output.
    pub fn hear_bytes(&mut self, length: u64) -> anyhow::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(output) = &mut self.output {
            self.child
                .deadline
                .wait_for(output.take(length).read_to_end(&mut bytes))
                .context("it did not answer in time")??;
        }
        Ok(bytes)
    }

    /// Closes its input, and gives it the rest of its time to end by itself.
    pub fn finish(mut self) {
        self.child.close_input();
        while let Ok(Some(_)) = self.hear() {}
        // One that does not is killed as this is dropped.
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::process::{Identity, own_environment};

    fn script(text: &str) -> Program {
        Program { argv: ["/bin/sh", "-c", text].map(String::from).into(), env: own_environment(), cwd: "/".into() }
    }

    #[test]
    fn the_answer_is_stdout_alone_and_a_job_that_is_left_running_is_not_waited_for() {
        let program = script("echo warning >&2; cat; sleep 600 & echo $!; exit 3");
        let finished = run_with_input(&program, b"given\n", Duration::from_secs(300)).unwrap();
        let job = Identity::of(finished.text().strip_prefix("given\n").unwrap().parse().unwrap());
        job.expect("the job goes on").signal(Signal::KILL);
        assert_eq!(finished.status.code(), Some(3));
        assert_eq!(finished.complaint(), Some("warning"));
    }

    #[test]
    fn an_answer_is_whole_or_refused() {
        let with_limit = |limit| run_within(&script("head -c 9437184 /dev/zero"), b"", Duration::from_secs(60), limit);
        assert_eq!(with_limit(9 << 20).unwrap().stdout.len(), 9 << 20);
        assert_eq!(with_limit(8 << 20).err().unwrap().to_string(), "it printed over 8 MiB");
    }

    #[test]
    fn a_dialogue_that_overruns_is_killed() {
        let mut dialogue =
            Dialogue::start(&script("read word; echo $word $$; exec sleep 60"), Duration::from_secs(2)).unwrap();
        dialogue.say("hello").unwrap();
        let pid = dialogue.hear().unwrap().unwrap().strip_prefix("hello ").unwrap().parse().unwrap();
        assert_eq!(dialogue.hear().unwrap_err().to_string(), "it did not answer in time");
        dialogue.finish();
        assert_eq!(Identity::of(pid), None);
    }
}
