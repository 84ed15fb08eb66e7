//! The state of a terminal around its grid, and the moves that its sequences share.

use serde::{Deserialize, Serialize};

use super::cluster::Cluster;
use super::colors::{ChangedColors, Palette, Rgb};
use super::grid::Grid;
use super::history::History;
use super::modes::Modes;
use super::scanner::Token;
use super::style::{Pen, Style};
use crate::protocol::Size;

/// The parameter of DECSCUSR.
const BLINKING_BLOCK: u8 = 1;

/// What an OSC 9;4 report says of a program's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Going,
    Paused,
    Failed,
    Over,
}

/// A signal from which the state of an agent may follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    Bell,
    Progress(Progress),
}

/// Something that a program said to the user, or about itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    Bell,
    Progress(Progress),
    Notification(String),
    Copy(Vec<u8>),
    /// The body of an OSC 7501 report.
    Status(String),
    /// The screen had to be reset; the program should draw it again.
    ScreenLost,
}

/// Where a cursor is, and how it looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub row: u16,
    pub col: u16,
    pub visible: bool,
    pub shape: u8,
    pub color: Option<Rgb>,
}

/// Which character sets a program has chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charsets {
    /// Whether G0 and G1 are DEC line drawing.
    pub line_drawing: [bool; 2],
    pub shifted: bool,
}

/// What DECSC saves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedCursor {
    pub row: u16,
    pub col: u16,
    style: Style,
    charsets: Charsets,
    origin: bool,
}

/// All that a program has set, apart from the cells and the cursor's place.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct EmulatorState {
    pub modes: Modes,
    pub pen: Pen,
    pub charsets: Charsets,
    /// First and last row of the scroll region, if it is not the whole screen.
    pub region: Option<(u16, u16)>,
    /// In order. `None` is a stop at every eighth column.
    pub tab_stops: Option<Vec<u16>>,
    /// For the main screen and the alternate.
    pub saved: [SavedCursor; 2],
    pub title: String,
    pub pushed_titles: Vec<String>,
    pub cursor_color: Option<Rgb>,
    #[serde(skip_serializing_if = "ChangedColors::is_empty")]
    pub colors: ChangedColors,
    /// The numbers of the lines on which a shell has begun a prompt, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<u64>,
}

/// When each row last changed.
#[derive(Default)]
pub struct Damage {
    pub revision: u64,
    all_rows: u64,
    rows: Vec<u64>,
}

impl Damage {
    /// Notes that one row has changed.
    pub fn touch(&mut self, row: u16) {
        self.revision += 1;
        if let Some(stamp) = self.rows.get_mut(usize::from(row)) {
            *stamp = self.revision;
        }
    }

    /// Notes that any row may have changed.
    pub fn touch_all(&mut self) {
        self.revision += 1;
        self.all_rows = self.revision;
    }

    pub fn changed_since(&self, row: u16, revision: u64) -> bool {
        self.all_rows > revision || self.rows.get(usize::from(row)).is_some_and(|&stamp| stamp > revision)
    }
}

/// Obeys a program's sequences, and leaves the cells to the grid.
pub struct Emulator {
    pub grid: Grid,
    pub size: Size,
    pub state: EmulatorState,
    pub damage: Damage,
    pub last_cell: Cluster,
    /// What REP repeats.
    pub last_char: Option<char>,
    pub palette: Palette,
    pub replies: Vec<u8>,
    pub signals: Vec<Signal>,
    pub in_frame: bool,
    pub frame_just_begun: bool,
    pub frames_begun: u64,
}

impl Emulator {
    pub fn new(size: Size, history: History) -> Self {
        let size = size.for_screen();
        Self {
            grid: Grid::new(size, history),
            size,
            state: EmulatorState::default(),
            damage: Damage { revision: 1, all_rows: 1, rows: vec![0; size.rows.into()] },
            last_cell: Cluster::default(),
            last_char: None,
            palette: Palette::default(),
            replies: Vec::new(),
            signals: Vec::new(),
            in_frame: false,
            frame_just_begun: false,
            frames_begun: 0,
        }
    }

