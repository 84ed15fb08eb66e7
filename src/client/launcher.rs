//! Stays between a shell and an agent that was typed in it, so that the agent can start again and the shell live on.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Signal, WaitId, WaitIdOptions, WaitOptions};
use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

use crate::host::process::{self, Identity};
use crate::host::programs;
use crate::protocol::Program;

/// As the keeper gives a pane's process.
const GRACE: Duration = Duration::from_secs(5);
/// The agent's to act on while it runs.
const AGENTS_SIGNALS: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// What an agent that is killed cannot say itself: that it has gone, and that its frame, keyboard, screen and mouse have.
const FAREWELL: &str = "\x1b]7501;state=clear\x1b\\\x1b[?2026l\x1b[<99u\x1b[?1047l\x1b[<99u\x1b[>4m\
    \x1b[?1000;1002;1003;1004;1006;2004;2031l\x1b[?25h\x1b[m";

/// How an agent's process came to end.
pub enum AgentExit {
    /// With the status that a shell would make of it.
    ByItself(u8),
    /// The server has called it back, and will say what is to run next.
    Recalled,
}

/// Runs one process of the agent after another.
pub struct Launcher {
    signals: Signals,
    /// While it is, a signal ends this process as it would any other.
    is_between_agents: Arc<AtomicBool>,
}

impl Launcher {
    /// Before the server is asked, since it may call the agent back as soon as it has answered.
    pub fn new() -> io::Result<Self> {
        let is_between_agents = Arc::new(AtomicBool::new(true));
        for signal in AGENTS_SIGNALS {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_between_agents))?;
        }
        Ok(Self { signals: Signals::new([SIGCHLD, SIGUSR1, SIGHUP, SIGTERM])?, is_between_agents })
    }

    /// The server repeats a call back until it is heard. Those that are still here were for the process that has ended.
    pub fn forget_recalls(&mut self) {
        let _too_late: Vec<i32> = self.signals.pending().collect();
    }

    pub fn run(&mut self, program: &Program) -> anyhow::Result<AgentExit> {
        // What the agent leaves behind is then found below this process.
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let shells_modes = termios::tcgetattr(io::stdout()).ok();
        let mut command = programs::command_for_caller(program)?;
        #[cfg(target_os = "linux")]
        die_with_this_process(&mut command);
        self.is_between_agents.store(false, Ordering::SeqCst);
        let parting = self.await_end(&mut command.spawn()?)?;
        self.is_between_agents.store(true, Ordering::SeqCst);
        if !matches!(parting, AgentExit::ByItself(0)) {
            put_terminal_back(shells_modes.as_ref());
        }
        Ok(parting)
    }

    fn await_end(&mut self, agent: &mut Child) -> io::Result<AgentExit> {
        loop {
            for signal in self.signals.wait() {
                match signal {
                    SIGUSR1 if has_terminal() => return end(agent).map(|()| AgentExit::Recalled),
                    // In the background, a next process would only be stopped.
                    SIGUSR1 => return end(agent).map(|()| AgentExit::ByItself(0)),
                    SIGHUP => pass_on(agent, Signal::HUP),
                    SIGTERM => pass_on(agent, Signal::TERM),
                    _ => {}
                }
            }
            reap_orphans(agent);
            if let Some(status) = agent.try_wait()? {
                end(agent)?;
                return Ok(AgentExit::ByItself(as_shell_status(status)));
            }
            if has_stopped(agent) {
                // The shell sees only this process, and takes the terminal back when it stops.
                signal_hook::low_level::raise(SIGSTOP)?;
                pass_on(agent, Signal::CONT);
            }
        }
    }
}

/// Once this process has gone, the server takes the conversation for closed.
#[cfg(target_os = "linux")]
fn die_with_this_process(command: &mut std::process::Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
    }
}

fn has_stopped(agent: &Child) -> bool {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
    process::pid(agent.id())
        .is_some_and(|pid| matches!(rustix::process::waitid(WaitId::Pid(pid), options), Ok(Some(_))))
}

fn pass_on(agent: &Child, signal: Signal) {
    if let Some(pid) = process::pid(agent.id()) {
        // It has not been reaped, so this cannot fail, or reach another.
        let _ = rustix::process::kill_process(pid, signal);
    }
}

/// Ends the agent, if it still runs, with what it has started on this terminal, such as its MCP servers.
fn end(agent: &mut Child) -> io::Result<()> {
    let session = process::session_of(std::process::id());
    let family = session.map(process::own_descendants_in_session).unwrap_or_default();
    let family: Vec<Identity> = family.into_iter().filter_map(Identity::of).collect();
    for signal in [Signal::HUP, Signal::KILL] {
        if agent.try_wait()?.is_none() {
            pass_on(agent, signal);
        }
        for helper in family.iter().filter(|helper| helper.pid != agent.id()) {
            helper.signal_alone(signal);
        }
        let began = Instant::now();
        while (agent.try_wait()?.is_none() || family.iter().any(Identity::is_alive)) && began.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
    reap_orphans(agent);
    Ok(())
}

fn reap_orphans(agent: &Child) {
    let orphans = process::children(std::process::id()).into_iter().filter(|&pid| pid != agent.id());
    for orphan in orphans.filter_map(process::pid) {
        // One that still runs is reaped at its own SIGCHLD.
        let _ = rustix::process::waitpid(Some(orphan), WaitOptions::NOHANG);
    }
}

fn as_shell_status(status: ExitStatus) -> u8 {
    let number = status.code().or(status.signal().map(|signal| 128 + signal));
    number.and_then(|number| u8::try_from(number).ok()).unwrap_or(1)
}

fn has_terminal() -> bool {
    process::foreground(io::stdout()) == process::group_of(std::process::id())
}

/// The terminal may be gone, or be another job's, and is then left alone.
fn put_terminal_back(modes: Option<&Termios>) {
    if let Some(modes) = modes
        && has_terminal()
    {
        let _ = termios::tcsetattr(io::stdout(), OptionalActions::Now, modes);
        let _ = io::stdout().write_all(FAREWELL.as_bytes());
        let _ = io::stdout().flush();
    }
}
