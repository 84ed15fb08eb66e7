//! Images for agents: taking one from a file or a stream, checking it, and keeping it until a CLI has read it.

pub mod clipboard;
pub mod dropped;
mod store;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use crate::protocol::images::{ImageFormat, MAX_IMAGES};
use crate::protocol::{Failure, OrFail};
pub use store::{ImageStore, StoredImage};

pub const MAX_IMAGE_BYTES: usize = 20 << 20;
pub const TOO_LARGE: &str = "it is over the limit of 20 MB; crop it or scale it down";
const CUT_SHORT: &str = "the transfer was cut short; send it again";

/// The bytes of an image that is within the limit, and in a format that agents read.
pub struct Image {
    format: ImageFormat,
    bytes: Vec<u8>,
}

impl Image {
    pub fn new(bytes: Vec<u8>) -> anyhow::Result<Self> {
        ensure!(bytes.len() <= MAX_IMAGE_BYTES, TOO_LARGE);
        let format = ImageFormat::of(&bytes).context("it is not a PNG, JPEG, GIF or WebP image; convert it to one")?;
        Ok(Self { format, bytes })
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let file = open_plain_file(path)?;
        ensure!(file.metadata()?.len() <= MAX_IMAGE_BYTES as u64, TOO_LARGE);
        let mut bytes = Vec::new();
        // It may be growing.
        file.take(MAX_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Self::new(bytes)
    }
}

/// Opening a FIFO would wait for its writer, and opening a device can have effects.
fn open_plain_file(path: &Path) -> anyhow::Result<File> {
    let found = fs::metadata(path)?;
    if found.is_dir() {
        bail!("it is a folder; name an image in it");
    }
    ensure!(found.is_file(), "it is not a regular file; save the image in one");
    Ok(OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?)
}

/// Reads all of the user's files, or none.
pub fn read_files(paths: &[PathBuf]) -> Result<Vec<Image>, Failure> {
    if paths.len() > MAX_IMAGES {
        return Err(Failure::usage(format!("at most {MAX_IMAGES} images go at once; send the rest afterwards")));
    }
    paths.iter().map(|path| Image::read(path).or_fail(format!("cannot attach {}", path.display()))).collect()
}

/// Images as they travel to another host: each after its length, and then a length of zero.
pub fn pack(images: Vec<Image>) -> Vec<u8> {
    let mut packed = Vec::new();
    for image in images {
        packed.extend((image.bytes.len() as u32).to_be_bytes());
        packed.extend(image.bytes);
    }
    packed.extend(0u32.to_be_bytes());
    packed
}

/// Reads what [`pack`] made, and nothing after it.
pub fn unpack(mut stream: impl Read) -> anyhow::Result<Vec<Image>> {
    let mut fill = |bytes: &mut [u8]| stream.read_exact(bytes).map_err(|_| io::Error::other(CUT_SHORT));
    let mut images = Vec::new();
    loop {
        let mut length = [0; 4];
        fill(&mut length)?;
        let length = u32::from_be_bytes(length) as usize;
        if length == 0 {
            return Ok(images);
        }
        ensure!(length <= MAX_IMAGE_BYTES, TOO_LARGE);
        ensure!(images.len() < MAX_IMAGES, "at most {MAX_IMAGES} images go at once");
        let mut bytes = vec![0; length];
        fill(&mut bytes)?;
        images.push(Image::new(bytes)?);
    }
}
