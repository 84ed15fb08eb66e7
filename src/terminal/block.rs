//! Some whole lines of history, compressed together.

use std::borrow::Cow;
use std::fmt::Debug;
use std::io;
use std::ops::Range;
use std::sync::Arc;

const DEFLATE_LEVEL: u8 = 6;

#[derive(Clone, Debug)]
pub struct Block {
    pub lines: Range<u64>,
    pub unpacked_len: usize,
    pub codec: Codec,
    pub packed: Packed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    /// Quick enough to do between two reads.
    Lz4,
    /// A little over half the size, for ten times the time.
    Deflate,
}

impl Codec {
    /// No block unpacks to more than this many times its size.
    fn max_ratio(self) -> usize {
        match self {
            Self::Lz4 => 255,
            Self::Deflate => 1032,
        }
    }
}

/// A place outside this process's memory that holds blocks anyway, so that they need not be held twice.
pub trait Shelf: Debug + Send + Sync {
    fn read(&self, place: Range<u64>) -> io::Result<Vec<u8>>;
}

/// Where a block's compressed bytes are.
#[derive(Clone, Debug)]
pub enum Packed {
    /// Not compressed yet. In a flood, most blocks are dropped before the next checkpoint would keep them.
    Later(Arc<str>),
    Held(Arc<[u8]>),
    Shelved(Arc<dyn Shelf>, Range<u64>),
}

impl Packed {
    /// The compressed bytes, read back if they are shelved.
    pub fn bytes(&self) -> io::Result<Cow<'_, [u8]>> {
        match self {
            Self::Later(text) => Ok(Cow::Owned(lz4_flex::compress(text.as_bytes()))),
            Self::Held(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Shelved(shelf, place) => shelf.read(place.clone()).map(Cow::Owned),
        }
    }

    /// How many bytes it takes where it is.
    pub fn size(&self) -> u64 {
        match self {
            Self::Later(text) => text.len() as u64,
            Self::Held(bytes) => bytes.len() as u64,
            Self::Shelved(_, place) => place.end - place.start,
        }
    }
}

impl Block {
    /// Its lines, each ended by `\n`. `None` if it is damaged.
    pub fn unpack(&self) -> Option<String> {
        if let Packed::Later(text) = &self.packed {
            return Some(text.to_string());
        }
        let packed = self.packed.bytes().ok()?;
        if self.unpacked_len > packed.len().saturating_mul(self.codec.max_ratio()) {
            return None;
        }
        let bytes = match self.codec {
            Codec::Lz4 => lz4_flex::decompress(&packed, self.unpacked_len).ok()?,
            Codec::Deflate => {
                miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, self.unpacked_len).ok()?
            }
        };
        String::from_utf8(bytes).ok()
    }

    /// The same lines, in less room.
    pub fn deflated(&self) -> Option<Self> {
        let bytes = miniz_oxide::deflate::compress_to_vec_zlib(self.unpack()?.as_bytes(), DEFLATE_LEVEL);
        Some(Self { codec: Codec::Deflate, packed: Packed::Held(bytes.into()), lines: self.lines.clone(), ..*self })
    }

    /// Whether both are the very same bytes of one shelf.
    pub(super) fn is_shelved_as(&self, other: &Self) -> bool {
        match (&self.packed, &other.packed) {
            (Packed::Shelved(shelf, place), Packed::Shelved(others, their_place)) => {
                Arc::ptr_eq(shelf, others) && place == their_place
            }
            _ => false,
        }
    }
}
