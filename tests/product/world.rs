//! A scratch home with its own server, and ways to run commands there and wait for things.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal};
use serde_json::Value;

use crate::host::Host;

pub const BINARY: &str = env!("CARGO_BIN_EXE_orca-tui");
pub const PATIENCE: Duration = Duration::from_secs(40);

/// Waits until `look` gives what `is_right`, and returns that.
#[track_caller]
pub fn until<T: Debug>(mut look: impl FnMut() -> T, is_right: impl Fn(&T) -> bool) -> T {
    let began = Instant::now();
    loop {
        let seen = look();
        if is_right(&seen) {
            return seen;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting, at {}", format!("{seen:?}").replace("\\n", "\n"));
        thread::sleep((began.elapsed() / 5).clamp(Duration::from_millis(5), Duration::from_millis(100)));
    }
}

#[track_caller]
pub fn until_eq<T: Debug + PartialEq<U>, U>(look: impl FnMut() -> T, wanted: U) {
    until(look, |seen| *seen == wanted);
}

pub fn signal(pid: &Value, signal: Signal) {
    let _ = rustix::process::kill_process(Pid::from_raw(pid.as_i64().unwrap() as i32).unwrap(), signal);
}

pub fn is_alive(pid: &Value) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// A process and everything below it, parents first.
pub fn family(pid: &Value) -> Vec<Value> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let mut all = vec![pid.clone()];
    for child in children.split_whitespace() {
        all.extend(family(&child.parse().unwrap()));
    }
    all
}

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct World {
    _scratch: tempfile::TempDir,
    pub home: PathBuf,
    pub env: BTreeMap<String, String>,
    pub binary: PathBuf,
}

impl World {
    /// With the stand-in as `claude`, `codex` and `probe`.
    pub fn new() -> Self {
        let world = Self::bare();
        let stand_in = Path::new(BINARY).with_file_name("examples/stand-in");
        assert!(stand_in.exists(), "build the stand-in first: cargo build --examples");
        for name in ["claude", "codex", "probe"] {
            std::os::unix::fs::symlink(&stand_in, world.path(&format!("bin/{name}"))).unwrap();
        }
        world.write(".claude/login", "own");
        world.write(".codex/login", "own");
        world
    }

