//! The process in a chat's pane. It runs the CLI in its structured mode, and draws on the pane's pty like any program.
//!
//! To the server it is an agent that reports, so a chat goes on through a crash or an upgrade as any pane does.

mod cli_process;

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use crate::protocol::message::{HookEvent, Report};
use anyhow::{Context, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGWINCH};

use crate::agents::chat_protocol::{ChatPlan, Talk, TalkEffect};
use crate::agents::transcript::{Message, Page};
use crate::agents::{gateway, on_disk};
use crate::client::{hook, terminal_size};
use crate::input::{ClientInput, Decoder, MouseAction};
use crate::terminal::{Cursor, Mouse};
use crate::ui::{Appearance, ChatView, ChatWish, ColorDepth, HostState, Painter};
use cli_process::CliProcess;

/// The alternate screen, bracketed paste, and keys that tell Esc and Shift+Enter apart.
const MODES_ON: &str = "\x1b[?1049h\x1b[?2004h\x1b[>1u";
const MODES_OFF: &str = "\x1b[<u\x1b[?2004l\x1b[?1002l\x1b[?1000l\x1b[?1049l";
const FRAME_INTERVAL: Duration = Duration::from_millis(30);
const ESCAPE_WAIT: Duration = Duration::from_millis(25);
const QUEUED_EVENTS: usize = 64;
const MAX_PASTE_BYTES: usize = 2 << 20;
/// How many messages are held. The first is how many of those from before the chat began are read.
const MESSAGES: [usize; 2] = [200, 1000];
const EARLIER: &str = "The transcript view has the earlier messages.";

enum Arrival {
    Typed(Vec<u8>),
    Resized,
    Heard(Value),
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
}

/// Takes the plan, and then the CLI's command.
pub fn main(args: &[String]) -> anyhow::Result<()> {
    let (plan, argv) = args.split_first().context("only a server starts a chat")?;
    let plan: ChatPlan = serde_json::from_str(plan).context("cannot read the chat's plan; run \"orca-tui upgrade\"")?;
    let env = crate::host::process::own_environment();
    let (sender, events) = mpsc::sync_channel(QUEUED_EVENTS);
    crossterm::terminal::enable_raw_mode()?;
    watch_terminal(&sender)?;
    let agent = CliProcess::start(argv, sender)?;
    let mut pane = ChatPane {
        talk: Talk::new(&plan, gateway::key_in(&env)),
        chat: ChatView::default(),
        decoder: Decoder::default(),
        paste: Vec::new(),
        look: Appearance::for_env(plan.theme, &env),
        painter: Painter::new(ColorDepth::of(&env)),
        buffer: Buffer::default(),
        told_draft: false,
        plan,
    };
    pane.painter.synchronized = true;
    pane.show_earlier_messages();
    write(MODES_ON)?;
    let end = pane.run(&agent, &events);
    if let Some(draft) = Some(pane.chat.draft()).filter(|draft| !draft.is_empty() && !matches!(end, Ok(ChatEnd::Quit)))
    {
        hook::deliver(
            &pane.plan.state_dir,
            Report { draft: Some(draft), ..Report::new(pane.plan.run, HookEvent::Other) },
        );
    }
    write(if matches!(end, Ok(ChatEnd::Quit)) { "\x1b]7501;state=clear\x1b\\" } else { "" })?;
    write(MODES_OFF)?;
    crossterm::terminal::disable_raw_mode()?;
    drop(events);
    let (status, complaints) = agent.finish()?;
    match (end?, pane.talk.harmless(complaints.trim())) {
        (ChatEnd::Quit, _) => Ok(()),
        (ChatEnd::Failed(why), _) => bail!(why),
        (ChatEnd::AgentEnded, said) if said.is_empty() => bail!("{} ended ({status})", pane.plan.provider),
        (ChatEnd::AgentEnded, said) => bail!("{} ended ({status}): {said}", pane.plan.provider),
    }
}

