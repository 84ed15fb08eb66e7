//! Commands, moves, upgrades and crashes that meet each other, and files and programs that hang.
//!
//! Where the rules allow several outcomes, a test takes any, and checks that what was said agrees with what happened.

mod changes;
mod hangs;
mod moves;
mod read_only;
mod servers;
mod starts;

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::background::Background;
use crate::world::{Ran, World, is_alive, until, until_eq};

const SETTINGS: &str = "project/.claude/settings.local.json";
/// Shell code that makes `~/hanging`, and then stays for as long as `~/hangs` exists.
const HANG: &str = "while [ -e ~/hangs ]; do echo > ~/hanging; sleep 0.02; done";

/// An agent that has had a turn on `a`. Once it is hung up on, a child of it stays until [`Self::let_it_end`].
struct SlowToEnd {
    world: World,
    pane: String,
    pid: Value,
}

impl SlowToEnd {
    fn new(config: &str) -> Self {
        let world = World::with_accounts();
        world.configure(config);
        fs::remove_file(world.path(".claude/login")).unwrap();
        world.write("stand-in/lingers", "");
        fs::rename(world.path("bin/claude"), world.path("stand-in/claude")).unwrap();
        world.script(
            "claude",
            r#"if [ -t 0 ]; then
                trap '' HUP
                while [ -e ~/stand-in/lingers ]; do sleep 0.02; done &
                trap - HUP
            fi
            exec ~/stand-in/claude "$@""#,
        );
        for name in ["a", "b"] {
            world.write(world.home_of("claude", name).join("usage"), "10");
        }
        let pane = world.agent("claude");
        world.prompt(&pane, "one");
        let pid = world.pane(&pane)["pid"].clone();
        Self { world, pane, pid }
    }

    /// Returns once the server has a command for the agent's pane.
    fn begin(&self, line: &str) -> Background {
        self.world.begin(&format!("{line} -t {}", self.pane))
    }

    /// Returns while the old process ends.
    fn begin_ending(&self, line: &str) -> Background {
        let command = self.begin(line);
        self.await_hang_up();
        command
    }

    /// Returns while the old process ends, on its way to `b` because `a` is at its limit.
    fn moving_by_itself() -> Self {
        let agent = Self::new("[balance]\nmove = 'auto'");
        agent.world.write(agent.world.home_of("claude", "a").join("limited"), "");
        agent.world.type_line(&agent.pane, "two");
        agent.await_hang_up();
        agent
    }

    fn await_hang_up(&self) {
        until_eq(|| is_alive(&self.pid), false);
    }

    fn let_it_end(&self) {
        fs::remove_file(self.world.path("stand-in/lingers")).unwrap();
    }

    fn agent(&self, field: &str) -> Value {
        self.world.pane(&self.pane)["agent"][field].clone()
    }

    fn process(&self) -> Value {
        self.world.pane(&self.pane)["process"].clone()
    }

    /// The login that answers a prompt now. The conversation must be whole.
    #[track_caller]
    fn answering_login(&self) -> String {
        let reply = self.world.prompt(&self.pane, "who");
        assert_eq!(self.world.logged("turn").pop().unwrap()["history"][0], "one");
        reply.strip_suffix(" to: who").unwrap().into()
    }

    /// A move to `b` either succeeded, or says why it did not and left the agent on `a`.
    #[track_caller]
    fn check_agrees_with(&self, moving: Background) {
        let moved = answer(moving);
        let account = if moved.status == 0 { "b" } else { "a" };
        assert_eq!(self.agent("account"), account, "{moved:?}");
    }
}

/// While this lives, opening the file hangs, as it does on a network mount that has gone away. A file that
/// does not exist is made, as empty JSON.
struct Hung {
    file: File,
    path: PathBuf,
}

impl Hung {
    fn new(world: &World, name: impl AsRef<Path>) -> Self {
        let path = world.home.join(name);
        if !path.exists() {
            world.write(&path, "{}");
        }
        let hung = Self { file: File::open(&path).unwrap(), path };
        // It is refused while another test's fork still holds the descriptor that wrote the file.
        until_eq(|| hung.control(libc::F_SETLEASE, libc::F_WRLCK), 0);
        // Otherwise this process would get SIGIO when somebody opens the file.
        assert_eq!(hung.control(libc::F_SETOWN, 0), 0);
        hung
    }

    fn control(&self, command: i32, argument: i32) -> i32 {
        // SAFETY: the descriptor is open, and each command that is used here takes an integer.
        unsafe { libc::fcntl(self.file.as_raw_fd(), command, argument) }
    }

    fn await_reader(&self) {
        until(|| self.control(libc::F_GETLEASE, 0), |&lease| lease != libc::F_WRLCK);
    }

    /// The kernel takes a lease away after 45 seconds, which would let a frozen server pass.
    #[track_caller]
    fn release(self) {
        assert_eq!(self.control(libc::F_SETLEASE, libc::F_UNLCK), 0, "the lease had run out");
    }
}

/// While this lives, every script that comes to [`HANG`] stays there.
struct Stalled<'a>(&'a World);

impl<'a> Stalled<'a> {
    fn new(world: &'a World) -> Self {
        world.write("hangs", "");
        Self(world)
    }

    #[track_caller]
    fn await_script(&self) {
        until_eq(|| self.0.path("hanging").exists(), true);
    }

    fn release(self) {}
}

impl Drop for Stalled<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.0.path("hangs"));
    }
}

/// Adds the gateway `gw`, whose key command can be [`Stalled`].
fn add_slow_gateway(world: &World) {
    world.script("key", &format!("{HANG}; echo yek"));
    world.script("bwrap", "");
    world.ok("account add claude gw --gateway https://gateway.example --key-command key");
}

/// Writes `task.toml`, which has the session `api` with these panes.
fn write_dotfile(world: &World, panes: &str) {
    world.write("task.toml", &format!("[[session]]\nname = 'api'\n[[session.window]]\npanes = [{panes}]"));
}

/// Waits for a command that may succeed, or fail with a reason.
#[track_caller]
fn answer(command: Background) -> Ran {
    let ran = command.finish();
    assert!(ran.status == 0 || !ran.stderr.is_empty(), "{ran:?}");
    ran
}

fn logins(world: &World, event: &str) -> Vec<Value> {
    world.logged(event).iter().map(|entry| entry["login"].clone()).collect()
}

fn prompts(world: &World) -> Vec<Value> {
    world.logged("turn").iter().map(|turn| turn["prompt"].clone()).collect()
}

fn upgrade(world: &World) {
    world.spawn("upgrade").ok();
}
