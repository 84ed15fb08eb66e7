//! The process in a chat's pane. It runs the CLI in its structured mode, and draws on the pane's pty like any program.
//!
//! To the server it is an agent that reports, so a chat goes on through a crash or an upgrade as any pane does.

mod cli_process;
mod relay;

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGWINCH};

use crate::agents::chat_protocol::{ChatPlan, Talk, TalkEffect};
use crate::agents::gateway;
use crate::agents::store;
use crate::agents::transcript::{Message, Page};
use crate::client::{hook, terminal_size};
use crate::input::{ClientInput, Decoder, ESCAPE_WAIT, MouseAction};
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::question::{AskingId, Verdict};
use crate::terminal::{Cursor, Mouse};
use crate::ui::{Appearance, ChatView, ChatWish, ColorDepth, HostState, Painter};
use cli_process::CliProcess;
use relay::Relay;

/// The alternate screen, bracketed paste, and keys that tell Esc and Shift+Enter apart.
const MODES_ON: &str = "\x1b[?1049h\x1b[?2004h\x1b[>1u";
const MODES_OFF: &str = "\x1b[<u\x1b[?2004l\x1b[?1002l\x1b[?1000l\x1b[?1049l";
const FRAME_INTERVAL: Duration = Duration::from_millis(30);
const QUEUED_EVENTS: usize = 64;
const MAX_PASTE_BYTES: usize = 2 << 20;
/// How many messages from before the chat began are read.
const MAX_EARLIER_MESSAGES: usize = 200;
const MAX_MESSAGES: usize = 1000;
const EARLIER: &str = "The transcript view has the earlier messages.";

enum Arrival {
    Typed(Vec<u8>),
    Resized,
    Heard(Value),
    /// A line that was meant for the chat, and is too long or is not JSON.
    Unreadable,
    /// The user has answered from outside the pane.
    Decided(AskingId, Verdict),
    AgentEnded,
    TerminalClosed,
}

enum ChatEnd {
    Quit,
    AgentEnded,
    Failed(String),
}

struct ChatPane {
    plan: ChatPlan,
    talk: Talk,
    chat: ChatView,
    decoder: Decoder,
    paste: Vec<u8>,
    look: Appearance,
    painter: Painter,
    buffer: Buffer,
    told_draft: bool,
    relay: Relay,
}

/// Takes the plan, and then the CLI's command.
pub fn main(args: &[String]) -> anyhow::Result<()> {
    let (plan, argv) = args.split_first().context("only a server starts a chat")?;
    let plan: ChatPlan = serde_json::from_str(plan).context("cannot read the chat's plan; run \"orca-tui upgrade\"")?;
    let env = crate::host::process::own_environment();
    let (sender, events) = mpsc::sync_channel(QUEUED_EVENTS);
    crossterm::terminal::enable_raw_mode()?;
    watch_terminal(&sender)?;
    let agent = CliProcess::start(argv, sender.clone())?;
    let mut pane = ChatPane {
        talk: Talk::new(&plan, gateway::key_in(&env)).context("this CLI cannot be a chat")?,
        chat: ChatView::default(),
        decoder: Decoder::default(),
        paste: Vec::new(),
        look: Appearance::for_env(plan.theme, &env),
        painter: Painter::new(ColorDepth::of(&env)),
        buffer: Buffer::default(),
        told_draft: false,
        relay: Relay::new(&plan, sender),
        plan,
    };
    pane.painter.synchronized = true;
    pane.show_earlier_messages();
    write(MODES_ON)?;
    let end = pane.run(&agent, &events);
    if matches!(end, Ok(ChatEnd::Quit)) {
        write_status("state=clear")?;
    } else {
        pane.hand_over_draft();
    }
    write(MODES_OFF)?;
    crossterm::terminal::disable_raw_mode()?;
    drop(events);
    let (status, complaints) = agent.finish()?;
    let said = pane.talk.harmless(complaints.trim());
    match end? {
        ChatEnd::Quit => Ok(()),
        ChatEnd::Failed(why) => bail!(why),
        ChatEnd::AgentEnded if said.is_empty() => bail!("{} ended ({status})", pane.plan.provider),
        ChatEnd::AgentEnded => bail!("{} ended ({status}): {said}", pane.plan.provider),
    }
}

fn watch_terminal(events: &SyncSender<Arrival>) -> io::Result<()> {
    let keys = events.clone();
    let sizes = events.clone();
    let mut signals = signal_hook::iterator::Signals::new([SIGWINCH, SIGHUP])?;
    thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            let event = if signal == SIGHUP { Arrival::TerminalClosed } else { Arrival::Resized };
            if sizes.send(event).is_err() {
                break;
            }
        }
    })?;
    let read_keys = move || {
        let mut bytes = [0; 16 << 10];
        while let Ok(length @ 1..) = io::stdin().read(&mut bytes) {
            keys.send(Arrival::Typed(bytes[..length].into()))?;
        }
        keys.send(Arrival::TerminalClosed)
    };
    thread::Builder::new().spawn(read_keys)?;
    Ok(())
}

fn write(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())?;
    io::stdout().flush()
}

/// Tells the server the chat's state, as an OSC 7501 report.
fn write_status(body: &str) -> io::Result<()> {
    write(&format!("\x1b]7501;{body}\x1b\\"))
}

