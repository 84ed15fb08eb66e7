//! Changes to a window's layout that go beyond halving a pane.

use super::layout::MAX_DEPTH;
use super::{Axis, EdgeMove, Layout, Window};
use crate::protocol::command::{LayoutName, Share};
use crate::protocol::{Extent, PaneId};

/// The cells that a pane takes along an axis, if this much of `whole` is asked for. Its status line comes on top.
pub fn room_for(size: Extent, along: Axis, whole: u16) -> u16 {
    size.of(whole) + u16::from(along == Axis::Down && matches!(size, Extent::Cells(_)))
}

impl Window {
    /// Gives `new` a share of `pane`'s place, or of the whole window.
    pub fn insert(&mut self, pane: PaneId, new: PaneId, along: Axis, share: Share) {
        let whole = along.extent(if share.full { self.area() } else { self.area_of(pane) });
        let wanted = share.size.map(|size| room_for(size, along, whole));
        if share.full && self.layout.depth() < MAX_DEPTH {
            let own = wanted.unwrap_or(whole / 2);
            let others = whole.saturating_sub(own + along.gap());
            let mut parts = vec![(others.max(1).into(), self.layout.clone()), (own.max(1).into(), Layout::Pane(new))];
            if share.before {
                parts.reverse();
            }
            self.layout = Layout::Split(along, parts);
            self.zoomed = false;
            return;
        }
        self.split(pane, new, along);
        if share.before {
            self.layout.swap(pane, new);
        }
        let Some(wanted) = wanted else { return };
        let growth = i32::from(wanted) - i32::from(along.extent(self.area_of(new)));
        let (first, by) = if share.before { (new, growth) } else { (pane, -growth) };
        self.layout.move_edge(first, along, EdgeMove::FarEdge(by), self.area());
    }

    /// After a layout with a main pane has been applied.
    pub fn size_main_pane(&mut self, width: Option<Extent>, height: Option<Extent>) {
        let (along, size) = match (self.preset, width, height) {
            (Some(LayoutName::MainVertical | LayoutName::MainVerticalMirrored), Some(width), _) => {
                (Axis::Across, width)
            }
            (Some(LayoutName::MainHorizontal | LayoutName::MainHorizontalMirrored), _, Some(height)) => {
                (Axis::Down, height)
            }
            _ => return,
        };
        let Some(&main) = self.panes_from_main().first() else { return };
        let growth =
            i32::from(room_for(size, along, along.extent(self.area()))) - i32::from(along.extent(self.area_of(main)));
        self.layout.move_edge(main, along, EdgeMove::Grow(growth), self.area());
    }

    /// Each pane takes the next one's place, or that of the one before. The focus stays where it is on the screen.
    pub fn rotate(&mut self, forward: bool) {
        let mut panes = self.layout.panes();
        let place = panes.iter().position(|&pane| pane == self.focus).unwrap_or(0);
        if forward {
            panes.rotate_right(1);
        } else {
            panes.rotate_left(1);
        }
        self.layout.refill(&mut panes.iter().copied());
        self.focus_on(panes[place]);
    }

    /// Takes a layout as tmux describes one: `b25d,80x24,0,0{40x24,0,0,1,39x24,41,0,2}`.
    pub fn arrange_as(&mut self, described: &str) -> Result<(), String> {
        let mut rest = described.split_once(',').map_or("", |(_checksum, rest)| rest);
        let mut layout = match read_cell(&mut rest, 0) {
            Some((_, _, layout)) if rest.is_empty() => layout,
            _ => return Err(format!("invalid layout: {described}")),
        };
        let panes = self.layout.panes();
        let mut places = (0..).map(PaneId);
        layout.refill(&mut places);
        if layout.panes().len() < panes.len() {
            return Err(format!("have {} panes but need {}: {described}", panes.len(), layout.panes().len()));
        }
        // A script applies the whole layout after each split, so the last places may have no pane yet.
        for spare in layout.panes().split_off(panes.len()) {
            layout = layout.without(spare).ok_or("the window has no pane")?;
        }
        layout.refill(&mut panes.into_iter());
        self.layout = layout;
        self.zoomed = false;
        Ok(())
    }
}

impl Layout {
    /// Puts these panes in its places, in reading order.
    fn refill(&mut self, panes: &mut impl Iterator<Item = PaneId>) {
        match self {
            Self::Pane(pane) => *pane = panes.next().unwrap_or(*pane),
            Self::Split(_, parts) => {
                for (_, part) in parts {
                    part.refill(panes);
                }
            }
        }
    }

    /// Gives a pane and those beside it the same share.
    pub fn spread(&mut self, pane: PaneId) {
        let Self::Split(_, parts) = self else { return };
        let is_among_them = parts.iter().any(|(_, part)| *part == Self::Pane(pane));
        for (weight, part) in parts {
            if is_among_them {
                *weight = 1;
            } else {
                part.spread(pane);
            }
        }
    }
}

fn read_number(rest: &mut &str, after: &str) -> Option<u16> {
    let text = rest.strip_prefix(after)?;
    let (digits, left) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    *rest = left;
    digits.parse().ok()
}

/// Returns its width, its height, and its parts, whose panes are not chosen yet.
fn read_cell(rest: &mut &str, depth: usize) -> Option<(u16, u16, Layout)> {
    let width = read_number(rest, "")?;
    let height = read_number(rest, "x")?;
    read_number(rest, ",")?;
    read_number(rest, ",")?;
    let (axis, closing) = match rest.chars().next() {
        Some('{') if depth < MAX_DEPTH => (Axis::Across, '}'),
        Some('[') if depth < MAX_DEPTH => (Axis::Down, ']'),
        _ => {
            // A pane's id may follow. The next cell begins with a number too, but that is followed by an `x`.
            let mut after_id = *rest;
            if read_number(&mut after_id, ",").is_some() && !after_id.starts_with('x') {
                *rest = after_id;
            }
            return Some((width, height, Layout::Pane(PaneId(0))));
        }
    };
    let mut parts = Vec::new();
    while parts.is_empty() || rest.starts_with(',') {
        *rest = &rest[1..];
        let (width, height, part) = read_cell(rest, depth + 1)?;
        parts.push((u32::from(if axis == Axis::Across { width } else { height }).max(1), part));
    }
    *rest = rest.strip_prefix(closing)?;
    Some((width, height, Layout::joined(axis, parts)))
}
