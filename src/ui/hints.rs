//! Boxes that teach the keys, and take none: the welcome, and the hints after the prefix.

use ratatui::layout::Rect;

use super::appearance::Tone;
use super::canvas::{Canvas, row_of, shorten, width};
use crate::config::{Config, KeyTable};
use crate::protocol::command::{Command, On, Side, View};

const HINT_COLUMNS: u16 = 25;

/// The box that a new user sees first.
pub fn draw_welcome(canvas: &mut Canvas<'_>, config: &Config) {
    let first_steps = [
        (Command::show(On::HERE, View::Launcher), "start an agent"),
        (Command::show(On::HERE, View::Accounts), "add and select accounts"),
        (Command::split(On::HERE, Side::RIGHT), "split this pane"),
        (Command::detach(), "detach; everything keeps running"),
        (Command::show(On::HERE, View::Help), "all keys"),
    ];
    let rows = first_steps.map(|(command, label)| (config.keys_to_run(&command), label));
    let keys_width = rows.iter().map(|(keys, _)| width(keys)).max().unwrap_or(0);
    let inside = canvas.dialog("Welcome to orca-tui", keys_width + 36, rows.len() as u16 + 2);
    for (index, (keys, label)) in (0..).zip(&rows) {
        canvas.text(row_of(inside, index, 0), keys, Tone::Accent);
        canvas.text(row_of(inside, index, keys_width + 2), label, Tone::Plain);
    }
    canvas.text(row_of(inside, rows.len() as u16 + 1, 0), "This is your shell. Just type.", Tone::Muted);
}

/// As many bindings as fit in half the screen, in the order of the help.
pub fn draw_keys(canvas: &mut Canvas<'_>, config: &Config, table: &KeyTable) {
    let stage = canvas.stage();
    let bindings = config.bindings.of(table);
    let title = match table {
        KeyTable::Named(name) => name.clone(),
        _ => format!(
            "{} and then (all keys: {})",
            config.prefix,
            config.keys_to_run(&Command::show(On::HERE, View::Help))
        ),
    };
    let columns = (stage.width.saturating_sub(3) / (HINT_COLUMNS - 4)).clamp(1, 6);
    let rows = (bindings.len() as u16).div_ceil(columns).min(stage.height / 2).clamp(1, 12);
    let height = (rows + 2).min(stage.height);
    let inside = canvas.panel(Rect { y: stage.height - height, height, ..stage }, &title, Tone::Accent);
    let column_width = (inside.width + 1) / columns;
    for (index, (key, binding)) in (0..rows * columns).zip(bindings) {
        let key = format!("{key} ");
        let label = shorten(binding.description(), column_width.saturating_sub(width(&key) + 1));
        canvas.write(
            row_of(inside, index % rows, index / rows * column_width),
            &[(key, Tone::Accent), (label, Tone::Plain)],
        );
    }
}
