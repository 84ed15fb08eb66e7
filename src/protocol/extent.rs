//! A length on the screen, in cells or as a share.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// It is written `30` or `30%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "String")]
pub enum Extent {
    Cells(u16),
    Percent(u8),
}

impl Extent {
    /// In cells, and no more than the whole.
    pub fn of(self, whole: u16) -> u16 {
        match self {
            Self::Cells(cells) => cells.min(whole),
            Self::Percent(percent) => (u32::from(whole) * u32::from(percent) / 100) as u16,
        }
    }
}

impl FromStr for Extent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let extent = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|percent| *percent <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Cells),
        };
        extent.ok_or(format!("{text:?} is no size; write a number of cells, or a share such as 50%"))
    }
}

impl TryFrom<toml::Value> for Extent {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cells(cells) => write!(formatter, "{cells}"),
            Self::Percent(percent) => write!(formatter, "{percent}%"),
        }
    }
}

impl From<Extent> for String {
    fn from(extent: Extent) -> Self {
        extent.to_string()
    }
}
