//! One reading of the image on a terminal's clipboard: first the list of its types, and then the best of them.

use crate::images::clipboard::NO_IMAGE;
use crate::images::{MAX_IMAGE_BYTES, TOO_LARGE};
use crate::input::{ClipboardContent, ClipboardPacket, LIST_OF_TYPES, clipboard_query};
use crate::protocol::PaneId;
use crate::protocol::images::ImageFormat;

const MAX_LIST_BYTES: usize = 64 << 10;
pub const GARBLED: &str = "the terminal could not give its clipboard; copy the image again";

/// It exists only from the user's key on, so an answer that nobody asked for has nowhere to go.
pub struct ClipboardRead {
    /// The pane that had the focus at the key.
    pub pane: PaneId,
    /// That of the latest query.
    id: String,
    /// `None` while the types are being listed.
    format: Option<ImageFormat>,
    bytes: Vec<u8>,
}

/// What a packet has led to.
pub enum ReadStep {
    /// It answers some other query.
    Unrelated,
    /// This much of the image has come.
    Received(usize),
    /// This query is to be sent.
    Ask(String),
    Whole(Vec<u8>),
    Failed(&'static str),
}

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

impl ClipboardRead {
    /// Returns it with its first query.
    pub fn begin(pane: PaneId) -> (Self, String) {
        let id = new_id();
        let query = clipboard_query(&id, LIST_OF_TYPES);
        (Self { pane, id, format: None, bytes: Vec::new() }, query)
    }

    /// Whether the terminal has shown that it knows the protocol.
    pub fn is_answered(&self) -> bool {
        self.format.is_some()
    }

    pub fn take(&mut self, packet: ClipboardPacket) -> ReadStep {
        if packet.id != self.id {
            return ReadStep::Unrelated;
        }
        match (packet.content, self.format) {
            (ClipboardContent::Opening, _) => ReadStep::Received(0),
            (ClipboardContent::Data { media_type, bytes }, None) => {
                // A terminal lists the types in one packet's data, or sends an empty packet for each.
                self.bytes.extend(if media_type == LIST_OF_TYPES { bytes } else { format!(" {media_type} ").into() });
                if self.bytes.len() > MAX_LIST_BYTES { ReadStep::Failed(GARBLED) } else { ReadStep::Received(0) }
            }
            (ClipboardContent::Data { media_type, bytes }, Some(format)) => {
                if media_type == format.media_type() {
                    self.bytes.extend(bytes);
                }
                let received = self.bytes.len();
                if received > MAX_IMAGE_BYTES { ReadStep::Failed(TOO_LARGE) } else { ReadStep::Received(received) }
            }
            (ClipboardContent::End, None) => self.ask_for_best(),
            (ClipboardContent::End, Some(_)) => ReadStep::Whole(std::mem::take(&mut self.bytes)),
            (ClipboardContent::Denied, _) => {
                ReadStep::Failed("the terminal did not allow it; let it read the clipboard, and press the key again")
            }
            (ClipboardContent::Busy, _) => ReadStep::Failed("the terminal's clipboard is busy; press the key again"),
            (ClipboardContent::Failed, _) => ReadStep::Failed(GARBLED),
        }
    }

    fn ask_for_best(&mut self) -> ReadStep {
        let listed = std::mem::take(&mut self.bytes);
        self.format = ImageFormat::best_of(&String::from_utf8_lossy(&listed));
        let Some(format) = self.format else { return ReadStep::Failed(NO_IMAGE) };
        self.id = new_id();
        ReadStep::Ask(clipboard_query(&self.id, format.media_type()))
    }
}
