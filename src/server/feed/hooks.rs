//! Runs the config's hooks. An event reaches one only as variables and as JSON on stdin.

use std::collections::VecDeque;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use rustix::process::Signal;
use serde_json::Value;

use crate::host::{process, programs};
use crate::protocol::Program;
use crate::server::Server;

const AT_ONCE: usize = 8;
const MAX_WAITING: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Queue {
    waiting: VecDeque<(Program, Value)>,
    running: usize,
    is_overflowing: bool,
}

impl Server {
    pub(super) fn queue_hook(&mut self, event: Value) {
        let Some(command) = event["event"].as_str().and_then(|name| self.config.hooks.for_event(name)) else { return };
        let pane = event["pane"].as_str().and_then(|id| id.parse().ok());
        let folder = event["cwd"].as_str().map(std::path::Path::new).filter(|folder| folder.is_dir());
        let cwd = folder.unwrap_or(&self.paths.home).to_owned();
        let session_env = pane.map_or(self.environments.any(), |id| self.environment_of(id));
        let mut env = self.pane_environment(&session_env, &cwd);
        for (name, value) in event.as_object().into_iter().flatten() {
            let text = if value.is_null() {
                String::new()
            } else {
                value.as_str().map_or(value.to_string(), |text| text.replace('\0', ""))
            };
            env.insert(format!("ORCA_{}", name.to_uppercase()), text);
        }
        let (argv, queue) = (["/bin/sh", "-c", command].map(String::from).into(), &mut self.feed.hooks);
        if queue.waiting.len() < MAX_WAITING {
            queue.waiting.push_back((Program { argv, env, cwd }, event));
            self.run_hooks();
        } else if !std::mem::replace(&mut queue.is_overflowing, true) {
            self.announce("1,000 hooks are waiting to run, so more are dropped; make them quicker.", true);
        }
    }

    fn run_hooks(&mut self) {
        while self.feed.hooks.running < AT_ONCE {
            let Some((program, event)) = self.feed.hooks.waiting.pop_front() else {
                return self.feed.hooks.is_overflowing = false;
            };
            self.feed.hooks.running += 1;
            let name = event["event"].to_string();
            self.events.offload_aside(
                move || run(&program, &event),
                move |server, ran| {
                    server.feed.hooks.running -= 1;
                    if let Err(why) = ran {
                        tracing::warn!("the hook for {name} failed: {why:#}");
                        server.announce(&format!("The hook for {name} failed: {why:#}"), true);
                    }
                    server.run_hooks();
                },
            );
        }
    }
}

fn run(program: &Program, event: &Value) -> anyhow::Result<()> {
    let mut command = programs::command(program)?;
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
    // A hook need not read it.
    let _ = child.stdin.take().map(|mut stdin| stdin.write_all(format!("{event}\n").as_bytes()));
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{status}");
            return Ok(());
        }
        std::thread::sleep((began.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(500)));
    }
    let _ = process::pid(child.id()).map(|group| rustix::process::kill_process_group(group, Signal::KILL));
    child.wait()?;
    bail!("it ran for over a minute, and was ended")
}
