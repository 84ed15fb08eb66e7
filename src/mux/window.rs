//! A window: its layout, its focus, and where each pane is drawn.

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

use super::Popup;
use super::layout::{Axis, Layout};
use crate::protocol::command::LayoutName;
use crate::protocol::{Name, PaneId, Size, WindowId};

/// A narrower client shows one pane at a time.
pub const PHONE_COLS: u16 = 60;

/// Panes that are shown together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub id: WindowId,
    pub index: u32,
    /// Without one, the window is called after its focused pane.
    pub name: Option<Name>,
    pub layout: Layout,
    pub preset: Option<LayoutName>,
    pub focus: PaneId,
    pub last_focus: Option<PaneId>,
    pub zoomed: bool,
    /// The size of the client that last used it, bar included.
    pub size: Size,
    /// A pane that a phone-sized client last used, and that client's size.
    #[serde(skip)]
    pub solo: Option<(PaneId, Size)>,
    /// What is typed in one pane goes to all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_synced: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub popup: Option<Popup>,
}

/// Where a pane is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub pane: PaneId,
    /// Of no height if the pane has no status line.
    pub status: Rect,
    pub content: Rect,
}

impl Slot {
    fn new(pane: PaneId, area: Rect, with_status: bool) -> Self {
        let height = u16::from(with_status && area.height > 1);
        let content = Rect { y: area.y + height, height: area.height - height, ..area };
        Self { pane, status: Rect { height, ..area }, content }
    }

    /// The status line and the content together.
    pub fn area(&self) -> Rect {
        self.status.union(self.content)
    }

    /// The size of the pane's terminal.
    pub fn size(&self) -> Size {
        Size { cols: self.content.width, rows: self.content.height }.for_screen()
    }
}

/// The part of a client that is not the bar.
pub fn pane_area(client: Size) -> Rect {
    Rect::new(0, 0, client.cols, client.rows - u16::from(client.rows > 1))
}

impl Window {
    /// A window of one pane.
    pub fn new(id: WindowId, index: u32, pane: PaneId, size: Size) -> Self {
        let layout = Layout::Pane(pane);
        Self {
            id,
            index,
            name: None,
            layout,
            preset: None,
            focus: pane,
            last_focus: None,
            zoomed: false,
            size,
            solo: None,
            is_synced: false,
            popup: None,
        }
    }

    pub fn popup_pane(&self) -> Option<PaneId> {
        self.popup.as_ref().map(|popup| popup.pane)
    }

    /// The pane that takes the keys.
    pub fn typing_target(&self) -> PaneId {
        self.popup_pane().unwrap_or(self.focus)
    }

    /// Those that get what is typed in `pane`, besides itself.
    pub fn synced_with(&self, pane: PaneId) -> Vec<PaneId> {
        if !self.is_synced || self.zoomed || !self.layout.contains(pane) {
            return Vec::new();
        }
        self.layout.panes().into_iter().filter(|&other| other != pane).collect()
    }

    /// The room that the panes share.
    pub fn area(&self) -> Rect {
        pane_area(self.size)
    }

    pub fn is_split(&self) -> bool {
        matches!(self.layout, Layout::Split(..))
    }

    /// What a client of this size shows. A pane that is alone has a status line only if it `needs_status`.
    pub fn slots(&self, client: Size, needs_status: &dyn Fn(PaneId) -> bool) -> Vec<Slot> {
        if self.zoomed || client.cols < PHONE_COLS {
            return vec![self.alone(self.focus, client, needs_status)];
        }
        self.tiles(client, needs_status)
    }

    fn alone(&self, pane: PaneId, client: Size, needs_status: &dyn Fn(PaneId) -> bool) -> Slot {
        Slot::new(pane, pane_area(client), self.is_split() || needs_status(pane))
    }

    fn tiles(&self, client: Size, needs_status: &dyn Fn(PaneId) -> bool) -> Vec<Slot> {
        let slot = |(pane, area)| Slot::new(pane, area, self.is_split() || needs_status(pane));
        self.layout.areas(pane_area(client)).into_iter().map(slot).collect()
    }

    /// The size that each pane's program should have, whether it shows or not.
    pub fn pane_sizes(&self, needs_status: &dyn Fn(PaneId) -> bool) -> Vec<(PaneId, Size)> {
        let zoomed = self.zoomed.then_some((self.focus, self.size));
        let sized = |slot: Slot| match [self.solo, zoomed].into_iter().flatten().find(|(pane, _)| *pane == slot.pane) {
            Some((pane, client)) => (pane, self.alone(pane, client, needs_status).size()),
            None => (slot.pane, slot.size()),
        };
        let client = self.solo.map_or(self.size, |(_, client)| client);
        let floating = self.popup.iter().map(|popup| (popup.pane, popup.slot(client).size()));
        self.tiles(self.size, needs_status).into_iter().map(sized).chain(floating).collect()
    }

