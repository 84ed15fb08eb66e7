//! Attached terminals: what each looks at, and how it is told things.

mod attach;
mod flow;
mod frames;
mod hosts;
mod keys;
mod mouse;
mod notices;
mod transcripts;
mod views;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use ratatui::buffer::Buffer;

use super::ConnectionId;
use crate::agents::history::Past;
use crate::input::Decoder;
use crate::protocol::{Env, PaneId, SessionId, WindowId};
use crate::terminal::Palette;
use crate::ui::{Drawn, Painter, Viewer};

struct Client {
    viewer: Viewer,
    session: SessionId,
    last_window: Option<WindowId>,
    last_session: Option<SessionId>,
    env: Arc<Env>,
    cwd: PathBuf,
    used_at: Instant,
    /// Its terminal has the user's focus, or does not say.
    has_focus: bool,
    palette: Palette,

    decoder: Decoder,
    /// With the kitty protocol, a lone ESC byte is never the Esc key.
    has_kitty_keys: bool,
    /// Until then, a key that repeats needs no prefix.
    repeats_until: Option<Instant>,
    paste: Option<keys::Paste>,
    pointer: mouse::Pointer,

    painter: Painter,
    buffer: Buffer,
    drawn: Drawn,
    /// The revision at which each pane was last drawn.
    revisions: HashMap<PaneId, u64>,
    /// More than the panes' cells must be drawn.
    needs_full_frame: bool,
    /// Only the latest read of a transcript is shown.
    transcript_reads: u64,
    pace: flow::Pace,
    /// Sequences that go out with the next frame: bells, copies, notifications and queries.
    extras: String,
}

#[derive(Default)]
pub struct Clients {
    attached: BTreeMap<ConnectionId, Client>,
    /// The client whose first screen is to greet a newcomer.
    pub welcome: Option<ConnectionId>,
    pub paste_buffer: String,
    palette_lines: Vec<String>,
    /// Past conversations, while someone has the list open.
    pub history: Vec<Past>,
    history_scan: u64,
    pub hosts: hosts::Hosts,
    transcripts: BTreeMap<ConnectionId, transcripts::Following>,
    /// Messages that nobody was attached to see.
    unseen: Vec<String>,
}

impl Clients {
    pub fn any(&self) -> bool {
        !self.attached.is_empty()
    }
}
