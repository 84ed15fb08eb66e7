//! Sends a command to the server, and does what the answer says.

use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;

use super::{Surroundings, local, print, say};
use crate::agents::registry;
use crate::agents::transcript::harmless;
use crate::client::launcher::{AgentExit, Launcher};
use crate::client::{self, Exchange, Heard, Left, Vigil, connect};
use crate::host::{process, programs};
use crate::keeper::lock;
use crate::protocol::command::{AccountCommand, BufferCommand, Command, spelled};
use crate::protocol::message::{self, FromClient, FromServer, Hello, Request};
use crate::protocol::{Failure, OrFail, Program, Provider, VERSION};

/// How often a server may hang up before its hello, as one does that has all the clients it takes.
const MAX_UNHEARD: u32 = 2000;
/// As much as a prompt may have.
const MAX_STDIN_BYTES: usize = 1 << 20;

pub fn server(context: &Surroundings, command: Option<&Command>, args: Vec<String>) -> Result<u8, Failure> {
    let images = super::images::store_for(context, command)?;
    let mut request = request(context, command, args)?;
    request.images = images.iter().map(|image| image.name.clone()).collect();
    let keeper = matches!(command, Some(Command::KillServer)).then(|| lock::holder(&context.paths));
    let mut is_resuming = false;
    let mut unheard = 0;
    // A command that has failed still has, whatever comes of its offer.
    let mut first_status = 0;
    let vigil = match command {
        Some(Command::Events { .. } | Command::Run(_)) => Vigil::until_hello(&context.paths),
        Some(Command::Wait(wait)) => Vigil::new(&context.paths, wait.timeout),
        Some(Command::Prompt(prompt)) => Vigil::new(&context.paths, prompt.timeout),
        _ => Vigil::new(&context.paths, None),
    };
    let mut typed = match command {
        Some(Command::Run(run)) if request.can_launch => Some(TypedAgent::new(run.provider)?),
        _ => None,
    };
    loop {
        let socket = match connect::existing(&context.paths)? {
            Some(socket) => socket,
            None if is_resuming => {
                return Err(Failure::failed("the server has stopped; check whether the command took effect"));
            }
            None => match command.and_then(|command| local::without_server(context, command)) {
                Some(answer) => return print(answer?.as_bytes()).map(|()| 0),
                None => start_server(context, command, &request)?,
            },
        };
        let mut exchange = Exchange::open(socket, &request, vigil.clone());
        match follow(context, &mut exchange, command)? {
            AfterExchange::Launch(program) => {
                let Some(typed) = &mut typed else { return Err(Failure::failed("the server's answer makes no sense")) };
                drop(exchange);
                match typed.launch(&program)? {
                    Some(question) => request.args = question,
                    None => return Ok(typed.status),
                }
                is_resuming = true;
            }
            AfterExchange::Exit(0) if let Some(typed) = &typed => return Ok(typed.status),
            AfterExchange::Exit(status) => {
                if let Some(keeper) = &keeper
                    && status == 0
                {
                    connect::wait_for_stop(&context.paths, keeper)?;
                }
                return Ok(status.max(first_status));
            }
            AfterExchange::Attach => match attach(context, exchange, request.clone())? {
                Some(back) => {
                    request.args = back;
                    request.terminal = client::terminal_size();
                    is_resuming = true;
                }
                None => return Ok(0),
            },
            AfterExchange::Confirmed => request.confirmed = true,
            AfterExchange::Accepted(args, status) => {
                request.args = args;
                first_status = status;
            }
            // A server says hello as it takes the request, so without that nothing was done.
            AfterExchange::Broken if exchange.server.is_none() => {
                unheard += 1;
                if unheard == MAX_UNHEARD {
                    return Err(connect::keeps_hanging_up(&context.paths));
                }
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            // What was safe to ask one new server is safe to ask the next.
            AfterExchange::Broken if is_resuming && exchange.resume.is_none() => {}
            AfterExchange::Broken => {
                request.args = exchange.resume.ok_or(Failure::failed(
                    "the server stopped before it answered; check whether the command took effect",
                ))?;
                is_resuming = true;
            }
        }
    }
}

/// An agent that was typed in a shell, through all of its processes.
struct TypedAgent {
    provider: Provider,
    launcher: Launcher,
    has_run: bool,
    /// What the shell is told in the end.
    status: u8,
}

impl TypedAgent {
    fn new(provider: Provider) -> Result<Self, Failure> {
        Ok(Self { provider, launcher: Launcher::new().or_fail("cannot run the agent")?, has_run: false, status: 0 })
    }

    /// Returns what to ask the server next, if anything.
    fn launch(&mut self, program: &Program) -> Result<Option<Vec<String>>, Failure> {
        let is_first = !std::mem::replace(&mut self.has_run, true);
        if !is_first {
            self.launcher.forget_recalls();
        }
        match self.launcher.run(program).or_fail("cannot run the agent")? {
            AgentExit::Recalled => self.status = 0,
            // One that fails on a new account may have to go back to the old one.
            AgentExit::ByItself(status) if status != 0 && !is_first => self.status = status,
            AgentExit::ByItself(status) => {
                self.status = status;
                return Ok(None);
            }
        }
        Ok(Some(spelled::run_after(self.provider, self.status)))
    }
}

/// A command that cannot work starts nothing.
fn start_server(context: &Surroundings, command: Option<&Command>, request: &Request) -> Result<UnixStream, Failure> {
    context.load_config()?;
    if let Some(Command::Up(up)) = command {
        crate::config::sessions_to_start(up, &context.cwd, &context.config, &registry::all())?;
    }
    if command.is_none_or(Command::attaches) && request.terminal.is_none() {
        return Err(Failure::failed(message::NEEDS_TERMINAL));
    }
    connect::or_start(&context.paths, &context.config, &context.env)
}

fn request(context: &Surroundings, command: Option<&Command>, args: Vec<String>) -> Result<Request, Failure> {
    let stdin = match command {
        Some(Command::Prompt(prompt)) if prompt.text == "-" => Some(read_stdin()),
        Some(command) if command.launch().is_some_and(|launch| launch.prompt.as_deref() == Some("-")) => {
            Some(read_stdin())
        }
        Some(Command::Buffer(BufferCommand::Set(set))) if set.file == Some("-".into()) => Some(read_stdin()),
        Some(Command::Tmux(script)) if super::tmux::reads_stdin(&script.args) => Some(read_stdin()),
        Some(Command::Account(AccountCommand::Add(add))) if add.gateway.is_some() && add.key_command.is_none() => {
            Some(if io::stdin().is_terminal() {
                client::read_secret("The gateway's key: ").or_fail("cannot read the key")
            } else {
                read_stdin()
            })
        }
        _ => None,
    };
    // Inside a pane of another server, `ORCA_PANE` is not one of ours.
    let is_ours =
        context.env.get("ORCA_SOCKET").is_none_or(|socket| context.paths.socket() == std::path::Path::new(socket));
    let pane = if is_ours { context.env.get("ORCA_PANE") } else { None };
    let is_upgrade = matches!(command, Some(Command::Upgrade(_)));
    let is_run = matches!(command, Some(Command::Run(_)));
    Ok(Request {
        args,
        cwd: context.cwd.clone(),
        env: context.env.clone(),
        pane: pane.and_then(|pane| pane.parse().ok()),
        pid: std::process::id(),
        binary: if is_upgrade { process::own_binary().ok() } else { None },
        // With its first prompt piped in, an agent still takes the terminal.
        terminal: if is_run { client::output_size() } else { client::terminal_size() },
        stdin: stdin.transpose()?,
        confirmed: false,
        can_launch: is_run && pane.is_some(),
        images: Vec::new(),
    })
}

pub fn read_stdin() -> Result<String, Failure> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_STDIN_BYTES as u64 + 1).read_to_end(&mut bytes).or_fail("cannot read stdin")?;
    if bytes.len() > MAX_STDIN_BYTES {
        return Err(Failure::usage("stdin is over the limit of 1 MiB; put the text in a file, and name that"));
    }
    String::from_utf8(bytes).map_err(|_| Failure::usage("stdin is not UTF-8; convert it with iconv"))
}