fn watch_terminal(events: &SyncSender<Arrival>) -> io::Result<()> {
    let keys = events.clone();
    let sizes = events.clone();
    let mut signals = signal_hook::iterator::Signals::new([SIGWINCH, SIGHUP])?;
    let event = |signal| if signal == SIGHUP { Arrival::TerminalClosed } else { Arrival::Resized };
    thread::Builder::new().spawn(move || signals.forever().try_for_each(|signal| sizes.send(event(signal))))?;
    let read_keys = move || {
        let mut bytes = [0; 16 << 10];
        while let Ok(length @ 1..) = io::stdin().read(&mut bytes) {
            keys.send(Arrival::Typed(bytes[..length].into()))?;
        }
        keys.send(Arrival::TerminalClosed)
    };
    thread::Builder::new().spawn(read_keys).map(drop)
}

fn write(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())
}

impl ChatPane {
    fn show_earlier_messages(&mut self) {
        let read =
            self.plan.transcript.as_ref().and_then(|path| on_disk(self.plan.provider).messages_backwards(path).ok());
        let shown = |message: Message| Message {
            title: self.talk.harmless(&message.title),
            text: self.talk.harmless(message.text.trim_end()),
            ..message
        };
        let page = Page::of(read.into_iter().flatten().map(shown), MESSAGES[0]);
        let note = if page.is_whole { "" } else { EARLIER };
        self.chat.messages.show(Page { note: note.into(), has_more: false, ..page });
    }

    fn run(&mut self, agent: &CliProcess, events: &Receiver<Arrival>) -> anyhow::Result<ChatEnd> {
        loop {
            self.chat.follow(&mut self.talk);
            if let Some(end) = self.carry_out(agent)? {
                return Ok(end);
            }
            let drawn = Instant::now();
            let mut is_first = true;
            // A reply that streams is drawn at the frame rate, and a key at once.
            loop {
                let event = match (is_first, self.decoder.holds_lone_escape()) {
                    (_, true) => events.recv_timeout(ESCAPE_WAIT),
                    (true, false) => events.recv().map_err(Into::into),
                    (false, false) => events.recv_timeout(FRAME_INTERVAL.saturating_sub(drawn.elapsed())),
                };
                let (is_line, inputs) = match event {
                    Ok(Arrival::Heard(line)) => {
                        self.talk.hear(&line);
                        (true, Vec::new())
                    }
                    Ok(Arrival::Typed(bytes)) => (false, self.decoder.feed(&bytes)),
                    Err(RecvTimeoutError::Timeout) if self.decoder.holds_lone_escape() => {
                        (false, self.decoder.time_out())
                    }
                    Ok(Arrival::Resized) | Err(RecvTimeoutError::Timeout) => (false, Vec::new()),
                    Ok(Arrival::AgentEnded) => return Ok(self.carry_out(agent)?.unwrap_or(ChatEnd::AgentEnded)),
                    Ok(Arrival::TerminalClosed) | Err(_) => bail!("the chat was hung up on"),
                };
                for input in inputs {
                    match self.on_input(input) {
                        Some(ChatWish::Quit) => return Ok(ChatEnd::Quit),
                        Some(ChatWish::Copy(text)) => {
                            write(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)))?
                        }
                        None => {}
                    }
                }
                is_first = false;
                if !is_line || drawn.elapsed() >= FRAME_INTERVAL {
                    break;
                }
            }
        }
    }

    fn on_input(&mut self, input: ClientInput) -> Option<ChatWish> {
        match input {
            ClientInput::Key(key) => return self.chat.on_key(key.as_of_old(), &mut self.talk),
            ClientInput::Pasted(bytes) if self.paste.len() <= MAX_PASTE_BYTES => self.paste.extend(bytes),
            ClientInput::PasteEnd => self.chat.on_paste(&String::from_utf8_lossy(&std::mem::take(&mut self.paste))),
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
        self.chat.messages.keep_newest(MESSAGES[1], EARLIER);
        self.draw()?;
        if std::mem::replace(&mut self.told_draft, self.chat.has_draft()) != self.told_draft {
            news.insert(0, TalkEffect::Status(format!("draft={}", self.told_draft)));
        }
        for effect in news {
            match effect {
                TalkEffect::ToAgent(line) => agent.send(line),
                TalkEffect::Status(body) => write(&format!("\x1b]7501;{body}\x1b\\"))?,
                TalkEffect::Report(report) => hook::deliver(&self.plan.state_dir, report),
                TalkEffect::Fail(why) => return Ok(Some(ChatEnd::Failed(why))),
                _ => {}
            }
        }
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
