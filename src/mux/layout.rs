//! How a window is divided among its panes.

use ratatui::layout::Rect;
use serde::{Deserialize, Serialize};

use crate::protocol::PaneId;
use crate::protocol::command::LayoutName;

/// A pane needs two columns, and a row below its status line.
const MIN_EXTENT: u16 = 2;
const MAIN_SHARE: [u32; 2] = [3, 2];
/// Deeper splits could not be read back from a saved session.
pub const MAX_DEPTH: usize = 24;

/// The direction in which a split's parts follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    /// Side by side, with a border between.
    Across,
    /// Stacked. Each pane's status line is the border.
    Down,
}

impl Axis {
    pub(super) fn gap(self) -> u16 {
        match self {
            Self::Across => 1,
            Self::Down => 0,
        }
    }

    /// An area's length along this axis.
    pub fn extent(self, area: Rect) -> u16 {
        if self == Self::Across { area.width } else { area.height }
    }

    /// Where an area begins along this axis.
    pub fn start(self, area: Rect) -> u16 {
        if self == Self::Across { area.x } else { area.y }
    }

    pub fn other(self) -> Self {
        if self == Self::Across { Self::Down } else { Self::Across }
    }
}

/// A tree of splits, with a pane at each leaf.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Pane(PaneId),
    /// Each part takes room in proportion to its weight.
    Split(Axis, Vec<(u32, Layout)>),
}

impl Layout {
    /// One of tmux's named arrangements of these panes.
    pub fn preset(name: LayoutName, panes: &[PaneId]) -> Self {
        let even =
            |axis, panes: &[PaneId]| Self::joined(axis, panes.iter().map(|&pane| (1, Self::Pane(pane))).collect());
        let with_main = |axis: Axis| match panes {
            [main, rest @ ..] if !rest.is_empty() => {
                let mut parts: Vec<_> =
                    MAIN_SHARE.into_iter().zip([Self::Pane(*main), even(axis.other(), rest)]).collect();
                if name.is_mirrored() {
                    parts.reverse();
                }
                Self::Split(axis, parts)
            }
            _ => even(axis, panes),
        };
        match name {
            LayoutName::EvenHorizontal => even(Axis::Across, panes),
            LayoutName::EvenVertical => even(Axis::Down, panes),
            LayoutName::MainHorizontal | LayoutName::MainHorizontalMirrored => with_main(Axis::Down),
            LayoutName::MainVertical | LayoutName::MainVerticalMirrored => with_main(Axis::Across),
            LayoutName::Tiled => {
                let rows = (1..).find(|rows| rows * rows >= panes.len()).unwrap_or(1);
                let per_row = panes.len().div_ceil(rows).max(1);
                Self::joined(Axis::Down, panes.chunks(per_row).map(|row| (1, even(Axis::Across, row))).collect())
            }
        }
    }

    /// A split of these parts, or the part itself if there is only one.
    pub fn joined(axis: Axis, mut parts: Vec<(u32, Self)>) -> Self {
        if parts.len() == 1 { parts.remove(0).1 } else { Self::Split(axis, parts) }
    }

    /// In reading order.
    pub fn panes(&self) -> Vec<PaneId> {
        match self {
            Self::Pane(pane) => vec![*pane],
            Self::Split(_, parts) => parts.iter().flat_map(|(_, part)| part.panes()).collect(),
        }
    }

    pub fn contains(&self, wanted: PaneId) -> bool {
        match self {
            Self::Pane(pane) => *pane == wanted,
            Self::Split(_, parts) => parts.iter().any(|(_, part)| part.contains(wanted)),
        }
    }

    /// How many splits lie above the deepest pane.
    pub fn depth(&self) -> usize {
        match self {
            Self::Pane(_) => 0,
            Self::Split(_, parts) => 1 + parts.iter().map(|(_, part)| part.depth()).max().unwrap_or(0),
        }
    }

    /// Each pane's area, status line included. In too small a window some are empty.
    pub fn areas(&self, area: Rect) -> Vec<(PaneId, Rect)> {
        match self {
            Self::Pane(pane) => vec![(*pane, area)],
            Self::Split(axis, parts) => {
                parts.iter().zip(divide(*axis, parts, area)).flat_map(|((_, part), area)| part.areas(area)).collect()
            }
        }
    }

    fn min_extent(&self, along: Axis) -> u16 {
        let Self::Split(axis, parts) = self else { return MIN_EXTENT };
        let minimums = parts.iter().map(|(_, part)| part.min_extent(along));
        if *axis == along {
            minimums.fold(0u16, |sum, least| sum.saturating_add(least + axis.gap())).saturating_sub(axis.gap())
        } else {
            minimums.max().unwrap_or(MIN_EXTENT)
        }
    }

    /// Whether two panes fit in an area.
    pub fn has_room_to_split(axis: Axis, area: Rect) -> bool {
        axis.extent(area) >= 2 * MIN_EXTENT + axis.gap()
    }

    /// Gives `new` half of `target`'s place.
    pub fn split(&mut self, target: PaneId, new: PaneId, along: Axis, area: Rect) {
        let Self::Split(axis, parts) = self else {
            *self = Self::Split(along, vec![(1, Self::Pane(target)), (1, Self::Pane(new))]);
            return;
        };
        let Some(index) = parts.iter().position(|(_, part)| part.contains(target)) else { return };
        let areas = divide(*axis, parts, area);
        if *axis != along || parts[index].1 != Self::Pane(target) {
            return parts[index].1.split(target, new, along, areas[index]);
        }
        pin(along, parts, &areas);
        let room = parts[index].0.saturating_sub(along.gap().into());
        parts[index].0 = room - room / 2;
        parts.insert(index + 1, (room / 2, Self::Pane(new)));
    }