enum AfterExchange {
    Exit(u8),
    Attach,
    Confirmed,
    /// With the status of the command that made the offer.
    Accepted(Vec<String>, u8),
    Launch(Program),
    Broken,
}

fn follow(
    context: &Surroundings,
    exchange: &mut Exchange,
    command: Option<&Command>,
) -> Result<AfterExchange, Failure> {
    let is_stream = matches!(command, Some(Command::Events { .. }));
    let mut offered = None;
    // If the server dies before its answer is whole, the next one gives all of it again.
    let mut unprinted = Vec::new();
    while let Some(heard) = exchange.hear() {
        let may_print = match &heard {
            Heard::Stdout(bytes) => {
                unprinted.extend_from_slice(bytes);
                is_stream
            }
            Heard::Message(FromServer::Notice { .. } | FromServer::Offer { .. }) | Heard::Terminal(_) => false,
            Heard::Message(_) => true,
        };
        if may_print
            && !unprinted.is_empty()
            && !super::is_read(&fit_to_print(std::mem::take(&mut unprinted), command))?
        {
            return Ok(AfterExchange::Exit(0));
        }
        match heard {
            Heard::Message(FromServer::Offer { question, args, .. }) if io::stdin().is_terminal() => {
                offered = Some((question, args));
            }
            Heard::Message(FromServer::Offer { otherwise, .. }) if !otherwise.is_empty() => say(&otherwise),
            Heard::Message(FromServer::Notice { text }) => say(&text),
            Heard::Message(FromServer::Done { status, message }) => {
                if let Some(message) = message {
                    say(&format!("orca-tui: {message}"));
                }
                mention_upgrade(context, exchange.server.as_ref());
                if let Some((question, args)) = offered
                    && ask(&question).is_ok()
                {
                    return Ok(AfterExchange::Accepted(args, status));
                }
                return Ok(AfterExchange::Exit(status));
            }
            Heard::Message(FromServer::Attached) => return Ok(AfterExchange::Attach),
            Heard::Message(FromServer::Ask { question }) => return ask(&question).map(|()| AfterExchange::Confirmed),
            Heard::Message(FromServer::Launch { program }) => return Ok(AfterExchange::Launch(program)),
            Heard::Message(FromServer::Run { program, replace: true }) => {
                let error = programs::command_for_caller(&program).or_fail("cannot run the agent")?.exec();
                return Err(error).or_fail("cannot run the agent");
            }
            Heard::Message(FromServer::Run { program, replace: false }) => {
                exchange.send(&FromClient::Ran { success: run_here(context, &program) });
            }
            Heard::Message(_) | Heard::Terminal(_) | Heard::Stdout(_) => {}
        }
    }
    exchange.silence.take().map_or(Ok(AfterExchange::Broken), Err)
}

