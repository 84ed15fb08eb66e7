//! The user's own shell commands that run beside the panes: from a key, for the bar, or to take a copy or a pane's output.
//!
//! They were written for tmux, so `tmux` in them is always ours.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::ensure;

use super::Workspace;
use crate::agents::wrappers;
use crate::host::child::{self, Finished};
use crate::host::programs;
use crate::protocol::{Env, PaneId, Program};
use crate::supervisor::{Settings, pane_environment};

const MAX_AT_ONCE: usize = 64;
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// All that is needed to run a command for a pane, off the loop.
pub struct SideShell {
    pane: PaneId,
    folder: PathBuf,
    session_env: Arc<Env>,
    settings: Settings,
}

impl Workspace {
    pub fn shell_beside(&self, pane: PaneId) -> SideShell {
        let folder = self.fleet().pane(pane).map_or(self.paths.home.clone(), |pane| pane.folder().into());
        SideShell {
            pane,
            folder,
            session_env: self.environment_of(pane),
            settings: self.supervisor().settings().clone(),
        }
    }
}

impl SideShell {
    pub fn in_folder(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    pub fn program(&self, argv: Vec<String>) -> anyhow::Result<Program> {
        let settings = &self.settings;
        let cwd = if self.folder.is_dir() { self.folder.clone() } else { settings.home.clone() };
        let mut env = pane_environment(settings, &self.session_env, &cwd, programs::pane_term(&self.session_env));
        env.insert("TMUX".into(), settings.tmux_variable());
        env.extend(["ORCA_PANE", "TMUX_PANE"].map(|name| (name.into(), self.pane.to_string())));
        let mut program = Program { argv, env, cwd };
        let binary = programs::lasting_path(&settings.binary, &program.env);
        wrappers::put_on_path(&mut program, &binary, &settings.state_dir)?;
        wrappers::put_tmux_on_path(&mut program, &binary, &settings.state_dir)?;
        Ok(program)
    }

    pub fn run(&self, line: &str, input: &[u8], patience: Duration) -> anyhow::Result<Finished> {
        let program = self.program(["/bin/sh", "-c", line].map(String::from).into())?;
        let others = RUNNING.fetch_add(1, Ordering::Relaxed);
        let run = || {
            ensure!(others < MAX_AT_ONCE, "64 shell commands are running already");
            child::run_with_input(&program, input, patience)
        };
        let finished = run();
        RUNNING.fetch_sub(1, Ordering::Relaxed);
        finished
    }
}