    /// Its neighbour takes its place. `None` if it was the only pane.
    pub fn without(self, gone: PaneId) -> Option<Self> {
        let (axis, parts) = match self {
            Self::Pane(pane) => return (pane != gone).then_some(self),
            Self::Split(axis, parts) => (axis, parts),
        };
        let mut kept = Vec::<(u32, Self)>::new();
        let mut spare = 0u32;
        for (weight, part) in parts {
            match (part.without(gone), kept.last_mut()) {
                (Some(part), _) => kept.push((weight.saturating_add(std::mem::take(&mut spare)), part)),
                (None, Some((before, _))) => *before = before.saturating_add(weight),
                (None, None) => spare = weight,
            }
        }
        (!kept.is_empty()).then(|| Self::joined(axis, kept))
    }

    /// Puts each of two panes in the other's place.
    pub fn swap(&mut self, one: PaneId, other: PaneId) {
        match self {
            Self::Pane(pane) if *pane == one => *pane = other,
            Self::Pane(pane) if *pane == other => *pane = one,
            Self::Pane(_) => {}
            Self::Split(_, parts) => {
                for (_, part) in parts {
                    part.swap(one, other);
                }
            }
        }
    }

    /// Moves the nearest edge of `pane` along an axis, as far as the panes beside it allow. Says if it has such an edge.
    pub fn move_edge(&mut self, pane: PaneId, along: Axis, how: EdgeMove, area: Rect) -> bool {
        let Self::Split(axis, parts) = self else { return false };
        let Some(index) = parts.iter().position(|(_, part)| part.contains(pane)) else { return false };
        let areas = divide(*axis, parts, area);
        if parts[index].1.move_edge(pane, along, how, areas[index]) {
            return true;
        }
        let is_last = index + 1 == parts.len();
        let (before, by) = match how {
            _ if *axis != along || parts.len() < 2 => return false,
            EdgeMove::FarEdge(_) if is_last => return false,
            EdgeMove::Grow(by) if is_last => (index - 1, -by),
            EdgeMove::Either(by) if is_last => (index - 1, by),
            EdgeMove::FarEdge(by) | EdgeMove::Grow(by) | EdgeMove::Either(by) => (index, by),
        };
        pin(along, parts, &areas);
        let (taker, givers): (usize, Vec<usize>) = if by > 0 {
            (before, (before + 1..parts.len()).collect())
        } else {
            (before + 1, (0..=before).rev().collect())
        };
        let mut wanted = by.unsigned_abs();
        for giver in givers {
            let given = wanted.min(parts[giver].0.saturating_sub(parts[giver].1.min_extent(along).into()));
            parts[giver].0 -= given;
            parts[taker].0 += given;
            wanted -= given;
        }
        true
    }
}

/// Which edge of a pane moves, and by how many cells.
#[derive(Clone, Copy, Debug)]
pub enum EdgeMove {
    /// The right or bottom edge if the pane has one there, else the other, as tmux's `resize-pane` does.
    Either(i32),
    /// The right or bottom edge only: the one being dragged.
    FarEdge(i32),
    /// Whichever edge makes the pane this much larger.
    Grow(i32),
}

/// Makes the weights equal to the present sizes, so that they can be changed by cells.
fn pin(axis: Axis, parts: &mut [(u32, Layout)], areas: &[Rect]) {
    for ((weight, _), &area) in parts.iter_mut().zip(areas) {
        *weight = axis.extent(area).max(1).into();
    }
}

/// Shares an area among a split's parts by weight, giving each its least size if there is room.
pub fn divide(axis: Axis, parts: &[(u32, Layout)], area: Rect) -> Vec<Rect> {
    let gaps = axis.gap() * parts.len().saturating_sub(1) as u16;
    let room = u64::from(axis.extent(area).saturating_sub(gaps));
    let total = parts.iter().map(|(weight, _)| u64::from(*weight)).sum::<u64>().max(1);
    let mut weight_so_far = 0;
    let mut used = 0;
    let share = |(weight, _): &(u32, Layout)| {
        weight_so_far += u64::from(*weight);
        let end = (room * weight_so_far + total / 2) / total;
        let extent = end - used;
        used = end;
        extent as u16
    };
    let mut extents: Vec<u16> = parts.iter().map(share).collect();

    let minimums: Vec<u16> = parts.iter().map(|(_, part)| part.min_extent(axis)).collect();
    for short in 0..extents.len() {
        while extents[short] < minimums[short] {
            let spare = |&index: &usize| extents[index].saturating_sub(minimums[index]);
            let Some(roomiest) = (0..extents.len()).max_by_key(spare).filter(|index| spare(index) > 0) else { break };
            extents[roomiest] -= 1;
            extents[short] += 1;
        }
    }

    let mut start = axis.start(area);
    let place = |extent: u16| {
        let placed = match axis {
            Axis::Across => Rect { x: start.min(area.right()), width: extent, ..area },
            Axis::Down => Rect { y: start, height: extent, ..area },
        };
        start += extent + axis.gap();
        placed.intersection(area)
    };
    extents.into_iter().map(place).collect()
}
