//! How the two ends of a `--remote`, and a client and its server, speak of images.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A variable that `--remote` sets when the files of `prompt --image` come first on stdin.
pub const IMAGES_ON_STDIN: &str = "ORCA_IMAGES_ON_STDIN";
/// A variable with which an attached `--remote` says that it sends images, and at which keys.
pub const IMAGE_KEYS: &str = "ORCA_IMAGE_KEYS";
/// The first argument with which the binary stores the images on its stdin. It also begins the line of their names.
pub const RECEIVE_ROLE: &str = "--receive-images";
/// What follows `ESC ]` in the sequences that the two ends of a `--remote` send each other. No terminal sees one.
pub const LINK_OSC: &str = "7510;";
/// After [`LINK_OSC`], from the server: it understands [`Transfer`]s, and this client may send them.
pub const TAKES_IMAGES: &str = "ready";
/// As many as one prompt, or one drop, may have.
pub const MAX_IMAGES: usize = 10;
const RANDOM_DIGITS: usize = 16;
const MAX_REASON_CHARS: usize = 240;

/// The formats that the agents' models read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageFormat {
    Png,
    Jpeg,
    Gif,
    Webp,
}

impl ImageFormat {
    /// The best for a screenshot comes first.
    pub const ALL: [Self; 4] = [Self::Png, Self::Jpeg, Self::Webp, Self::Gif];
    /// How much of a file [`Self::of`] looks at.
    pub const HEAD_BYTES: usize = 16;

    /// Judges a file by how it begins.
    pub fn of(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"\x89PNG\r\n\x1a\n") && head.get(12..16) == Some(b"IHDR") {
            Some(Self::Png)
        } else if head.starts_with(b"\xff\xd8\xff") {
            Some(Self::Jpeg)
        } else if head.starts_with(b"GIF87a") || head.starts_with(b"GIF89a") {
            Some(Self::Gif)
        } else if head.starts_with(b"RIFF") && head.get(8..15) == Some(b"WEBPVP8") {
            Some(Self::Webp)
        } else {
            None
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::Gif => "gif",
            Self::Webp => "webp",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Png => "image/png",
            Self::Jpeg => "image/jpeg",
            Self::Gif => "image/gif",
            Self::Webp => "image/webp",
        }
    }

    /// The best of the media types that a clipboard lists.
    pub fn best_of(listed: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| listed.split_whitespace().any(|offered| offered == format.media_type()))
    }
}

/// The name of a stored image: random digits and an extension, so it can only mean a file in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ImageName(String);

impl ImageName {
    pub fn random(format: ImageFormat) -> Self {
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        Self(format!("{:0RANDOM_DIGITS$x}.{}", high ^ low, format.extension()))
    }

    pub fn list(names: &[Self]) -> String {
        names.iter().map(Self::to_string).collect::<Vec<_>>().join(" ")
    }

    /// Reads what [`Self::list`] wrote.
    pub fn parse_list(list: &str) -> Option<Vec<Self>> {
        list.trim().split(' ').take(MAX_IMAGES).map(|name| name.parse().ok()).collect()
    }
}

impl FromStr for ImageName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (digits, extension) = text.split_once('.').unwrap_or_default();
        let is_random = digits.len() == RANDOM_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        if !is_random || !ImageFormat::ALL.iter().any(|format| format.extension() == extension) {
            return Err("that is not the name of a stored image");
        }
        Ok(Self(text.into()))
    }
}

impl TryFrom<String> for ImageName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// News of images on their way from the user's machine. It travels among the keys, so it keeps its place in their order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub id: u32,
    pub stage: TransferStage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TransferStage {
    Begun,
    Percent(u8),
    Stored(Vec<ImageName>),
    Failed(String),
}

impl Transfer {
    pub fn encode(&self) -> String {
        let stage = match &self.stage {
            TransferStage::Begun => "begun;".into(),
            TransferStage::Percent(percent) => format!("percent;{percent}"),
            TransferStage::Stored(names) => format!("stored;{}", ImageName::list(names)),
            TransferStage::Failed(why) => {
                format!("failed;{}", why.chars().filter(|c| !c.is_control()).take(MAX_REASON_CHARS).collect::<String>())
            }
        };
        format!("\x1b]{LINK_OSC}{};{stage}\x07", self.id)
    }

    /// Reads what follows [`LINK_OSC`].
    pub fn parse(body: &str) -> Option<Self> {
        let (id, rest) = body.split_once(';')?;
        let stage = match rest.split_once(';')? {
            ("begun", _) => TransferStage::Begun,
            ("percent", percent) => TransferStage::Percent(percent.parse().ok()?),
            ("stored", names) => TransferStage::Stored(ImageName::parse_list(names)?),
            ("failed", why) => TransferStage::Failed(why.into()),
            _ => return None,
        };
        Some(Self { id: id.parse().ok()?, stage })
    }
}
