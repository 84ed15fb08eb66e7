//! Operating system commands: titles, links, the clipboard, notifications, colours and agents' status reports.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::emulator::{Emulator, Signal};
use super::queries::Rgb;

const MAX_TEXT_CHARS: usize = 512;
const MAX_LINK_BYTES: usize = 4096;
const MAX_STATUS_BYTES: usize = 8192;
const MAX_COLOR_QUERIES: usize = 256;
const MAX_PROMPTS: usize = 1000;

/// One short line with no control characters, which is safe to draw or to put inside a sequence.
pub fn printable(text: &str) -> String {
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|c| !c.is_control()).take(MAX_TEXT_CHARS).collect()
}

impl Emulator {
    /// Obeys an operating system command. A reply ends as the query did, with `terminator`.
    pub fn osc(&mut self, body: &str, terminator: &str) {
        let (code, text) = body.split_once(';').unwrap_or((body, ""));
        let after_first_field = text.split_once(';').map_or("", |(_, rest)| rest);

        match (code, text) {
            ("0" | "2", _) => self.state.title = printable(text),
            ("4", _) => self.answer_indexed_colors(text, terminator),
            ("8", _) => self.set_link(after_first_field),
            // `9;4;...` and its like are ConEmu's progress reports.
            ("9", _) if text.split(';').next().is_none_or(|first| first.parse::<u8>().is_err()) => {
                self.signal(Signal::Notification(printable(text)));
            }
            ("777", _) if text.starts_with("notify;") => {
                self.signal(Signal::Notification(printable(&after_first_field.replacen(';', ": ", 1))));
            }
            ("99", _) if !text.contains("p=?") && !after_first_field.is_empty() => {
                self.signal(Signal::Notification(printable(after_first_field)));
            }
            ("10" | "12", "?") => self.answer_color(code, self.palette.foreground(), terminator),
            ("11", "?") => self.answer_color(code, self.palette.background, terminator),
            ("12", _) => self.state.cursor_color = Rgb::parse(text),
            ("112", _) => self.state.cursor_color = None,
            // A request to read the clipboard, `?`, is not base64, and so is ignored.
            ("52", _) => match BASE64_STANDARD_NO_PAD.decode(after_first_field.trim_end_matches('=')) {
                Ok(copied) if !copied.is_empty() => self.signal(Signal::Copy(copied)),
                _ => {}
            },
            ("133", _) if text.split(';').next() == Some("A") => self.mark_prompt(),
            ("7501", "?") => self.reply(format_args!("\x1b]7501;?{terminator}")),
            ("7501", _) if text.len() <= MAX_STATUS_BYTES => self.signal(Signal::Status(text.into())),
            _ => {}
        }
    }

    /// A line keeps its number when it scrolls into history, and when it is wrapped anew.
    fn mark_prompt(&mut self) {
        if self.state.modes.alternate_screen {
            return;
        }
        let lines_above = (0..self.position().0).filter(|&row| !self.grid.is_wrapped(row)).count();
        let line = self.grid.history().lines().end + lines_above as u64;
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
        self.grid.set_pen(&self.state.pen);
    }

    /// A program that gets no answer draws for any background. One that gets a guess may draw black on black.
    fn answer_color(&mut self, code: &str, color: Option<Rgb>, terminator: &str) {
        if let Some(color) = color {
            self.reply(format_args!("\x1b]{code};{color}{terminator}"));
        }
    }

    fn answer_indexed_colors(&mut self, pairs: &str, terminator: &str) {
        let fields: Vec<&str> = pairs.split(';').take(2 * MAX_COLOR_QUERIES).collect();
        for pair in fields.chunks_exact(2) {
            if let (Ok(index), "?") = (pair[0].parse(), pair[1]) {
                let color = self.palette.color(index);
                self.reply(format_args!("\x1b]4;{index};{color}{terminator}"));
            }
        }
    }
}
