//! One attached terminal.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ratatui::buffer::Buffer;

use super::flow::Pace;
use super::images::IncomingImages;
use super::keys::Paste;
use super::mouse::Pointer;
use super::reviews::Visit;
use crate::config::{BarPosition, KeyTable};
use crate::input::{ClientInput, Decoder};
use crate::protocol::command::{Amid, Order, View};
use crate::protocol::images::{IMAGE_KEYS, LINK_OSC, TAKES_IMAGES};
use crate::protocol::message::ERASES_WITH_CTRL_H;
use crate::protocol::{Env, PaneId, SessionId, Size, WindowId};
use crate::terminal::{Palette, printable};
use crate::ui::{ColorDepth, Drawn, LaunchForm, Overlay, Painter, Viewer};

/// Bells and notifications past this much, for a client that is not reading, are dropped.
const MAX_EXTRAS: usize = 8 << 10;
/// A larger copy goes to the paste buffer only: terminals refuse it, and it would hold up the screen.
const MAX_CLIPBOARD_BYTES: usize = 3 << 19;
/// Terminals that show OSC 777 and not OSC 9.
const OSC_777_TERMS: [&str; 2] = ["rxvt", "foot"];

/// What a terminal brings when it attaches.
pub struct Newcomer {
    pub size: Size,
    pub env: Arc<Env>,
    pub cwd: PathBuf,
    pub read_only: bool,
    /// It was attached to the last server, and its user has done nothing to come here.
    pub is_back: bool,
    pub amid: Option<Amid>,
    /// `None` leaves it to the config.
    pub sidebar: Option<bool>,
}

pub struct Client {
    pub viewer: Viewer,
    /// That of its terminal, which the viewer's is too unless the bar is hidden.
    pub size: Size,
    pub session: SessionId,
    pub last_window: Option<WindowId>,
    pub last_session: Option<SessionId>,
    /// What it has been told to come back to under the next server.
    pub resumes_at: Option<(WindowId, Option<Amid>, bool)>,
    pub env: Arc<Env>,
    pub cwd: PathBuf,
    pub used_at: Instant,
    /// Its terminal has the user's focus, or does not say.
    pub has_focus: bool,
    pub palette: Palette,
    pub keys: KeyState,
    pub pointer: Pointer,
    pub picture: Picture,
    /// The launcher as it was at Enter, which comes back if the start fails.
    pub launched: Option<Overlay>,
    pub visit: Option<Visit>,
    pub images: IncomingImages,
}

/// What it has typed, and that has not been dealt with yet.
#[derive(Default)]
pub struct KeyState {
    pub decoder: Decoder,
    pub inputs: VecDeque<ClientInput>,
    /// What one key has ordered for several agents. These come before the inputs.
    pub orders: VecDeque<Order>,
    /// With the kitty protocol, a lone ESC byte is never the Esc key.
    pub has_kitty_keys: bool,
    /// Until then, a key that repeats in this table needs nothing before it.
    pub repeating: Option<(KeyTable, Instant)>,
    pub paste: Option<Paste>,
}

/// What its terminal shows, and what is to be sent to it.
pub struct Picture {
    pub painter: Painter,
    pub buffer: Buffer,
    pub drawn: Drawn,
    /// The revision at which each pane was last drawn.
    pub revisions: HashMap<PaneId, u64>,
    /// More than the panes' cells must be drawn.
    pub needs_full_frame: bool,
    pub drawn_whole_at: Instant,
    /// The pane whose screen a preview shows, and its revision then.
    pub previewed: Option<(PaneId, u64)>,
    /// How many titles had changed when it was last drawn whole.
    pub title_changes: u64,
    pub pace: Pace,
    /// Sequences that go out with the next frame: bells, copies, notifications and queries.
    pub extras: String,
}

fn limited(size: Size) -> Size {
    Size { cols: size.cols.clamp(1, Size::MAX.cols), rows: size.rows.clamp(1, Size::MAX.rows) }
}

