//! Moves of the cursor from where it is. They stop where xterm's do.

use super::emulator::Emulator;

impl Emulator {
    /// The row this far above the cursor. The region's top stops a cursor that is not above it already.
    pub fn row_above(&self, count: u16) -> u16 {
        let row = self.position().0;
        let top = self.region().0;
        let limit = if row < top { 0 } else { top };
        row.saturating_sub(count).max(limit)
    }

    /// The row this far below the cursor. The region's bottom stops a cursor that is not below it already.
    pub fn row_below(&self, count: u16) -> u16 {
        let row = self.position().0;
        let bottom = self.region().1;
        let limit = if row > bottom { self.size.rows - 1 } else { bottom };
        row.saturating_add(count).min(limit)
    }

    /// The cursor's row as the program counts it, which in origin mode is from the top of the region.
    pub fn addressed_row(&self) -> u16 {
        let top = if self.state.modes.origin { self.region().0 } else { 0 };
        self.position().0.saturating_sub(top)
    }

    /// BS and CUB.
    pub fn move_left(&mut self, mut count: u16) {
        let modes = &self.state.modes;
        if modes.no_wrap || !(modes.reverse_wrap || modes.reverse_wrap_anywhere) {
            let (row, col) = self.position();
            return self.move_to(row, col.saturating_sub(count));
        }
        // Here a pending wrap is a column of its own, so that a backspace is back on the character last written.
        let (mut row, mut col) = self.grid.cursor();
        while count > col {
            let Some(earlier) = self.row_wrapped_back_to(row) else { break };
            count -= col;
            row = earlier;
            col = self.size.cols;
        }
        self.move_to(row, col.saturating_sub(count));
    }

    fn row_wrapped_back_to(&self, row: u16) -> Option<u16> {
        let (top, bottom) = self.region();
        let anywhere = self.state.modes.reverse_wrap_anywhere;
        if row == top {
            return anywhere.then_some(bottom);
        }
        row.checked_sub(1).filter(|&above| anywhere || self.grid.is_wrapped(above))
    }
}