    /// A blank main screen of this size, with the same history. Input modes stay: the program still expects them.
    pub fn start_over(&mut self, size: Size) {
        let history = std::mem::replace(self.grid.history_mut(), History::new(0));
        self.size = size.for_screen();
        self.grid = Grid::new(self.size, history);
        let modes = Modes { alternate_screen: false, ..std::mem::take(&mut self.state.modes) };
        self.state = EmulatorState { modes, ..EmulatorState::default() };
        self.last_cell = Cluster::default();
        self.frame_just_begun = false;
        self.damage.rows = vec![0; self.size.rows.into()];
        self.damage.touch_all();
    }

    /// RIS. What the main screen showed goes to history.
    pub fn full_reset(&mut self) {
        self.switch_screen(false);
        self.scroll_screen_into_history();
        self.start_over(self.size);
        self.state = EmulatorState::default();
        self.in_frame = false;
        self.last_char = None;
    }

    /// Obeys one token of a program's output.
    #[inline(always)]
    pub fn apply(&mut self, token: Token<'_>) {
        self.damage.revision += 1;
        match token {
            Token::Text(text) => return self.print(text),
            Token::Ascii(text) => return self.print_ascii(text),
            Token::Csi(csi) if (csi.private, csi.intermediates, csi.last) == (0, &[][..], b'm') => {
                return self.state.pen.style.apply_sgr(csi.parameters);
            }
            Token::Csi(csi) => self.csi(csi),
            Token::Control(byte) => self.control(byte),
            Token::Escape { intermediates, last } => self.escape(intermediates, last),
            Token::Osc { body, terminator } => self.osc(&String::from_utf8_lossy(body), terminator),
            Token::Dcs(body) => self.answer_dcs(body),
        }
        self.last_cell = Cluster::default();
    }

    /// The cursor, with a pending wrap counted as the last column.
    pub fn position(&self) -> (u16, u16) {
        let (row, col) = self.grid.cursor();
        (row, col.min(self.size.cols - 1))
    }

    /// The cursor as a client should show it.
    pub fn visible_cursor(&self) -> Cursor {
        let (row, col) = self.position();
        let modes = &self.state.modes;
        let shape =
            if modes.very_visible_cursor && modes.cursor_shape == 0 { BLINKING_BLOCK } else { modes.cursor_shape };
        Cursor { row, col, visible: !modes.hidden_cursor, shape, color: self.state.cursor_color }
    }

    /// The first and last row that scroll.
    pub fn region(&self) -> (u16, u16) {
        self.state.region.unwrap_or((0, self.size.rows - 1))
    }

    /// Moves to a place counted from the screen's corner, whatever the modes.
    pub fn move_to(&mut self, row: u16, col: u16) {
        self.grid.set_cursor(row, col.min(self.size.cols - 1));
    }

    /// Moves to a row as the program counts it, which in origin mode is from the top of the region.
    pub fn address(&mut self, row: u16, col: u16) {
        let (top, bottom) = self.region();
        self.move_to(if self.state.modes.origin { row.saturating_add(top).min(bottom) } else { row }, col);
    }

    /// Shows the alternate screen, or the main one.
    pub fn switch_screen(&mut self, alternate: bool) {
        if self.state.modes.alternate_screen == alternate {
            return;
        }
        let (row, col) = self.position();
        self.state.modes.alternate_screen = alternate;
        self.grid.switch();
        self.move_to(row, col);
        self.damage.touch_all();
    }

    /// DECSC, for the screen that is showing.
    pub fn save_cursor(&mut self) {
        let (row, col) = self.grid.cursor();
        let state = &mut self.state;
        state.saved[usize::from(state.modes.alternate_screen)] =
            SavedCursor { row, col, style: state.pen.style, charsets: state.charsets, origin: state.modes.origin };
    }

    /// DECRC, for the screen that is showing.
    pub fn restore_cursor(&mut self) {
        let saved = self.state.saved[usize::from(self.state.modes.alternate_screen)].clone();
        self.state.pen.style = saved.style;
        self.state.charsets = saved.charsets;
        self.state.modes.origin = saved.origin;
        self.move_to(saved.row, saved.col);
        // A wrap is pending again only if the row is still full.
        let row = self.grid.cursor().0;
        if self.grid.row_mut(row).used() == self.size.cols {
            self.grid.set_cursor(row, saved.col);
        }
    }
}
