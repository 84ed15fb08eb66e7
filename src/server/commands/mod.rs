//! Commands: who called, which part of the server does the work, and how the answer gets back.

mod arrange;
mod create;
mod export;
mod listing;
mod pane_io;
mod settings;
mod targets;
mod up;
mod worktrees;

use std::path::PathBuf;
use std::sync::Arc;

pub use create::{Place, Wish, agent_of, split_agent_line};

use super::{ConnectionId, Server};
use crate::protocol::command::{Command, Invocation, Order, ShowArgs, View, WorktreeCommand};
use crate::protocol::message::{FromServer, Request};
use crate::protocol::{Env, Failure, PaneId, Size, wire};
use crate::ui::Overlay;

/// One use of a command.
pub struct Caller {
    pub connection: ConnectionId,
    /// It came from a key, the palette or a click in an attached client, not from a shell.
    pub by_key: bool,
    /// As a shell gave them.
    pub args: Vec<String>,
    /// What a key gave instead.
    pub order: Option<Order>,
    pub json: bool,
    pub confirmed: bool,
    pub config: Option<PathBuf>,
    pub cwd: PathBuf,
    pub env: Arc<Env>,
    pub pane: Option<PaneId>,
    pub pid: u32,
    pub binary: Option<PathBuf>,
    pub terminal: Option<Size>,
    pub stdin: Option<String>,
}

impl Caller {
    /// One text as a command's whole output. With `--json` it is the field of an object.
    pub fn line(&self, field: &str, text: &str) -> Outcome {
        Outcome::Print(if self.json { format!("{}\n", serde_json::json!({field: text})) } else { format!("{text}\n") })
    }
}

pub type Call = Arc<Caller>;

pub enum Outcome {
    /// For stdout, at once.
    Print(String),
    /// For stdout, once the change is on disk. A key's user sees the change instead.
    Changed(String),
    /// A sentence for the user, once the change is on disk.
    Said(String),
    /// As `Said`, but the command has failed if the change cannot be saved.
    Promised(String),
    Ask(String),
    /// Something else will answer.
    Later,
}

pub type Reply = Result<Outcome, Failure>;

pub const DONE: Reply = Ok(Outcome::Changed(String::new()));

impl Server {
    pub(super) fn on_request(&mut self, connection: ConnectionId, request: Request) {
        let Request { args, cwd, env, pane, pid, binary, terminal, stdin, confirmed } = request;
        let (env, pane) = (Arc::new(env), pane.filter(|pane| self.panes.contains_key(pane)));
        self.environments.note_caller(&env);
        self.invoke(Caller {
            connection,
            by_key: false,
            args,
            order: None,
            json: false,
            confirmed,
            config: None,
            cwd,
            env,
            pane,
            pid,
            binary,
            terminal,
            stdin,
        });
    }

    pub(super) fn invoke(&mut self, mut caller: Caller) {
        let invocation = match caller.order.clone() {
            Some(Order::Built(command)) => return self.run_command(&Arc::new(caller), Some(*command)),
            Some(Order::OnHost { host, args }) => {
                let call = Arc::new(caller);
                let reply = self.run_on_host(&call, host, &args);
                return self.answer(&call, reply);
            }
            Some(Order::Written { invocation, .. }) => Ok(*invocation),
            None => Invocation::from_args(&caller.args),
        };
        let parsed = invocation.map(|invocation| {
            (caller.json, caller.confirmed) = (invocation.json, caller.confirmed || invocation.yes);
            caller.config =
                invocation.config.map(|path| caller.cwd.join(crate::config::expand_home(&path, &self.paths.home)));
            invocation.command
        });
        let call = Arc::new(caller);
        match parsed {
            Ok(command) => self.run_command(&call, command),
            // The client has checked these arguments itself, so it must be newer.
            Err(unknown) => {
                self.answer(
                    &call,
                    Err(Failure::usage(format!("{unknown}; the running server is older, so run \"orca-tui upgrade\""))),
                );
            }
        }
    }

    pub(super) fn run_command(&mut self, call: &Call, command: Option<Command>) {
        let reply = self.check_caller(call, command.as_ref()).and_then(|()| match command {
            _ if self.awaits_readings(call, &command) => Ok(Outcome::Later),
            Some(command) => self.dispatch(call, command),
            None => self.open_default(call),
        });
        // The next command may undo this one before the server settles.
        self.publish_all();
        self.answer(call, reply);
    }

    fn check_caller(&mut self, call: &Call, command: Option<&Command>) -> Result<(), Failure> {
        if self.is_read_only(call) && !command.is_some_and(Command::only_looks) {
            return Err(Failure::refused("this client is read-only; attach without -r to change things"));
        }
        if !self.phase.is_serving() && !matches!(command, Some(Command::KillServer)) {
            return Err(Failure::failed("the server is stopping; try again in a moment"));
        }
        self.follow_config(call, command)
    }

