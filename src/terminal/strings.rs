//! Operating system commands: titles, links, the clipboard, notifications, colours and agents' status reports.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::colors::Rgb;
use super::emulator::{Emulator, Progress, Signal};

const MAX_TEXT_CHARS: usize = 512;
const MAX_LINK_BYTES: usize = 4096;
const MAX_STATUS_BYTES: usize = 8192;
const MAX_COLORS_AT_ONCE: usize = 256;
const MAX_PROMPTS: usize = 1000;

/// A colour that has a command of its own, whose number this is.
#[derive(Clone, Copy)]
enum DynamicColor {
    Foreground = 10,
    Background = 11,
    Cursor = 12,
}

/// One short line with no control characters, which is safe to draw or to put inside a sequence.
pub fn printable(text: &str) -> String {
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| !c.is_control()).take(MAX_TEXT_CHARS).collect()
}

impl Emulator {
    /// Obeys an operating system command. A reply ends as the query did, with `terminator`.
    pub fn osc(&mut self, body: &str, terminator: &str) {
        use DynamicColor::{Background, Cursor, Foreground};
        let (code, text) = body.split_once(';').unwrap_or((body, ""));
        let after_first_field = text.split_once(';').map_or("", |(_, rest)| rest);

        match (code, text) {
            ("0" | "2", _) => self.state.title = printable(text),
            ("4", _) => self.indexed_colors(text, terminator),
            ("104", _) => self.reset_indexed_colors(text),
            ("8", _) => self.set_link(after_first_field),
            ("9", _) if text.starts_with("4;") => self.report_progress(after_first_field),
            // Those with other numbers are ConEmu's commands.
            ("9", _) if text.split(';').next().is_none_or(|first| first.parse::<u8>().is_err()) => {
                self.signal(Signal::Notification(printable(text)));
            }
            ("777", _) if text.starts_with("notify;") => {
                self.signal(Signal::Notification(printable(&after_first_field.replacen(';', ": ", 1))));
            }
            ("99", _) if !text.contains("p=?") && !after_first_field.is_empty() => {
                self.signal(Signal::Notification(printable(after_first_field)));
            }
            ("10", _) => self.dynamic_colors(&[Foreground, Background, Cursor], text, terminator),
            ("11", _) => self.dynamic_colors(&[Background, Cursor], text, terminator),
            ("12", _) => self.dynamic_colors(&[Cursor], text, terminator),
            ("110", _) => self.set_dynamic_color(Foreground, None),
            ("111", _) => self.set_dynamic_color(Background, None),
            ("112", _) => self.set_dynamic_color(Cursor, None),
            ("52", _) => self.copy(after_first_field),
            ("133", _) if text.split(';').next() == Some("A") => self.mark_prompt(),
            ("7501", "?") => self.reply(format_args!("\x1b]7501;?{terminator}")),
            ("7501", _) if text.len() <= MAX_STATUS_BYTES => self.signal(Signal::Status(text.into())),
            _ => {}
        }
    }

    fn report_progress(&mut self, fields: &str) {
        let progress = match fields.split(';').next() {
            Some("0") => Progress::Over,
            Some("1" | "3") => Progress::Going,
            Some("2") => Progress::Failed,
            Some("4") => Progress::Paused,
            _ => return,
        };
        self.signal(Signal::Progress(progress));
    }

    /// A line keeps its number when it scrolls into history, and when it is wrapped anew.
    fn mark_prompt(&mut self) {
        if self.state.modes.alternate_screen {
            return;
        }
        let grid = &self.grid;
        let row = self.position().0;
        let mut line =
            grid.history().lines().end + (0..row).filter(|&above| grid.ends_line_before(above)).count() as u64;
        // The cursor's row may be empty now, but the prompt is about to fill it.
        if row > 0 && !grid.is_wrapped(row - 1) {
            line += 1;
        }
        let prompts = &mut self.state.prompts;
        prompts.truncate(prompts.partition_point(|&earlier| earlier < line));
        if prompts.len() == MAX_PROMPTS {
            prompts.remove(0);
        }
        prompts.push(line);
    }

    fn set_link(&mut self, uri: &str) {
        let usable = !uri.is_empty() && uri.len() <= MAX_LINK_BYTES && !uri.contains(char::is_control);
        self.state.pen.link = usable.then(|| uri.into());
    }

    /// A request to read the clipboard, `?`, is not base64, and so is ignored.
    fn copy(&mut self, encoded: &str) {
        // The `base64` program breaks its output into lines.
        let mut digits: Vec<u8> = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        while digits.pop_if(|byte| *byte == b'=').is_some() {}
        if let Ok(copied) = BASE64_STANDARD_NO_PAD.decode(digits)
            && !copied.is_empty()
        {
            self.signal(Signal::Copy(copied));
        }
    }

    /// Each field sets, or asks for, the next of `colors`.
    fn dynamic_colors(&mut self, colors: &[DynamicColor], fields: &str, terminator: &str) {
        for (&which, field) in colors.iter().zip(fields.split(';')) {
            if let Some(color) = Rgb::parse(field) {
                self.set_dynamic_color(which, Some(color));
            } else if field == "?"
                && let Some(color) = self.dynamic_color(which)
            {
                self.reply(format_args!("\x1b]{};{color}{terminator}", which as u8));
            }
        }
    }

    /// A program that gets no answer draws for any background. One that gets a guess may draw black on black.
    fn dynamic_color(&self, which: DynamicColor) -> Option<Rgb> {
        let foreground = self.state.colors.foreground.or(self.palette.foreground());
        match which {
            DynamicColor::Foreground => foreground,
            DynamicColor::Background => self.state.colors.background.or(self.palette.background),
            DynamicColor::Cursor => self.state.cursor_color.or(foreground),
        }
    }

    fn set_dynamic_color(&mut self, which: DynamicColor, color: Option<Rgb>) {
        match which {
            DynamicColor::Foreground => self.state.colors.foreground = color,
            DynamicColor::Background => self.state.colors.background = color,
            DynamicColor::Cursor => self.state.cursor_color = color,
        }
        self.damage.touch_all();
    }

    /// Each pair of fields is an index, and its new colour or `?`.
    fn indexed_colors(&mut self, pairs: &str, terminator: &str) {
        let fields: Vec<&str> = pairs.split(';').take(2 * MAX_COLORS_AT_ONCE).collect();
        for pair in fields.chunks_exact(2) {
            let Ok(index) = pair[0].parse() else { continue };
            if pair[1] == "?" {
                let color = self.state.colors.indexed.get(&index).copied().unwrap_or(self.palette.color(index));
                self.reply(format_args!("\x1b]4;{index};{color}{terminator}"));
            } else if let Some(color) = Rgb::parse(pair[1]) {
                self.state.colors.indexed.insert(index, color);
                self.damage.touch_all();
            }
        }
    }

    /// With no index, all of them.
    fn reset_indexed_colors(&mut self, indexes: &str) {
        if indexes.is_empty() {
            self.state.colors.indexed.clear();
        }
        for index in indexes.split(';').filter_map(|index| index.parse::<u8>().ok()) {
            self.state.colors.indexed.remove(&index);
        }
        self.damage.touch_all();
    }
}
