//! The image on this machine's clipboard, as the desktop's own programs give it.

use std::time::Duration;

use anyhow::{Context, ensure};

use super::{Image, MAX_IMAGE_BYTES};
use crate::host::{child, programs};
use crate::protocol::images::ImageFormat;
use crate::protocol::{Env, Program};

pub const NO_IMAGE: &str = "the clipboard holds no PNG, JPEG, GIF or WebP image; copy one first";
pub const NO_READER: &str =
    "no program here reads the clipboard; in a desktop session, install wl-clipboard (Wayland) or xclip (X11)";
const PATIENCE: Duration = Duration::from_secs(10);
/// `osascript` prints two digits for a byte.
const MAX_OUTPUT_BYTES: usize = 3 * MAX_IMAGE_BYTES;

/// A program that reads the clipboard.
#[derive(Clone, Copy)]
pub enum Reader {
    WlPaste,
    Xclip,
    Pngpaste,
    Osascript,
}

impl Reader {
    /// The one that is installed for this environment's desktop.
    pub fn find(env: &Env) -> Option<Self> {
        let is_set = |name: &str| env.get(name).is_some_and(|value| !value.is_empty());
        let suits = |reader: &Self| match reader {
            Self::Pngpaste | Self::Osascript => cfg!(target_os = "macos"),
            Self::WlPaste => is_set("WAYLAND_DISPLAY"),
            Self::Xclip => is_set("DISPLAY"),
        };
        let mut suitable = [Self::Pngpaste, Self::Osascript, Self::WlPaste, Self::Xclip].into_iter().filter(suits);
        suitable.find(|reader| programs::find(reader.name(), env, "/".as_ref()).is_some())
    }

    fn name(self) -> &'static str {
        match self {
            Self::WlPaste => "wl-paste",
            Self::Xclip => "xclip",
            Self::Pngpaste => "pngpaste",
            Self::Osascript => "osascript",
        }
    }

    pub fn read(self, env: &Env) -> anyhow::Result<Image> {
        let best_listed = |args: &[&str]| -> anyhow::Result<&'static str> {
            let listed = self.run(args, env)?;
            Ok(ImageFormat::best_of(&String::from_utf8_lossy(&listed)).context(NO_IMAGE)?.media_type())
        };
        let bytes = match self {
            Self::WlPaste => self.run(&["--no-newline", "--type", best_listed(&["--list-types"])?], env)?,
            Self::Xclip => {
                let media_type = best_listed(&["-selection", "clipboard", "-o", "-t", "TARGETS"])?;
                self.run(&["-selection", "clipboard", "-o", "-t", media_type], env)?
            }
            Self::Pngpaste => self.run(&["-"], env)?,
            Self::Osascript => {
                let printed = self.run(&["-e", "the clipboard as «class PNGf»"], env)?;
                from_apple_script(&String::from_utf8_lossy(&printed)).context(NO_IMAGE)?
            }
        };
        Image::new(bytes)
    }

    fn run(self, args: &[&str], env: &Env) -> anyhow::Result<Vec<u8>> {
        let name = self.name();
        let argv = [&[name], args].concat().into_iter().map(String::from).collect();
        let program = Program { argv, env: env.clone(), cwd: "/".into() };
        let finished = child::run_within(&program, b"", PATIENCE, MAX_OUTPUT_BYTES)
            .with_context(|| format!("cannot read the clipboard with {name}"))?;
        // Each of them fails for an empty clipboard.
        ensure!(finished.status.success(), "{NO_IMAGE} ({name}: {})", finished.complaint().unwrap_or("it failed"));
        Ok(finished.stdout)
    }
}

/// Reads `«data PNGf89504E47…»`.
fn from_apple_script(printed: &str) -> Option<Vec<u8>> {
    let (_, rest) = printed.split_once("data PNGf")?;
    let digits = rest.trim_end_matches(|c: char| !c.is_ascii_hexdigit());
    digits.as_bytes().chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn apple_scripts_data_is_decoded() {
        assert_eq!(super::from_apple_script("«data PNGf89504E47»\n").unwrap(), b"\x89PNG");
        assert_eq!(super::from_apple_script("some text"), None);
    }
}
