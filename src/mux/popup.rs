//! A pane that floats over a window, and takes its keys.

use ratatui::layout::{Margin, Rect};
use serde::{Deserialize, Serialize};

use super::{Slot, pane_area};
use crate::protocol::{Extent, PaneId, Size};

/// A border, and a cell or two inside it.
const MIN_EXTENT: u16 = 4;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Popup {
    pub pane: PaneId,
    pub shape: PopupShape,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PopupShape {
    pub width: Extent,
    pub height: Extent,
    /// Without these, it is in the middle.
    pub left: Option<Extent>,
    pub bottom: Option<Extent>,
    pub title: String,
    pub has_border: bool,
}

impl Popup {
    /// Where a client of this size shows it, border included.
    pub fn area(&self, client: Size) -> Rect {
        let whole = pane_area(client);
        let shape = &self.shape;
        let width = shape.width.of(whole.width).max(MIN_EXTENT).min(whole.width);
        let height = shape.height.of(whole.height).max(MIN_EXTENT).min(whole.height);
        let x = shape.left.map_or((whole.width - width) / 2, |left| left.of(whole.width).min(whole.width - width));
        let y = shape.bottom.map_or((whole.height - height) / 2, |edge| edge.of(whole.height).saturating_sub(height));
        Rect::new(x, y, width, height)
    }

    pub fn slot(&self, client: Size) -> Slot {
        let border = u16::from(self.shape.has_border);
        let content = self.area(client).inner(Margin::new(border, border));
        Slot { pane: self.pane, status: Rect { height: 0, ..content }, content }
    }
}
