//! tmux's commands that list and show things, and those for paste buffers.

use super::{CommandLine, Rule, Translated, at, checked_format, ours, required};
use crate::tmux::{Flags, Level, Listed, Meaning, Sequel};

pub const RULES: &[Rule] = &[
    ("has-session", "t:", 0, |flags| at(flags, Level::Session, Meaning::Nothing)),
    ("display-message", "pF:t:", 1, display_message),
    ("list-sessions", "f:F:", 0, |flags| report(flags, Level::Session, Listed::Sessions, SESSION)),
    ("list-clients", "f:F:", 0, |flags| report(flags, Level::Session, Listed::Clients, CLIENT)),
    ("list-windows", "af:F:t:", 0, list_windows),
    ("list-panes", "asf:F:t:", 0, list_panes),
    ("capture-pane", "eJpqb:E:S:t:", 0, capture_pane),
    ("clear-history", "t:", 0, |flags| ours("clear-history").on(flags, Level::Pane).done()),
    ("find-window", "Z", 1, |flags| ours("search").ending_in(flags.rest.to_vec()).done()),
    ("choose-tree", "swZ", 0, |flags| ours(if flags.has('s') { "show sessions" } else { "show windows" }).done()),
    ("choose-session", "", 0, |_| ours("show sessions").done()),
    ("choose-window", "", 0, |_| ours("show windows").done()),
    ("choose-buffer", "Z", 0, |_| ours("buffer list").done()),
    ("display-panes", "", 0, |_| ours("show numbers").done()),
    ("list-keys", "NT:", 0, |flags| at(flags, Level::Pane, Meaning::ListKeys(flags.value('T').map(String::from)))),
    ("show-messages", "", 0, |_| ours("show messages").done()),
    ("list-buffers", "", 0, |_| ours("buffer list").done()),
    ("show-buffer", "b:", 0, |flags| buffer("show", flags).done()),
    ("delete-buffer", "b:", 0, |flags| buffer("delete", flags).done()),
    ("set-buffer", "awb:", 1, |flags| {
        let line = buffer("set", flags).and_if(flags.has('a'), "--append").and_if(flags.has('w'), "--clipboard");
        line.with_text("--", Some(required(flags, "the text")?)).done()
    }),
    ("load-buffer", "wb:", 1, |flags| {
        let line = buffer("set", flags).and_if(flags.has('w'), "--clipboard");
        line.with_format("--file", Some(required(flags, "the file")?)).done()
    }),
    ("save-buffer", "b:", 1, |flags| {
        buffer("show", flags)
            .with_format("--file", Some(required(flags, "the file")?).filter(|file| *file != "-"))
            .done()
    }),
    ("paste-buffer", "dpb:t:", 0, |flags| {
        let line = ours("paste").on(flags, Level::Pane).with_text("--buffer", flags.value('b'));
        line.and_if(flags.has('d'), "--delete").done()
    }),
];

const SESSION: &str = "#{session_name}: #{session_windows} windows#{?session_attached, (attached),}";
const CLIENT: &str = "#{client_name}: #{session_name} [#{client_width}x#{client_height} #{client_termname}]";
const WINDOW: &str = "#{window_index}: #{window_name}#{window_flags} (#{window_panes} panes) \
    [#{window_width}x#{window_height}] #{window_id}#{?window_active, (active),}";
const PANE: &str = "#{pane_index}: [#{pane_width}x#{pane_height}] #{pane_id}#{?pane_active, (active),}";
const PLACE: &str = "[#{session_name}] #{window_index}:#{window_name}, current pane #{pane_index} - (%H:%M %d-%b-%y)";

fn buffer(verb: &str, flags: &Flags<'_>) -> CommandLine {
    ours("buffer").and(verb).with_text("--name", flags.value('b'))
}

fn report(flags: &Flags<'_>, level: Level, each: Listed, usual: &str) -> Translated {
    let format = checked_format(flags.value('F').unwrap_or(usual))?;
    let filter = flags.value('f').map(checked_format).transpose()?;
    at(flags, level, Meaning::Report { each, format, filter })
}

fn display_message(flags: &Flags<'_>) -> Translated {
    let format = checked_format(flags.argument(0).or(flags.value('F')).unwrap_or(PLACE))?;
    if flags.has('p') {
        return at(flags, Level::Pane, Meaning::Report { each: Listed::Target, format, filter: None });
    }
    at(flags, Level::Pane, Meaning::Message(format))
}

fn list_windows(flags: &Flags<'_>) -> Translated {
    if flags.has('a') {
        return report(flags, Level::Session, Listed::Windows(None), &format!("#S:{WINDOW}"));
    }
    report(flags, Level::Session, Listed::Windows(Some(Level::Session)), WINDOW)
}

fn list_panes(flags: &Flags<'_>) -> Translated {
    if flags.has('a') {
        report(flags, Level::Window, Listed::Panes(None), &format!("#S:#I.{PANE}"))
    } else if flags.has('s') {
        report(flags, Level::Session, Listed::Panes(Some(Level::Session)), &format!("#I.{PANE}"))
    } else {
        report(flags, Level::Window, Listed::Panes(Some(Level::Window)), PANE)
    }
}

fn capture_pane(flags: &Flags<'_>) -> Translated {
    let row = |letter: char| match flags.value(letter) {
        None if letter == 'S' => Ok(Some(0)),
        None | Some("-") => Ok(None),
        Some(number) => number.parse::<i32>().map(|row| Some(row.into())).or(Err(format!("{number:?} is no row"))),
    };
    let first: Option<i64> = row('S')?;
    let to_buffer = if flags.has('p') { None } else { Some(flags.value('b').map(String::from)) };
    ours("capture")
        .on(flags, Level::Pane)
        .and_if(first.is_none_or(|row| row < 0), "--history")
        .and_if(flags.has('J'), "--join")
        .and_if(flags.has('e'), "--ansi")
        .followed_by(Sequel::Captured { first, last: row('E')?, to_buffer })
}
