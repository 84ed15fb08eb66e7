//! Finding programs, and running short ones to hear what they say.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Split, Take};
use tokio::net::unix::pipe;
use tokio::runtime::Runtime;
use tokio::time::{Instant, timeout_at};

use crate::protocol::{Env, Program};

const MAX_OUTPUT_BYTES: u64 = 8 << 20;
/// Those of tmux come first: unlike xterm's, they promise nothing that a pane lacks.
const TERMS: [&str; 3] = ["tmux-256color", "screen-256color", "xterm-256color"];
const TERMINFO_FOLDERS: [&str; 5] =
    ["/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo", "/usr/lib/terminfo", "/usr/local/share/terminfo"];

/// Where a program would be found, by someone in `cwd` with this environment.
pub fn find(name: &str, env: &Env, cwd: &Path) -> Option<PathBuf> {
    let runnable = |path: &PathBuf| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
    if name.contains('/') {
        let path = cwd.join(name);
        return runnable(&path).then_some(path);
    }
    let path = env.get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str);
    std::env::split_paths(path).map(|folder| cwd.join(folder).join(name)).find(runnable)
}

/// Puts the absolute folders of another environment's `PATH` at the end of this one's, where it lacks them.
pub fn extend_path(env: &mut Env, other: &Env) {
    let (Some(path), Some(others)) = (env.get_mut("PATH"), other.get("PATH")) else { return };
    for folder in others.split(':').filter(|folder| folder.starts_with('/')) {
        if !path.split(':').any(|own| own == folder) {
            path.push(':');
            path.push_str(folder);
        }
    }
}

/// The `TERM` for panes: the best one whose description this host has.
pub fn pane_term(env: &Env) -> &'static str {
    let own = env.get("HOME").map(|home| Path::new(home).join(".terminfo"));
    let listed =
        ["TERMINFO", "TERMINFO_DIRS"].into_iter().filter_map(|name| env.get(name)).flat_map(std::env::split_paths);
    let folders: Vec<PathBuf> = listed.chain(own).chain(TERMINFO_FOLDERS.map(PathBuf::from)).collect();
    let described = |term: &&str| {
        let initials = [term[..1].to_owned(), format!("{:x}", term.as_bytes()[0])];
        folders.iter().any(|folder| initials.iter().any(|initial| folder.join(initial).join(term).exists()))
    };
    TERMS.into_iter().find(described).unwrap_or("screen")
}

/// What starts a program, found by its own `PATH` and with only its own environment.
pub fn command(program: &Program) -> anyhow::Result<Command> {
    let (name, args) = program.argv.split_first().context("the command is empty")?;
    let path =
        find(name, &program.env, &program.cwd).with_context(|| format!("{name:?} is not installed, or not on PATH"))?;
    let mut command = Command::new(path);
    command.args(args).env_clear().envs(&program.env).current_dir(&program.cwd);
    Ok(command)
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
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
            let _ = self.deadline.runtime.block_on(self.child.wait());
        }
    }
}

/// A [`TimedChild`] that is talked to in lines.
pub struct Dialogue {
    /// `None` once there are no more.
    lines: Option<Split<BufReader<Take<pipe::Receiver>>>>,
    child: TimedChild,
}

impl Dialogue {
    /// Starts a program. What it writes to stderr is heard too, if `with_stderr`.
    pub fn start(program: &Program, patience: Duration, with_stderr: bool) -> anyhow::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let stderr = if with_stderr { writer.try_clone()?.into() } else { Stdio::null() };
        let child = TimedChild::start(program, patience, writer.into(), stderr)?;
        let output = child.deadline.runtime.block_on(async { pipe::Receiver::from_owned_fd(reader.into()) })?;
        let lines = BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(b'\n');
        Ok(Self { lines: Some(lines), child })
    }

    /// Writes a line to its input.
    pub fn say(&mut self, line: &str) -> anyhow::Result<()> {
        self.child.say(line)
    }

    /// Its next line, or `None` once it has closed its output.
    pub fn hear(&mut self) -> anyhow::Result<Option<String>> {
        let Some(lines) = &mut self.lines else { return Ok(None) };
        let line = self.child.deadline.wait_for(lines.next_segment()).context("it did not answer in time")??;
        if line.is_none() {
            // A child that has said too much must not be left to block on a full pipe.
            self.lines = None;
        }
        Ok(line.map(|line| String::from_utf8_lossy(&line).into()))
    }

    /// Closes its input, and returns whether it succeeded and the rest of what it said.
    pub fn finish(self) -> anyhow::Result<(bool, String)> {
        let (status, said) = self.finish_with_status()?;
        Ok((status.success(), said))
    }

    /// As [`Self::finish`], for a caller that tells failures apart.
    pub fn finish_with_status(mut self) -> anyhow::Result<(ExitStatus, String)> {
        self.child.close_input();
        let mut said = Vec::new();
        while let Some(line) = self.hear()? {
            said.push(line);
        }
        Ok((self.child.wait()?, said.join("\n")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::process::{Identity, own_environment};

    fn shell(script: &str, patience: Duration) -> Dialogue {
        let argv = ["/bin/sh", "-c", script].map(String::from).into();
        Dialogue::start(&Program { argv, env: own_environment(), cwd: "/".into() }, patience, true).unwrap()
    }

    #[test]
    fn a_child_is_heard_on_both_outputs_until_its_input_closes() {
        let mut dialogue = shell("cat; printf last >&2; exit 3", Duration::from_secs(30));
        dialogue.say("first").unwrap();
        assert_eq!(dialogue.hear().unwrap().as_deref(), Some("first"));
        let (status, said) = dialogue.finish_with_status().unwrap();
        assert_eq!(status.code(), Some(3));
        assert_eq!(said, "last");
    }

    #[test]
    fn a_child_that_overruns_is_killed() {
        let mut dialogue = shell("echo $$; exec sleep 60", Duration::from_secs(1));
        let pid = dialogue.hear().unwrap().unwrap().parse().unwrap();
        assert_eq!(dialogue.finish().unwrap_err().to_string(), "it did not answer in time");
        assert_eq!(Identity::of(pid), None);
    }

    #[test]
    fn a_child_that_never_stops_talking_is_cut_off() {
        let (succeeded, said) = shell("exec cat /dev/zero", Duration::from_secs(30)).finish().unwrap();
        assert!(!succeeded);
        assert_eq!(said.len() as u64, MAX_OUTPUT_BYTES);
    }
}
