//! Runs the config's hooks. An event reaches one only as variables and as JSON on stdin.

use std::collections::VecDeque;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::Value;

use crate::host::child::TimedChild;
use crate::host::programs;
use crate::protocol::{Env, Program};
use crate::server::events::{Events, Jobs};
use crate::server::workspace::{MessageLog, Workspace};
use crate::supervisor::{Settings, pane_environment};

const AT_ONCE: usize = 8;
/// A longer variable could keep the hook from starting. Its stdin has the whole.
const MAX_VARIABLE_BYTES: usize = 32 << 10;
const MAX_WAITING: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(60);

/// The hooks that run, and those that wait for their turn.
pub struct HookQueue {
    waiting: VecDeque<HookRun>,
    running: usize,
    is_overflowing: bool,
    /// Each gives the event's name, and how it went.
    jobs: Jobs<(String, anyhow::Result<()>)>,
}

struct HookRun {
    command: String,
    event: Value,
    session_env: Arc<Env>,
    settings: Settings,
}

impl HookQueue {
    pub fn new(events: &Events) -> Self {
        Self { waiting: VecDeque::new(), running: 0, is_overflowing: false, jobs: Jobs::new(events) }
    }

    /// Runs the event's hook, if it has one.
    pub fn offer(&mut self, event: Value, workspace: &mut Workspace) {
        let Some(command) = event["event"].as_str().and_then(|name| workspace.config().hooks.for_event(name)) else {
            return;
        };
        if self.waiting.len() >= MAX_WAITING {
            if !self.is_overflowing {
                let text = "1,000 hooks are waiting to run, so more are dropped; make them quicker.";
                workspace.messages.announce(text.into(), true);
            }
            self.is_overflowing = true;
            return;
        }
        let pane = event["pane"].as_str().and_then(|id| id.parse().ok());
        self.waiting.push_back(HookRun {
            command: command.into(),
            event,
            session_env: workspace.environments.of(&workspace.mux, pane),
            settings: workspace.supervisor().settings().clone(),
        });
        self.begin_waiting();
    }

    pub fn waiting_events(&self) -> Vec<Value> {
        self.waiting.iter().map(|hook| hook.event.clone()).collect()
    }

    fn begin_waiting(&mut self) {
        while self.running < AT_ONCE {
            let Some(hook) = self.waiting.pop_front() else {
                self.is_overflowing = false;
                return;
            };
            self.running += 1;
            self.jobs.begin(move || (hook.event["event"].to_string(), hook.run()));
        }
    }

    pub fn take_done(&mut self, messages: &mut MessageLog) {
        while let Some((name, ran)) = self.jobs.take_done() {
            self.running -= 1;
            if let Err(why) = ran {
                tracing::warn!("the hook for {name} failed: {why:#}");
                messages.announce(format!("The hook for {name} failed: {why:#}"), true);
            }
            self.begin_waiting();
        }
    }
}

impl HookRun {
    fn program(&self) -> Program {
        let folder = self.event["cwd"].as_str().map(Path::new).filter(|folder| folder.is_dir());
        let cwd = folder.unwrap_or(&self.settings.home).to_owned();
        let mut env = pane_environment(&self.settings, &self.session_env, &cwd, programs::pane_term(&self.session_env));
        for (name, value) in self.event.as_object().into_iter().flatten() {
            let mut text = match value.get("text").unwrap_or(value) {
                Value::Null => String::new(),
                Value::String(text) => text.replace('\0', ""),
                other => other.to_string(),
            };
            text.truncate(text.floor_char_boundary(MAX_VARIABLE_BYTES));
            env.insert(format!("ORCA_{}", name.to_uppercase()), text);
        }
        Program { argv: vec!["/bin/sh".into(), "-c".into(), self.command.clone()], env, cwd }
    }

    fn run(&self) -> anyhow::Result<()> {
        let mut child = TimedChild::start(&self.program(), PATIENCE, Stdio::null(), Stdio::null())?;
        // A hook need not read it.
        let _ = child.say(&self.event.to_string());
        let status = child.wait().context("it ran for over a minute, and was ended")?;
        ensure!(status.success(), "{status}");
        Ok(())
    }
}
