//! The size of a terminal.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    pub const MAX: Self = Self { cols: 1000, rows: 500 };

    /// Within the limits, and wide enough for a wide character.
    pub fn for_screen(self) -> Self {
        Self { cols: self.cols.clamp(2, Self::MAX.cols), rows: self.rows.clamp(1, Self::MAX.rows) }
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 80, rows: 24 }
    }
}
