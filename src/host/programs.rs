//! Finding programs, and running short ones to hear what they say.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rustix::process::Signal;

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
        return Some(cwd.join(name)).filter(runnable);
    }
    let path = env.get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str);
    std::env::split_paths(path).map(|folder| cwd.join(folder).join(name)).find(runnable)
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

/// A short-lived child that is talked to in lines. It is ended, with its group, when this is dropped.
pub struct Dialogue {
    child: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    deadline: Instant,
}

impl Dialogue {
    /// What it writes to stderr is heard too, if `with_stderr`.
    pub fn start(program: &Program, patience: Duration, with_stderr: bool) -> anyhow::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let stderr = if with_stderr { writer.try_clone()?.into() } else { Stdio::null() };
        let mut child =
            command(program)?.stdin(Stdio::piped()).stdout(writer).stderr(stderr).process_group(0).spawn()?;
        let (sender, lines) = mpsc::channel();
        let dialogue = Self { stdin: child.stdin.take(), child, lines, deadline: Instant::now() + patience };
        std::thread::Builder::new().spawn(move || {
            let lines = io::BufRead::split(io::BufReader::new(reader.take(MAX_OUTPUT_BYTES)), b'\n');
            let _ = lines.map_while(Result::ok).try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into()));
        })?;
        Ok(dialogue)
    }

    pub fn say(&mut self, line: &str) -> anyhow::Result<()> {
        let stdin = self.stdin.as_mut().context("its input is closed")?;
        Ok(io::Write::write_all(stdin, format!("{line}\n").as_bytes())?)
    }

    /// `None` once it has closed its output.
    pub fn hear(&mut self) -> anyhow::Result<Option<String>> {
        match self.lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => Ok(Some(line)),
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => bail!("it did not answer in time"),
        }
    }

    /// Closes its input, and returns whether it succeeded and the rest of what it said.
    pub fn finish(self) -> anyhow::Result<(bool, String)> {
        self.finish_with_status().map(|(status, said)| (status.success(), said))
    }

    pub fn finish_with_status(mut self) -> anyhow::Result<(std::process::ExitStatus, String)> {
        self.stdin = None;
        let mut said = Vec::new();
        while let Some(line) = self.hear()? {
            said.push(line);
        }
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok((status, said.join("\n")));
            }
            ensure!(Instant::now() < self.deadline, "it did not end in time");
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        if let (Ok(None), Some(group)) = (self.child.try_wait(), super::process::pid(self.child.id())) {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