    /// With no agent installed.
    pub fn bare() -> Self {
        // Random letters in its name could match what a test searches for.
        let name = format!("orca{:09}", fastrand::u32(..1_000_000_000));
        let scratch = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        for folder in ["bin", "tmp"] {
            fs::create_dir(home.join(folder)).unwrap();
        }
        std::os::unix::fs::symlink(BINARY, home.join("bin/orca-tui")).unwrap();
        // Only the tools that tests use are on PATH, so that no agent of the developer's own is ever found.
        for tool in [
            "sh", "bash", "zsh", "fish", "cat", "seq", "sleep", "stty", "yes", "head", "tr", "env", "tput", "true",
            "false", "git", "expr", "mv", "date", "rm",
        ] {
            let found =
                ["/usr/bin", "/bin"].iter().map(|folder| Path::new(folder).join(tool)).find(|path| path.exists());
            if let Some(path) = found {
                std::os::unix::fs::symlink(path, home.join("bin").join(tool)).unwrap();
            }
        }
        let mut world = Self { _scratch: scratch, home, env: BTreeMap::new(), binary: BINARY.into() };
        world.set("SHELL", "/bin/sh");
        world.set("PS1", "$ ");
        world.set("TERM", "xterm-256color");
        world.set("COLORTERM", "truecolor");
        world.set("LANG", "C.UTF-8");
        world.set("HOME", world.home.clone());
        world.set("PATH", world.path("bin"));
        world.set("TMPDIR", world.path("tmp"));
        world
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env.insert(name.into(), value.as_ref().display().to_string());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    pub fn state(&self, name: &str) -> PathBuf {
        self.path(".local/state/orca-tui").join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, text: &str) {
        fs::create_dir_all(self.home.join(&name).parent().unwrap()).unwrap();
        fs::write(self.home.join(name), text).unwrap();
    }

    /// Puts a shell script on `PATH`, in place of any program of that name.
    pub fn script(&self, name: &str, body: &str) {
        let _ = fs::remove_file(self.path("bin").join(name));
        // Written by another process, so that no fork of this one holds it open while it runs.
        let line = r#"printf '#!/bin/sh\n%s\n' "$1" > "bin/$0" && /bin/chmod 700 "bin/$0""#;
        assert!(self.program("/bin/sh").args(["-c", line, name, body]).status().unwrap().success());
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.home.join(name)).unwrap_or_default()).into()
    }

    pub fn configure(&self, text: &str) {
        self.write(".config/orca-tui/config.toml", text);
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.home)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// `line` is split as a shell would.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(&self.binary);
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run_with_input(&self, line: &str, input: &str) -> Ran {
        let mut child = self.command(line).stdin(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn run(&self, line: &str) -> Ran {
        self.run_with_input(line, "")
    }

    /// Returns what it printed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.status, 0, "{line}: {ran:?}");
        ran.stdout.trim_end().into()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, complaint: &str) {
        let ran = self.run(line);
        assert!(ran.status == status && ran.stderr.contains(complaint), "{line}: {ran:?}");
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("--json {line}"))).unwrap()
    }

    /// One field, such as `/agent/state`, of everything that a command lists.
    #[track_caller]
    pub fn column(&self, line: &str, field: &str) -> Vec<Value> {
        self.json(line).as_array().unwrap().iter().map(|row| row.pointer(field).cloned().unwrap_or_default()).collect()
    }

    #[track_caller]
    pub fn pane(&self, target: &str) -> Value {
        self.json(&format!("panes -t {target}"))[0].clone()
    }

    #[track_caller]
    pub fn shows(&self, target: &str, text: &str) -> String {
        until(|| self.ok(&format!("capture --join -t {target}")), |screen| screen.contains(text))
    }

    pub fn type_line(&self, target: &str, line: &str) {
        self.ok(&format!("send-keys -t {target} -- {} Enter", shlex::try_quote(line).unwrap()));
    }

    pub fn terminal(&self, line: &str, cols: u16, rows: u16) -> Host {
        Host::run(&self.command(line), cols, rows)
    }

    pub fn attach(&self, cols: u16, rows: u16) -> Host {
        let host = self.terminal("attach", cols, rows);
        until(|| host.screen(), |screen| screen.contains('*'));
        host
    }

    /// Adds an account whose login is its name, and returns its home.
    pub fn account(&self, provider: &str, name: &str) -> PathBuf {
        self.json(&format!("account add {provider} {name} -- {name}"))["home"].as_str().unwrap().into()
    }

    /// Both providers have the accounts `a` and `b`, and `a` is selected.
    pub fn with_accounts() -> Self {
        let world = Self::new();
        for provider in ["claude", "codex"] {
            for name in ["a", "b"] {
                world.account(provider, name);
            }
            world.ok(&format!("account select {provider} a"));
        }
        world
    }

    pub fn home_of(&self, provider: &str, name: &str) -> PathBuf {
        let saved: Value = serde_json::from_str(&self.read(".local/share/orca-tui/accounts.json")).unwrap();
        let account = saved["accounts"]
            .as_array()
            .unwrap()
            .iter()
            .find(|account| account["provider"] == provider && account["name"] == name);
        account.unwrap()["home"].as_str().unwrap().into()
    }

    /// Starts an agent in a session of its own, and waits until it is idle. Returns its pane.
    #[track_caller]
    pub fn agent(&self, launch: &str) -> String {
        let pane = self.ok(&format!("new -d --agent {launch}"));
        self.wait(&pane, "idle");
        pane
    }

    #[track_caller]
    pub fn wait(&self, target: &str, states: &str) {
        self.ok(&format!("wait -t {target} --until {states} --timeout 40"));
    }

    /// Returns the reply.
    #[track_caller]
    pub fn prompt(&self, target: &str, text: &str) -> String {
        self.ok(&format!("prompt -t {target} --wait --timeout 40 {}", shlex::try_quote(text).unwrap()))
    }

    pub fn conversation(&self, target: &str) -> String {
        self.pane(target)["agent"]["conversation"].as_str().unwrap().into()
    }

    /// What the stand-ins have logged of starts, or of turns.
    pub fn logged(&self, event: &str) -> Vec<Value> {
        self.read("agents.log")
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|entry| entry["event"] == event)
            .collect()
    }

    /// The keeper, the server and the panes all get SIGKILL, with no chance to notice each other's end.
    pub fn power_cut(&self) {
        let keeper = self.json("status")["keeper_pid"].clone();
        for pid in family(&keeper) {
            signal(&pid, Signal::STOP);
        }
        let all = family(&keeper);
        for pid in all.iter().rev() {
            signal(pid, Signal::KILL);
        }
        until(|| all.iter().filter(|pid| is_alive(pid)).count(), |&alive| alive == 0);
    }

    /// Kills the server alone, and waits for the next.
    pub fn crash_server(&self) {
        let pid = self.json("status")["pid"].clone();
        signal(&pid, Signal::KILL);
        until(
            || self.run("status --json").stdout,
            |status| serde_json::from_str::<Value>(status).is_ok_and(|status| status["pid"] != pid),
        );
    }

    /// The files in this home that hold some text.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let mut folders = vec![self.home.clone()];
        let mut found = Vec::new();
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let kind = entry.file_type().unwrap();
                let path = entry.path();
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_file() && self.read(&path).contains(text) {
                    found.push(path);
                }
            }
        }
        found
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.binary = BINARY.into();
        self.run("kill-server");
        let logs = self.read(self.state("logs/server.log")) + &self.read(self.state("logs/keeper.log"));
        assert!(thread::panicking() || !logs.contains("panic"), "{logs}");
    }
}
