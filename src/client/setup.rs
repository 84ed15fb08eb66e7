//! What runs first in the pane of a new worktree's agent: the project's `setup`. Then this process becomes the agent.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use crate::agents::transcript::harmless;
use crate::agents::{SETUP_TASK, gateway};

/// The first argument with which the binary is started for this. The plan follows, and then the agent's words.
pub const SETUP_ROLE: &str = "--set-up";

/// One of a project's shell commands, and the folder of the worktree in which it runs.
#[derive(Serialize, Deserialize)]
pub struct ProjectStep {
    pub line: String,
    pub folder: PathBuf,
}

/// What is left to do in a worktree. Its files have been copied already, since an agent's settings may be among them.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SetupPlan {
    /// The file that says that it is not set up.
    pub mark: PathBuf,
    /// What was copied, and what was not.
    pub report: Vec<String>,
    pub has_copy_failed: bool,
    pub setup: Option<ProjectStep>,
}

/// Returns only if the agent is not to run, with the status to exit with.
pub fn main(args: &[String]) -> anyhow::Result<u8> {
    let [plan, agent, words @ ..] = args else { bail!("{SETUP_ROLE} needs a plan and a program") };
    let plan: SetupPlan = serde_json::from_str(plan)?;
    tell_server("working")?;
    if let Some(_turn) = take_turn(&plan.mark)? {
        let status = set_up(&plan)?;
        if status != 0 {
            return Ok(status);
        }
        fs::remove_file(&plan.mark).with_context(|| format!("cannot remove {}", plan.mark.display()))?;
    }
    tell_server("clear")?;
    Err(Command::new(agent).args(words).exec()).with_context(|| format!("cannot run {agent}"))
}

fn tell_server(state: &str) -> io::Result<()> {
    write!(io::stdout(), "\x1b]7501;state={state}:id={SETUP_TASK}\x1b\\")?;
    io::stdout().flush()
}

fn show(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "\x1b[1m{}\x1b[m", harmless(line, &[]))
}

/// Several agents can start in one new worktree. `None` if another has set it up.
fn take_turn(mark: &Path) -> io::Result<Option<File>> {
    let file = match File::options().write(true).open(mark) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        show("Waiting for another pane, which sets this worktree up.")?;
        file.lock()?;
    }
    Ok(mark.exists().then_some(file))
}

fn set_up(plan: &SetupPlan) -> anyhow::Result<u8> {
    for line in &plan.report {
        show(line)?;
    }
    if plan.has_copy_failed {
        return Ok(1);
    }
    let Some(ProjectStep { line, folder }) = &plan.setup else { return Ok(0) };
    show(&format!("setup: {line}"))?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir(folder);
    gateway::withhold_key(&mut shell);
    let status = shell.status().with_context(|| format!("cannot run the setup in {}", folder.display()))?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}