impl ChatPane {
    fn show_earlier_messages(&mut self) {
        let Some(path) = &self.plan.transcript else { return };
        let read = match store::of(self.plan.provider).messages_backwards(path) {
            Ok(read) => read,
            // A conversation has no file until its first turn.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return,
            Err(error) => {
                let note = self.talk.harmless(&format!("Cannot read the earlier messages: {error}"));
                return self.chat.messages.show(Page { note, ..Page::default() });
            }
        };
        let shown = |message: Message| Message {
            title: self.talk.harmless(&message.title),
            text: self.talk.harmless(message.text.trim_end()),
            ..message
        };
        let page = Page::of(read.map(shown), MAX_EARLIER_MESSAGES);
        let note = if page.is_whole { "" } else { EARLIER };
        self.chat.messages.show(Page { note: note.into(), has_more: false, ..page });
    }

    /// The server holds a draft for the chat that takes this one's place.
    fn hand_over_draft(&self) {
        let draft = self.chat.draft();
        if !draft.is_empty() {
            let report = Report { draft: Some(draft), ..Report::new(self.plan.run, HookEvent::Other) };
            hook::deliver(&self.plan.state_dir, report);
        }
    }

    fn run(&mut self, agent: &CliProcess, events: &Receiver<Arrival>) -> anyhow::Result<ChatEnd> {
        loop {
            self.chat.follow(&mut self.talk);
            if let Some(end) = self.carry_out(agent)? {
                return Ok(end);
            }
            if let Some(end) = self.take_arrivals(agent, events)? {
                return Ok(end);
            }
        }
    }

    /// Returns when it is time to draw: at the frame rate while a reply streams, and at once after a key.
    fn take_arrivals(&mut self, agent: &CliProcess, events: &Receiver<Arrival>) -> anyhow::Result<Option<ChatEnd>> {
        let drawn = Instant::now();
        let mut has_news = false;
        let inputs = loop {
            let event = if self.decoder.holds_lone_escape() {
                events.recv_timeout(ESCAPE_WAIT)
            } else if has_news {
                events.recv_timeout(FRAME_INTERVAL.saturating_sub(drawn.elapsed()))
            } else {
                events.recv().map_err(Into::into)
            };
            match event {
                Ok(Arrival::Heard(line)) => self.talk.hear(&line),
                Ok(Arrival::Unreadable) => self.talk.miss_line(),
                Ok(Arrival::Decided(id, verdict)) => self.relay.decide(id, verdict, &mut self.talk),
                Ok(Arrival::Typed(bytes)) => break self.decoder.feed(&bytes),
                Err(RecvTimeoutError::Timeout) if self.decoder.holds_lone_escape() => break self.decoder.time_out(),
                Ok(Arrival::Resized) | Err(RecvTimeoutError::Timeout) => return Ok(None),
                Ok(Arrival::AgentEnded) => {
                    let end = self.carry_out(agent)?.unwrap_or(ChatEnd::AgentEnded);
                    return Ok(Some(end));
                }
                Ok(Arrival::TerminalClosed) | Err(RecvTimeoutError::Disconnected) => bail!("the chat was hung up on"),
            }
            if drawn.elapsed() >= FRAME_INTERVAL {
                return Ok(None);
            }
            has_news = true;
        };
        for input in inputs {
            match self.on_input(input) {
                Some(ChatWish::Quit) => return Ok(Some(ChatEnd::Quit)),
                Some(ChatWish::Copy(text)) => write(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)))?,
                None => {}
            }
        }
        Ok(None)
    }

    fn on_input(&mut self, input: ClientInput) -> Option<ChatWish> {
        match input {
            ClientInput::Key(key) => return self.chat.on_key(key.as_of_old(), &mut self.talk),
            ClientInput::Pasted(bytes) if self.paste.len() <= MAX_PASTE_BYTES => self.paste.extend(bytes),
            ClientInput::PasteEnd => {
                let pasted = std::mem::take(&mut self.paste);
                // The user sees any replacement in the composer. A paste that was cut short is too long to be taken.
                self.chat.on_paste(&String::from_utf8_lossy(&pasted));
            }
            ClientInput::Mouse(event) => {
                if let MouseAction::Press(button) = event.action {
                    self.chat.messages.on_press(button);
                }
            }
            _ => {}
        }
        None
    }

    /// The screen is drawn before anything is reported, so whoever waits for a state then finds it there.
    fn carry_out(&mut self, agent: &CliProcess) -> io::Result<Option<ChatEnd>> {
        let mut news = Vec::new();
        for effect in self.talk.take_effects() {
            match effect {
                TalkEffect::Show(message) => self.chat.messages.put(message),
                TalkEffect::Present(id) => self.chat.messages.present(id),
                TalkEffect::Clear => self.chat.messages = Default::default(),
                other => news.push(other),
            }
        }
        self.chat.messages.keep_newest(MAX_MESSAGES, EARLIER);
        self.draw()?;
        if self.told_draft != self.chat.has_draft() {
            self.told_draft = self.chat.has_draft();
            news.insert(0, TalkEffect::Status(format!("draft={}", self.told_draft)));
        }
        for effect in news {
            match effect {
                TalkEffect::ToAgent(line) => agent.send(line),
                TalkEffect::Status(body) => write_status(&body)?,
                TalkEffect::Report(report) => hook::deliver(&self.plan.state_dir, *report),
                TalkEffect::Fail(why) => return Ok(Some(ChatEnd::Failed(why))),
                _ => {}
            }
        }
        self.relay.follow(self.talk.ask())?;
        Ok(None)
    }

    fn draw(&mut self) -> io::Result<()> {
        let size = terminal_size().unwrap_or_default().for_screen();
        self.buffer.resize(Rect::new(0, 0, size.cols, size.rows));
        let at = self.chat.draw(&self.talk, &self.look, &mut self.buffer);
        let cursor = Cursor { row: at.y, col: at.x, visible: true, shape: 0, color: None };
        let state = HostState { cursor: Some(cursor), mouse: Mouse::Drags, title: String::new() };
        write(&self.painter.paint(&self.buffer, |_| true, &state))
    }
}
