//! Tab stops. A tab's cells are spaces, and the first knows the tab's width, so that it can be copied as a tab.

use super::emulator::Emulator;

const TAB_WIDTH: u16 = 8;

impl Emulator {
    /// HT. One that passes over text is only a move.
    pub fn tab(&mut self) {
        let (row, start) = self.grid.cursor();
        self.tab_forward(1);
        let end = self.grid.cursor().1;
        let Ok(width @ 1..) = u8::try_from(end.saturating_sub(start)) else { return };
        self.grid.row_mut(row).mark_tab(start, width);
        self.damage.touch(row);
    }

    fn tab_stops(&self) -> Vec<u16> {
        self.state.tab_stops.clone().unwrap_or_else(|| (0..self.size.cols).step_by(TAB_WIDTH.into()).collect())
    }

    /// Sets or clears the stop at the cursor's column.
    pub fn set_tab_stop(&mut self, present: bool) {
        let mut stops = self.tab_stops();
        let col = self.position().1;
        match (stops.binary_search(&col), present) {
            (Err(place), true) => stops.insert(place, col),
            (Ok(place), false) => {
                stops.remove(place);
            }
            _ => {}
        }
        self.state.tab_stops = Some(stops);
    }

    /// Moves right by this many stops, or to the last column.
    pub fn tab_forward(&mut self, count: u16) {
        let (row, col) = self.grid.cursor();
        if col < self.size.cols {
            let stop = match &self.state.tab_stops {
                Some(stops) => stops.iter().copied().filter(|&stop| stop > col).nth(usize::from(count) - 1),
                None => (col / TAB_WIDTH).saturating_add(count).checked_mul(TAB_WIDTH),
            };
            self.move_to(row, stop.unwrap_or(self.size.cols - 1));
        }
    }

    /// Moves left by this many stops, or to the first column.
    pub fn tab_back(&mut self, count: u16) {
        let (row, col) = self.position();
        let stop = self.tab_stops().into_iter().rev().filter(|&stop| stop < col).nth(usize::from(count) - 1);
        self.move_to(row, stop.unwrap_or(0));
    }
}
