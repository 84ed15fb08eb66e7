//! Files that are dropped on a terminal, which pastes their paths.

use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::protocol::images::ImageFormat;

const MAX_DROP_BYTES: usize = 16 << 10;
const BEGINNINGS: [&[u8]; 6] = [b"/", b"'/", b"\"/", b"file://", b"'file://", b"\"file://"];
const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// Whether a paste that begins like this can still turn out to be a drop.
pub fn may_be_drop(pasted: &[u8]) -> bool {
    let text = pasted.trim_ascii_start();
    pasted.len() <= MAX_DROP_BYTES && BEGINNINGS.iter().any(|start| text.starts_with(start) || start.starts_with(text))
}

/// The image files of this machine that a paste names, if it holds nothing else.
pub fn images_in(pasted: &[u8]) -> Option<Vec<PathBuf>> {
    if !may_be_drop(pasted) {
        return None;
    }
    readings(str::from_utf8(pasted).ok()?).into_iter().find(|paths| paths.iter().all(|path| is_image(path)))
}

/// Each way to read a text as paths of images. Some terminals give one on each line as it is, and others quote for a shell.
fn readings(text: &str) -> Vec<Vec<PathBuf>> {
    let text = text.trim().replace('\r', "\n");
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect();
    let splits = [lines, shlex::split(&text).unwrap_or_default()];
    let as_paths = |words: &Vec<String>| words.iter().map(|word| path_of(word)).collect::<Option<Vec<_>>>();
    splits.iter().filter(|words| !words.is_empty()).filter_map(as_paths).collect()
}

fn path_of(word: &str) -> Option<PathBuf> {
    let path = match word.strip_prefix("file://") {
        Some(address) => percent_decoded(address.strip_prefix("localhost").unwrap_or(address))?,
        None => word.into(),
    };
    let extension = path.extension()?.to_ascii_lowercase();
    (path.is_absolute() && EXTENSIONS.iter().any(|known| extension == *known)).then_some(path)
}

fn percent_decoded(text: &str) -> Option<PathBuf> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(OsString::from_vec(bytes).into())
}

fn is_image(path: &Path) -> bool {
    let Ok(mut file) = super::open_plain_file(path) else { return false };
    let mut head = [0; ImageFormat::HEAD_BYTES];
    file.read_exact(&mut head).is_ok() && ImageFormat::of(&head).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drop_is_read_however_its_terminal_spells_it() {
        let both = [PathBuf::from("/a b/it's.png"), PathBuf::from("/é.JPG")];
        for text in [
            r"/a\ b/it\'s.png /é.JPG ",
            r"'/a b/it'\''s.png' '/é.JPG'",
            "\"/a b/it's.png\" \"/é.JPG\"",
            "/a b/it's.png\r/é.JPG",
            "file:///a%20b/it%27s.png\r\nfile://localhost/%C3%A9.JPG\r\n",
        ] {
            assert!(may_be_drop(text.as_bytes()) && readings(text).iter().any(|paths| *paths == both), "{text}");
        }
    }

    #[test]
    fn anything_else_is_text() {
        for text in ["", " ", "a.png", "/a.png is wrong", "/a.txt", "file://other/a.png", "file:///%é.png", "'/a.png"]
        {
            assert!(readings(text).is_empty(), "{text}");
        }
    }
}