    /// Takes the size of a client that is using it, and says whether that is a change. A phone resizes only its pane.
    pub fn fit_to(&mut self, client: Size) -> bool {
        let before = (self.size, self.solo);
        if client.cols >= PHONE_COLS {
            self.size = client;
            self.solo = None;
        } else {
            self.solo = Some((self.focus, client));
        }
        before != (self.size, self.solo)
    }

    /// Moves the focus, which ends a zoom.
    pub fn focus_on(&mut self, pane: PaneId) {
        if pane != self.focus && self.layout.contains(pane) {
            self.last_focus = Some(std::mem::replace(&mut self.focus, pane));
            self.zoomed = false;
        }
    }

    /// A pane's place in the layout, status line included.
    pub fn area_of(&self, pane: PaneId) -> Rect {
        self.layout.areas(self.area()).into_iter().find(|(id, _)| *id == pane).map(|(_, area)| area).unwrap_or_default()
    }

    /// The pane that touches `from` on one side. As in tmux, the window wraps around, and the last focus wins a tie.
    pub fn neighbour(&self, from: PaneId, along: Axis, forward: bool) -> Option<PaneId> {
        let here = self.area_of(from);
        let across = along.other();
        let length = i32::from(along.extent(self.area())) + 1;
        let span =
            |axis: Axis, area: Rect| (i32::from(axis.start(area)), i32::from(axis.start(area) + axis.extent(area)));
        let overlaps =
            |area: Rect| span(across, area).0 < span(across, here).1 && span(across, here).0 < span(across, area).1;
        let distance = |area: Rect| {
            let (first, second) = if forward { (here, area) } else { (area, here) };
            (span(along, second).0 - span(along, first).1).rem_euclid(length)
        };
        let candidates =
            self.layout.areas(self.area()).into_iter().filter(|&(pane, area)| pane != from && overlaps(area));
        candidates.min_by_key(|&(pane, area)| (distance(area), Some(pane) != self.last_focus)).map(|(pane, _)| pane)
    }

    /// The pane after `from` in reading order, or before it.
    pub fn cycle(&self, from: PaneId, forward: bool) -> PaneId {
        super::cycle(&self.layout.panes(), &from, forward).unwrap_or(from)
    }

    /// Applies a named layout, or with none the one after the last.
    pub fn arrange(&mut self, name: Option<LayoutName>) {
        let mut names = <LayoutName as clap::ValueEnum>::value_variants().to_vec();
        names.retain(|name| !name.is_mirrored());
        let name = name.or(self.preset.and_then(|last| super::cycle(&names, &last, true))).unwrap_or(names[0]);
        self.layout = Layout::preset(name, &self.panes_from_main());
        self.preset = Some(name);
        self.zoomed = false;
    }

    /// In reading order, but that the main pane of a mirrored layout comes first.
    pub(super) fn panes_from_main(&self) -> Vec<PaneId> {
        let mut panes = self.layout.panes();
        if self.preset.is_some_and(LayoutName::is_mirrored) {
            panes.rotate_right(1);
        }
        panes
    }

    /// Why `pane` cannot be split, if it cannot.
    pub fn split_obstacle(&self, pane: PaneId, along: Axis) -> Option<String> {
        let mut trial = self.layout.clone();
        trial.split(pane, pane, along, self.area());
        let fits = Layout::has_room_to_split(along, self.area_of(pane)) && trial.depth() <= super::layout::MAX_DEPTH;
        (!fits).then(|| format!("there is no room to split {pane}; make it larger, or open a new window"))
    }

    /// Gives `new` half of `pane`'s place.
    pub fn split(&mut self, pane: PaneId, new: PaneId, along: Axis) {
        let area = self.area();
        self.layout.split(pane, new, along, area);
        self.zoomed = false;
    }

    /// Says whether any pane is left.
    pub(super) fn remove(&mut self, pane: PaneId) -> bool {
        self.popup.take_if(|popup| popup.pane == pane);
        if !self.layout.contains(pane) {
            return true;
        }
        let before = self.cycle(pane, self.layout.panes().first() == Some(&pane));
        let Some(layout) = self.layout.clone().without(pane) else { return false };
        self.layout = layout;
        self.last_focus.take_if(|last| *last == pane);
        if self.focus == pane {
            self.focus = self.last_focus.take().unwrap_or(before);
            self.zoomed = false;
        }
        if !self.is_split() {
            self.zoomed = false;
        }
        true
    }
}
