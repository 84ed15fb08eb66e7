//! kitty's clipboard protocol, OSC 5522, as far as reading goes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// What follows `ESC ]` in each of its sequences.
pub const CLIPBOARD_OSC: &str = "5522;";
/// Asked for in place of a media type, it lists those that the clipboard has. A terminal needs no permission for that.
pub const LIST_OF_TYPES: &str = ".";

/// One part of a terminal's answer to a [`clipboard_query`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClipboardPacket {
    pub id: String,
    pub content: ClipboardContent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClipboardContent {
    Opening,
    Data {
        media_type: String,
        bytes: Vec<u8>,
    },
    End,
    Denied,
    Busy,
    /// Any other error, or data that cannot be decoded.
    Failed,
}

/// Asks for the clipboard's content of one type. The answers carry the `id`.
pub fn clipboard_query(id: &str, media_type: &str) -> String {
    format!("\x1b]{CLIPBOARD_OSC}type=read:id={id};{}\x1b\\", BASE64_STANDARD.encode(media_type))
}

impl ClipboardPacket {
    /// Reads what follows [`CLIPBOARD_OSC`]. `None` if it answers no query.
    pub(super) fn parse(body: &str) -> Option<Self> {
        let (metadata, payload) = body.split_once(';').unwrap_or((body, ""));
        let field = |name: &str| metadata.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        if field("type")? != "read" {
            return None;
        }
        let data = || {
            let media_type = String::from_utf8(BASE64_STANDARD.decode(field("mime")?).ok()?).ok()?;
            Some(ClipboardContent::Data { media_type, bytes: BASE64_STANDARD.decode(payload).ok()? })
        };
        let content = match field("status")? {
            "OK" => ClipboardContent::Opening,
            "DATA" => data().unwrap_or(ClipboardContent::Failed),
            "DONE" => ClipboardContent::End,
            "EPERM" => ClipboardContent::Denied,
            "EBUSY" => ClipboardContent::Busy,
            _ => ClipboardContent::Failed,
        };
        Some(Self { id: field("id")?.into(), content })
    }
}