impl Client {
    pub fn new(newcomer: Newcomer, session: SessionId, window: WindowId, palette: Palette) -> Self {
        let picture = Picture {
            painter: Painter::new(ColorDepth::of(&newcomer.env)),
            buffer: Buffer::default(),
            drawn: Drawn::default(),
            revisions: HashMap::new(),
            needs_full_frame: true,
            drawn_whole_at: Instant::now(),
            previewed: None,
            title_changes: 0,
            pace: Pace::default(),
            extras: "\x1b[?2026$p\x1b[?u".into(),
        };
        let mut client = Self {
            viewer: Viewer::new(limited(newcomer.size), window, newcomer.read_only),
            size: newcomer.size,
            session,
            last_window: None,
            last_session: None,
            resumes_at: None,
            env: newcomer.env,
            cwd: newcomer.cwd,
            used_at: Instant::now(),
            has_focus: true,
            palette,
            keys: KeyState::default(),
            pointer: Pointer::default(),
            picture,
            launched: None,
            visit: None,
            images: IncomingImages::default(),
        };
        client.viewer.term = client.env.get("TERM").cloned().unwrap_or_default();
        client.keys.decoder.erases_with_ctrl_h = client.env.contains_key(ERASES_WITH_CTRL_H);
        client.ask_for_colors();
        if client.takes_transfers() {
            client.picture.extras.extend(["\x1b]", LINK_OSC, TAKES_IMAGES, "\x07"]);
        }
        client
    }

    /// Every screen is drawn with the bar at the bottom, and the painter moves it. So a hidden one takes a row more.
    pub fn take_size(&mut self, size: Size, bar: Option<BarPosition>) {
        self.size = size;
        self.picture.painter.bar = bar;
        self.viewer.size = limited(Size { rows: size.rows.max(1).saturating_add(bar.is_none().into()), ..size });
    }

    pub fn redraw(&mut self) {
        self.picture.needs_full_frame = true;
    }

    pub fn shows(&self, view: View) -> bool {
        self.viewer.overlay.as_ref().is_some_and(|overlay| overlay.shows(view))
    }

    /// The one that is open, or else the one that has stepped aside.
    pub fn launcher(&mut self) -> Option<&mut LaunchForm> {
        self.viewer.overlay.iter_mut().chain(&mut self.launched).find_map(Overlay::launcher)
    }

    /// In the list, or in the sidebar.
    pub fn shows_agents(&self) -> bool {
        self.shows(View::Agents) || self.viewer.shows_sidebar()
    }

    /// Whether it counts as the user, who sees panes and gives them their size.
    pub fn is_in_charge(&self) -> bool {
        !self.viewer.read_only
    }

    /// Whether it is the far end of a `--remote` that may send images.
    pub fn takes_transfers(&self) -> bool {
        self.is_in_charge() && self.env.contains_key(IMAGE_KEYS)
    }

    /// If so, this machine's clipboard is not its user's.
    pub fn is_over_ssh(&self) -> bool {
        ["SSH_CONNECTION", "SSH_TTY"].iter().any(|name| self.env.get(*name).is_some_and(|value| !value.is_empty()))
    }

    pub fn ask_for_colors(&mut self) {
        // The Linux console would print these.
        if self.env.get("TERM").is_none_or(|term| term != "linux") {
            self.picture.extras.push_str("\x1b]10;?\x1b\\\x1b]11;?\x1b\\");
            self.picture.extras.extend((0..16).map(|index| format!("\x1b]4;{index};?\x1b\\")));
        }
    }

    pub fn copy_to_clipboard(&mut self, bytes: &[u8]) {
        let extras = &mut self.picture.extras;
        // Only the last copy matters, so one that has not gone out yet is replaced.
        if let Some(start) = extras.find("\x1b]52;") {
            let end = extras[start..].find('\x07').map_or(extras.len(), |length| start + length + 1);
            extras.drain(start..end);
        }
        if bytes.len() <= MAX_CLIPBOARD_BYTES {
            extras.extend(["\x1b]52;c;", &BASE64_STANDARD.encode(bytes), "\x07"]);
        }
    }

    pub fn ring_bell(&mut self) {
        let extras = &mut self.picture.extras;
        if extras.len() < MAX_EXTRAS && extras != "\x07" {
            extras.push('\x07');
        }
    }

    pub fn notify(&mut self, text: &str) {
        let uses_777 = self.env.get("TERM").is_some_and(|term| OSC_777_TERMS.iter().any(|name| term.contains(name)));
        let text = printable(text);
        // `9;4;...` would be a progress report, and other numbers are commands to some terminals.
        let opening = if uses_777 {
            "777;notify;orca-tui;"
        } else if text.starts_with(|c: char| c.is_ascii_digit()) {
            "9; "
        } else {
            "9;"
        };
        if self.picture.extras.len() < MAX_EXTRAS {
            self.picture.extras.extend(["\x1b]", opening, &text, "\x1b\\"]);
        }
    }
}