/// A patch has files' own bytes, which a terminal must not act on.
fn fit_to_print(output: Vec<u8>, command: Option<&Command>) -> Vec<u8> {
    if matches!(command, Some(Command::Changes(_))) && io::stdout().is_terminal() {
        return harmless(&String::from_utf8_lossy(&output), &[]).into();
    }
    output
}

/// After a visit to another host, returns the arguments that attach here again.
fn attach(context: &Surroundings, exchange: Exchange, request: Request) -> Result<Option<Vec<String>>, Failure> {
    let server = exchange.server.clone();
    match client::attach(&context.paths, exchange, request)? {
        Left::Hopped { host, args, back } => {
            let stayed = "everything here goes on, and \"orca-tui\" attaches again";
            match super::remote::run(&host, &args) {
                Ok(0) => Ok(Some(back)),
                Ok(_) => Err(Failure::failed(format!("{host} did not show it; {stayed}"))),
                Err(failure) => Err(Failure::failed(format!("{failure}; {stayed}"))),
            }
        }
        Left::Detached(why) => {
            say(&format!("[{why}]"));
            mention_upgrade(context, server.as_ref());
            Ok(None)
        }
    }
}

fn ask(question: &str) -> Result<(), Failure> {
    if !io::stdin().is_terminal() {
        return Err(Failure::refused(format!("{question} Nothing was done; pass --yes to agree.")));
    }
    say(question);
    let mut answer = String::new();
    write!(io::stderr(), "[y/N] ")
        .and_then(|()| io::stdin().read_line(&mut answer))
        .or_fail("cannot read the answer")?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::failed("nothing was done")),
    }
}

/// Returns whether it succeeded.
fn run_here(context: &Surroundings, program: &Program) -> bool {
    // Ctrl-C is for the program. This process stays, to report that it was cancelled.
    let _ = signal_hook::flag::register(
        signal_hook::consts::SIGINT,
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
    );
    let run = || -> anyhow::Result<bool> {
        let mut command = programs::command_for_caller(program)?;
        if context.json {
            command.stdout(io::stderr().as_fd().try_clone_to_owned()?);
        }
        Ok(command.status()?.success())
    };
    run().inspect_err(|error| say(&format!("orca-tui: {error:#}"))).unwrap_or(false)
}

/// Says once, for each server and version, that the server lacks something that this binary has.
fn mention_upgrade(context: &Surroundings, server: Option<&Hello>) {
    let numbers = |version: &str| version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
    let is_older = |server: &&Hello| {
        numbers(&server.version) < numbers(VERSION)
            || !message::CAPABILITIES.iter().all(|capability| server.can(capability))
    };
    let Some(server) = server.filter(is_older) else { return };
    let mark = context.paths.socket().with_file_name("mentioned");
    let pair = format!("{} {VERSION}", server.version);
    if std::fs::read_to_string(&mark).ok().as_ref() != Some(&pair)
        && crate::store::write_atomically(&mark, pair.as_bytes()).is_ok()
    {
        say(&format!(
            "The server is orca-tui {}, and this is {VERSION}. \"orca-tui upgrade\" hands the panes over, and ends none.",
            server.version
        ));
    }
}
