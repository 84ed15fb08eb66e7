//! The text of a TOML file, and errors that point into it.

use std::fmt::Display;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use crate::protocol::{Env, Failure, nearest};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A file's path and text.
pub struct ConfigSource {
    path: PathBuf,
    text: String,
}

impl ConfigSource {
    pub fn new(path: &Path, text: &str) -> Self {
        Self { path: path.into(), text: text.replace("\r\n", "\n") }
    }

    pub fn read(path: &Path) -> Result<Self, Failure> {
        let fail = |cause: &dyn Display| Failure::usage(format!("cannot read {}: {cause}", path.display()));
        let mut bytes = Vec::new();
        crate::host::stall::waiting_for(path.display());
        let file = std::fs::File::open(path).map_err(|error| fail(&error))?;
        // A pipe has no length to ask for, and its first part alone may be valid.
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| fail(&error))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(fail(&"it is over the limit of 1 MiB"));
        }
        let text = str::from_utf8(&bytes).map_err(|_| fail(&"it is not UTF-8; save it as UTF-8"))?;
        Ok(Self::new(path, text))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where the file's relative paths start from.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        toml::from_str(&self.text).map_err(|error| self.mistake(error.span().unwrap_or(0..0), reword(error.message())))
    }

    fn lines_before(&self, at: &Range<usize>) -> usize {
        memchr::memchr_iter(b'\n', &self.text.as_bytes()[..at.start.min(self.text.len())]).count()
    }

    /// Where these bytes of the text are, as `FILE:LINE`.
    pub fn place(&self, at: Range<usize>) -> String {
        format!("{}:{}", self.path.display(), self.lines_before(&at) + 1)
    }

    /// An error that names and quotes the line of these bytes.
    pub fn mistake(&self, at: Range<usize>, what: impl Display) -> Failure {
        let quoted: String =
            self.text.lines().nth(self.lines_before(&at)).unwrap_or("").trim().chars().take(120).collect();
        Failure::usage(format!("{}: {what}\n    {quoted}", self.place(at)))
    }
}

/// Puts serde's "unknown field `x`, expected one of `a`, `b`" in the user's words, with the nearest name first.
pub fn reword(message: &str) -> String {
    let kind = if message.starts_with("unknown field") {
        "key"
    } else if message.starts_with("unknown variant") {
        "value"
    } else {
        return message.into();
    };
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(wrong) = names.next() else { return message.into() };
    let valid: Vec<&str> = names.collect();
    let guess = nearest(wrong, valid.iter().copied()).unwrap_or_default();
    format!("unknown {kind} {wrong:?}; did you mean {guess:?}? The choices here are: {}", valid.join(", "))
}

/// Reads a number from `MIN` to `MAX`.
pub fn within<'de, D: Deserializer<'de>, const MIN: u32, const MAX: u32>(deserializer: D) -> Result<u32, D::Error> {
    let number = i64::deserialize(deserializer)?;
    match u32::try_from(number) {
        Ok(number) if (MIN..=MAX).contains(&number) => Ok(number),
        _ => Err(D::Error::custom(format!("{number} is out of range; use a number from {MIN} to {MAX}"))),
    }
}

/// Reads a list of up to `MAX` entries.
pub fn at_most<'de, D: Deserializer<'de>, T: Deserialize<'de>, const MAX: usize>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let list = Vec::deserialize(deserializer)?;
    if list.len() > MAX {
        return Err(D::Error::custom(format!("this list is over the limit of {MAX} entries")));
    }
    Ok(list)
}

/// Reads a table of variables that a process can be given.
pub fn environment<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Env, D::Error> {
    let env = Env::deserialize(deserializer)?;
    match env.iter().find(|(name, value)| name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')) {
        Some((name, _)) => Err(D::Error::custom(format!("{name:?} cannot be set as an environment variable"))),
        None => Ok(env),
    }
}

/// Puts the home folder in place of a leading `~`.
pub fn expand_home(path: &Path, home: &Path) -> PathBuf {
    path.strip_prefix("~").map_or_else(|_| path.into(), |rest| home.join(rest).components().collect())
}

/// Does the same for an argument or a variable's value, as a shell would.
pub fn expand_word(word: &mut String, home: &Path) {
    if word == "~" || word.starts_with("~/") {
        word.replace_range(..1, &home.to_string_lossy());
    }
}
