mod against_alacritty;
mod background;
mod behaviour;
mod colors;
mod lines;
mod moves;
mod passthrough;
mod properties;

use super::*;

/// One column of the screen.
struct CellView {
    text: compact_str::CompactString,
    width: u8,
    style: Style,
    link: Option<std::sync::Arc<str>>,
}

impl Screen<'_> {
    fn cell(self, row: u16, col: u16) -> Option<CellView> {
        let blank = Cell::of(' ', 1, style::Pen { style: self.blank_style(), link: None });
        let Cell { text, width, pen, .. } = self.columns(row).get(usize::from(col)).cloned().unwrap_or(blank);
        (row < self.size().rows && col < self.size().cols).then_some(CellView {
            text,
            width,
            style: pen.style,
            link: pen.link,
        })
    }
}

impl Terminal {
    /// Takes away the shortcuts: no row is text until it is next erased or scrolled in, and no write waits.
    fn make_cells(&mut self) {
        for row in 0..self.size().rows {
            self.emulator.grid.row_mut(row).draw(0);
            self.emulator.grid.line(row);
        }
    }
}

fn sized(cols: u16, rows: u16) -> Terminal {
    Terminal::new(Size { cols, rows }, 10_000)
}

fn showing(cols: u16, rows: u16, output: impl AsRef<[u8]>) -> Terminal {
    let mut terminal = sized(cols, rows);
    terminal.feed(output.as_ref());
    terminal
}

fn screen(terminal: &Terminal) -> Screen<'_> {
    terminal.screen()
}

fn rows(terminal: &Terminal) -> Vec<String> {
    screen(terminal).rows().map(|row| row.text().trim_end().into()).collect()
}

/// History and screen, as logical lines with their styles.
fn styled_lines(terminal: &mut Terminal) -> Vec<Line> {
    let mut reader = LineReader::new(terminal.freeze(true));
    reader.lines().map(|number| reader.line(number)).collect()
}

/// The same as text, without the empty ones.
fn lines(terminal: &mut Terminal) -> Vec<String> {
    styled_lines(terminal)
        .iter()
        .map(|line| line.text().trim_end().to_owned())
        .filter(|line| !line.is_empty())
        .collect()
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("line {number}")).collect()
}

fn replies(terminal: &mut Terminal, query: &str) -> String {
    terminal.feed(query.as_bytes());
    String::from_utf8(terminal.take_replies()).unwrap()
}

fn cursor(terminal: &Terminal) -> (u16, u16) {
    let cursor = screen(terminal).cursor();
    (cursor.row, cursor.col)
}

/// The terminal that the next server would have.
fn restored(terminal: &mut Terminal) -> Terminal {
    let saved = serde_json::to_string(&terminal.snapshot()).unwrap();
    Terminal::restore(&serde_json::from_str(&saved).unwrap(), terminal.history().clone())
}

fn fixtures() -> Vec<(String, Vec<u8>)> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/screens")).unwrap();
    let recordings =
        folder.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|kind| kind == "raw"));
    let all: Vec<_> = recordings
        .map(|path| (path.file_stem().unwrap().display().to_string(), std::fs::read(&path).unwrap()))
        .collect();
    assert!(all.len() >= 14, "only {} recordings", all.len());
    all
}
