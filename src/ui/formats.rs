//! The user's own formats and styles, as one client's screen needs them.

use std::cell::RefCell;

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span as Run};

use super::canvas::Canvas;
use super::{Scene, Viewer};
use crate::config::KeyTable;
use crate::protocol::{PaneId, Size, WindowId};
use crate::tmux::{Format, Span, Values, restyle};

/// What a format can ask about a client.
#[derive(Clone)]
pub struct Onlooker {
    pub window: WindowId,
    size: Size,
    is_read_only: bool,
    pending: Option<KeyTable>,
    copying: Vec<PaneId>,
    term: String,
    in_session: usize,
}

impl Viewer {
    pub fn as_onlooker(&self) -> Onlooker {
        Onlooker {
            window: self.window,
            size: self.size,
            is_read_only: self.read_only,
            pending: self.pending.clone(),
            copying: self.copy_modes.keys().copied().collect(),
            term: self.term.clone(),
            in_session: self.in_session,
        }
    }
}

impl Onlooker {
    pub fn variable(&self, pane: PaneId, name: &str) -> Option<String> {
        let flag = |holds: bool| u8::from(holds).to_string();
        Some(match name {
            "client_prefix" => flag(self.pending.is_some()),
            "client_key_table" => match &self.pending {
                Some(KeyTable::Named(name)) => name.clone(),
                Some(_) => "prefix".into(),
                None => "root".into(),
            },
            "client_readonly" => flag(self.is_read_only),
            "client_control_mode" | "window_bigger" => flag(false),
            "client_width" => self.size.cols.to_string(),
            "client_height" => self.size.rows.to_string(),
            "client_termname" => self.term.clone(),
            // What a pane writes is read by us, and never by the user's terminal.
            "client_termtype" => format!("orca-tui {}", crate::protocol::VERSION),
            "session_attached" => self.in_session.to_string(),
            "session_many_attached" => flag(self.in_session > 1),
            "pane_in_mode" => flag(self.copying.contains(&pane)),
            "pane_mode" if self.copying.contains(&pane) => "copy-mode".into(),
            _ => return None,
        })
    }
}

/// What makes a screen out of date, besides a change to the model. With none of it, the bar causes no wake-up.
#[derive(Default)]
pub struct Perishables {
    /// Shell commands, whose output it shows.
    pub commands: Vec<String>,
    pub has_minutes: bool,
    pub has_seconds: bool,
    pub has_titles: bool,
}

/// Expands options for one frame.
pub struct Stylist<'a> {
    scene: &'a Scene<'a>,
    onlooker: Onlooker,
    has_colors: bool,
    pub perishables: RefCell<Perishables>,
}

struct ForPane<'a>(&'a Stylist<'a>, PaneId);

impl Values for ForPane<'_> {
    fn value(&self, name: &str) -> Option<String> {
        let Self(stylist, pane) = *self;
        if name == "pane_title" {
            stylist.perishables.borrow_mut().has_titles = true;
        }
        let name = if name == "client_session" { "session_name" } else { name };
        let onlooker = &stylist.onlooker;
        onlooker.variable(pane, name).or_else(|| stylist.scene.panes.variable(pane, Some(onlooker.window), name))
    }

    fn output(&self, line: String) -> String {
        let output = self.0.scene.outputs.get(&line).cloned().unwrap_or_default();
        self.0.perishables.borrow_mut().commands.push(line);
        output
    }

    fn time(&self, text: &str) -> Option<ZonedDateTime> {
        let mut perishables = self.0.perishables.borrow_mut();
        for field in text.replace("%%", "").split('%').skip(1) {
            let letter = field.trim_start_matches(['-', '_', '0', '^']).chars().next().unwrap_or(' ');
            perishables.has_minutes |= letter.is_ascii_alphabetic();
            perishables.has_seconds |= "STXcrs".contains(letter);
        }
        Some(self.0.scene.now.to_zoned_datetime(TimeZone::system()))
    }
}

impl<'a> Stylist<'a> {
    pub fn new(scene: &'a Scene<'a>, viewer: &Viewer, has_colors: bool) -> Self {
        Self { scene, onlooker: viewer.as_onlooker(), has_colors, perishables: RefCell::default() }
    }

    fn format(&self, pane: PaneId, option: &str) -> Option<Format> {
        Format::parse(&self.scene.panes.variable(pane, None, option)?).ok()
    }

    /// An option's text, without its styles. `None` if it is not set.
    pub fn text(&self, pane: PaneId, option: &str) -> Option<String> {
        Some(self.line(pane, option, Style::new())?.to_string())
    }

    fn changed(&self, style: Style, text: &str, base: Style) -> Style {
        // As in tmux, a style that makes no sense changes nothing.
        let changed = restyle(style, text, base).unwrap_or(style);
        if self.has_colors { changed } else { Style { fg: style.fg, bg: style.bg, ..changed } }
    }

    /// `base` as an option changes it. `None` if that is not set.
    pub fn style(&self, pane: PaneId, option: &str, base: Style) -> Option<Style> {
        Some(self.changed(base, &self.format(pane, option)?.text(&ForPane(self, pane)), base))
    }

    /// An option's style on the terminal's own colours.
    pub fn whole_style(&self, pane: PaneId, option: &str) -> Option<Style> {
        self.style(pane, option, Style::new().fg(Color::Reset).bg(Color::Reset))
    }

    /// An option's format, which begins in the style `base`. `None` if it is not set.
    pub fn line(&self, pane: PaneId, option: &str, base: Style) -> Option<Line<'static>> {
        let mut style = base;
        let mut line = Line::default();
        for span in self.format(pane, option)?.spans(&ForPane(self, pane)) {
            match span {
                Span::Text(text) | Span::Value(text) => {
                    line.push_span(Run::styled(text.replace(char::is_control, ""), style));
                }
                Span::Style(text) => style = self.changed(style, &text, base),
            }
        }
        Some(line)
    }
}

impl Canvas<'_> {
    /// Returns the part of the row that it took.
    pub fn write_line(&mut self, area: Rect, line: &Line<'_>) -> Rect {
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return Rect { width: 0, ..area };
        }
        let (end, _) = self.buffer.set_line(area.x, area.y, line, area.width);
        Rect { width: end - area.x, height: 1, ..area }
    }

    pub fn line_of(&self, pieces: &[super::canvas::Piece]) -> Line<'static> {
        pieces.iter().map(|(text, tone)| Run::styled(text.clone(), self.appearance.tone(*tone))).collect()
    }
}