    fn dispatch(&mut self, call: &Call, command: Command) -> Reply {
        match command {
            Command::New(new) => self.new_session(call, new),
            Command::NewWindow(new) => self.new_window(call, new),
            Command::Split(split) => self.split(call, split),
            Command::Attach(attach) => self.attach(call, &attach),
            Command::Detach(on) => self.detach(call, &on),
            Command::Up(up) => self.up(call, &up),
            Command::Ls => self.list_sessions(call),
            Command::Panes(panes) if panes.all_hosts => self.show(call, &ShowArgs { on: panes.on, view: View::Agents }),
            Command::Panes(panes) => self.list_panes(call, &panes.on),
            Command::Status => self.status(call),
            Command::Kill(kill) => self.kill(call, &kill),
            Command::Rename(rename) => self.rename(call, rename),
            Command::Focus(focus) => self.focus(call, &focus),
            Command::Window(step) => self.step_window(call, &step),
            Command::Session(step) => self.step_session(call, &step),
            Command::Resize(resize) => self.resize(call, &resize),
            Command::Zoom(on) => self.zoom(call, &on),
            Command::Swap(swap) => self.swap(call, &swap),
            Command::Layout(layout) => self.layout(call, &layout),
            Command::Break(on) => self.break_out(call, &on),
            Command::Join(join) => self.join(call, &join),
            Command::KillServer => self.kill_server(call),
            Command::StartServer => self.start_server(call),
            Command::Upgrade(upgrade) => self.upgrade(call, &upgrade),
            Command::SendKeys(keys) => self.send_keys(call, &keys),
            Command::Capture(capture) => self.capture(call, &capture),
            Command::CopyMode(copy) => self.copy_mode(call, &copy),
            Command::Paste(on) => self.paste(call, &on),
            Command::Show(show) => self.show(call, &show),
            Command::Keep(keep) => self.keep(call, &keep),
            Command::Release(subject) => self.release(call, &subject),
            Command::Kept => self.list_kept(call),
            Command::Restart(restart) => self.restart(call, &restart),
            Command::Sleep(on) => self.sleep(call, &on),
            Command::Wake(on) => self.wake(call, &on),
            Command::Move(to) => self.move_agent(call, &to),
            Command::Convert(convert) => self.convert(call, &convert),
            Command::Account(command) => self.account_command(call, command),
            Command::Usage => self.list_usage(call),
            Command::History(query) => self.list_history(call, query),
            Command::Transcript(subject) => self.transcript(call, subject),
            Command::Refused => self.list_refused(call),
            Command::Prompt(prompt) => self.prompt(call, prompt),
            Command::Wait(wait) => self.wait(call, wait),
            Command::Run(run) => self.run_typed(call, run),
            Command::Config(command) => self.config_command(call, &command),
            Command::Events { again } => self.follow_events(call, again),
            Command::Export(on) => self.export(call, &on),
            Command::Worktree(WorktreeCommand::Remove { folders }) => self.remove_worktrees(call, &folders),
            Command::ShellInit { .. }
            | Command::Completions { .. }
            | Command::Man { .. }
            | Command::Doctor
            | Command::Autostart => Err(Failure::usage("run this command in a shell")),
        }
    }

    pub(super) fn answer(&mut self, call: &Call, reply: Reply) {
        // Whoever comes first is told of any file that was set aside.
        if !call.by_key {
            std::mem::take(&mut self.saver.untold).iter().for_each(|report| self.tell(call, report));
        }
        let must_be_saved = matches!(reply, Ok(Outcome::Promised(_)));
        let (stdout, sentence) = match reply {
            Ok(Outcome::Later) => return,
            Ok(Outcome::Print(text)) => return self.print(call, &text),
            Ok(Outcome::Ask(question)) => return self.ask(call, question),
            Err(failure) => return self.fail(call, failure),
            Ok(Outcome::Changed(text)) => (text, String::new()),
            Ok(Outcome::Said(text) | Outcome::Promised(text)) => (String::new(), text),
        };
        let call = Arc::clone(call);
        self.when_saved(move |server, fault| {
            match fault {
                Some(fault) if must_be_saved => {
                    return server.fail(
                        &call,
                        Failure::failed(format!(
                            "{fault}; the change holds for now, and is saved as soon as that works"
                        )),
                    );
                }
                Some(fault) if !call.by_key => server.tell(&call, &format!("warning: {fault}")),
                _ => {}
            }
            server.tell(&call, &sentence);
            if !call.by_key {
                server.print(&call, &stdout);
            }
        });
    }

    /// Says something beside the command's result: on stderr, or in a message on the screen.
    pub(super) fn tell(&mut self, call: &Call, text: &str) {
        match call.by_key {
            _ if text.is_empty() => {}
            true => self.toast(call.connection, text, false),
            false => self.connections.send(call.connection, &FromServer::Notice { text: text.into() }),
        }
    }

    fn print(&mut self, call: &Call, text: &str) {
        if !call.by_key {
            self.connections.send_bytes(call.connection, wire::STDOUT, text.as_bytes());
            self.connections.send(call.connection, &FromServer::Done { status: 0, message: None });
        } else if !text.is_empty() {
            self.open_overlay(
                call.connection,
                Overlay::output(&call.order.as_ref().map(Order::title).unwrap_or_default(), text),
            );
        }
    }

    fn fail(&mut self, call: &Call, Failure { status, message }: Failure) {
        if call.by_key {
            self.log_message(&message);
            self.toast(call.connection, &message, true);
        } else {
            self.connections.send(call.connection, &FromServer::Done { status: status as u8, message: Some(message) });
        }
    }

    fn ask(&mut self, call: &Call, question: String) {
        if call.by_key {
            self.open_question(call, question);
        } else {
            self.connections.send(call.connection, &FromServer::Ask { question });
        }
    }

    /// If the server changes while the caller waits, the caller goes on with these arguments.
    pub(super) fn resume_with(&mut self, connection: ConnectionId, args: Vec<String>) {
        self.connections.send(connection, &FromServer::Resume { args });
    }
}
