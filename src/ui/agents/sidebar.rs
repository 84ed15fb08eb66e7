//! The agents, docked to the right of the panes. It takes clicks, and no keys.

use ratatui::layout::Rect;

use super::rows::account_pieces;
use super::{Entry, entries};
use crate::mux::PHONE_COLS;
use crate::protocol::PaneId;
use crate::protocol::command::{Command, On, Order, View, spelled};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, row_of, width_of};
use crate::ui::{Scene, words};

const MAX_COLUMNS: u16 = 40;
const MIN_COLUMNS: u16 = 20;

/// How many of a client's columns it takes, with its border. It never leaves the panes as few as a phone has.
pub fn columns(client: u16) -> u16 {
    let spare = client.saturating_sub(PHONE_COLS);
    if spare < MIN_COLUMNS { 0 } else { spare.min(MAX_COLUMNS).min((client / 4).max(32)) }
}

/// `first` is how many agents are scrolled off its top.
pub fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>, area: Rect, first: &mut usize, focus: PaneId) {
    let entries = entries(scene);
    let waiting = entries.iter().filter(|entry| entry.waits).count();
    canvas.buffer.set_style(area, canvas.appearance.surface());
    let inside = Rect { x: area.x + 1, width: area.width.saturating_sub(1), ..area };
    let mut heading = vec![(words::count(entries.len(), "agent"), Tone::Accent)];
    if waiting > 0 {
        heading.push((format!("  {}", words::waiting(waiting)), Tone::Warning));
    }
    canvas.write(row_of(inside, 0, 0), &heading);
    canvas.button(row_of(area, 0, 0), Command::show(On::HERE, View::Agents));
    // No clock runs for agents that are all quiet, so their ages are given as the least that they are.
    let is_ticking = entries.iter().any(|entry| entry.state == "working");
    canvas.drawn.goes_stale |= is_ticking;

    let height = |entry: &Entry| if entry.busy_with.is_some() { 3 } else { 2 };
    let rows_from = |first: usize| entries.iter().skip(first).map(|entry| usize::from(height(entry))).sum::<usize>();
    *first = (*first).min(entries.len());
    while *first > 0 && rows_from(*first - 1) < usize::from(area.height.saturating_sub(1)) {
        *first -= 1;
    }
    let mut row = 1;
    for (index, entry) in entries.iter().enumerate().skip(*first) {
        let is_last = index + 1 == entries.len();
        if row + height(entry) + u16::from(!is_last) > area.height {
            canvas.text(row_of(inside, row, 0), &format!("↓ {} more", entries.len() - index), Tone::Muted);
            break;
        }
        let age = entry.since.map(|since| words::lasted(since, scene.now)).unwrap_or_default();
        let age = match age.as_str() {
            _ if is_ticking => age,
            "" | "<1m" => String::new(),
            _ => format!("{age}+"),
        };
        let own = Rect { y: area.y + row, height: height(entry), ..inside };
        draw_entry(canvas, own, entry, &age);
        if entry.address.local() == Some(focus) {
            canvas.text(Rect { x: area.x, width: 1, height: 1, ..own }, "▎", Tone::Accent);
        }
        row += own.height;
    }
    if *first > 0 {
        canvas.text(row_of(inside, 0, inside.width.saturating_sub(1)), "↑", Tone::Muted);
    }
}

fn draw_entry(canvas: &mut Canvas<'_>, area: Rect, entry: &Entry, age: &str) {
    let sign = canvas.text(row_of(area, 0, 0), entry.sign, entry.tone);
    let title = canvas.text(row_of(area, 0, 2), &entry.heading(), Tone::Plain);
    if entry.waits {
        canvas.buffer.set_style(sign, canvas.appearance.alert(entry.tone));
        canvas.buffer.set_style(title, ratatui::style::Style::new().bold());
    }
    let second = row_of(area, 1, 2);
    let account = account_pieces(entry, second.width);
    let states = [format!("{} {age}", entry.state), entry.state.clone()].map(|state| format!("{} ", state.trim_end()));
    let state = states.into_iter().find(|state| state.len() as u16 + width_of(&account) < second.width);
    canvas.text(second, &state.unwrap_or_default(), entry.tone);
    canvas.write(row_of(second, 0, second.width.saturating_sub(width_of(&account) + 1)), &account);

    let go = match (entry.address.local(), &entry.address.host) {
        (Some(pane), _) => Command::focus(On::id(pane)).into(),
        (None, Some(host)) => {
            Order::OnHost { host: host.clone(), args: entry.address.pane.map(spelled::attach).unwrap_or_default() }
        }
        (None, None) => return,
    };
    canvas.button(area, go);
    if let Some((text, tone)) = &entry.busy_with {
        canvas.text(row_of(area, 2, 2), text, *tone);
    }
    match entry.address.local() {
        _ if entry.question.is_none() => {}
        Some(pane) => canvas.button(row_of(area, 2, 0), Command::show(On::id(pane), View::Answer)),
        None => canvas.button(row_of(area, 2, 0), Command::show(On::HERE, View::Agents)),
    }
}
