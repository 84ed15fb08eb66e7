//! The bar at the bottom, and messages above it.

use ratatui::layout::Rect;

use super::appearance::Tone;
use super::canvas::{Canvas, Piece, row_of, shorten, width, width_of, wrap};
use super::status_line::state_of;
use super::{Scene, Toast, Viewer};
use crate::mux::{PHONE_COLS, Session, Window};
use crate::protocol::Provider;
use crate::protocol::command::{Command, On, View};

const MAX_LABEL_COLUMNS: u16 = 20;
const MAX_TOAST_COLUMNS: u16 = 100;

struct Tab {
    pieces: Vec<Piece>,
    is_current: bool,
    command: Command,
}

fn window_tab(scene: &Scene<'_>, window: &Window, is_current: bool) -> Tab {
    let views: Vec<_> = window.layout.panes().into_iter().filter_map(|pane| scene.panes.view(pane)).collect();
    let label = shorten(&scene.panes.window_label(window), MAX_LABEL_COLUMNS);
    let flags = format!("{}{}", if is_current { "*" } else { "" }, if window.zoomed { "Z" } else { "" });
    let mut pieces =
        vec![(format!(" {}:{label}{flags}", window.index), if is_current { Tone::Accent } else { Tone::Plain })];
    let urgent = views.iter().filter(|view| view.attention().is_some()).min_by_key(|view| view.attention());
    if let Some((sign, _, tone)) = urgent.map(state_of) {
        pieces.push((format!(" {sign}"), tone));
    }
    if views.iter().any(|view| view.rang_bell) {
        pieces.push(("!".into(), Tone::Warning));
    }
    pieces.push((" ".into(), Tone::Plain));
    Tab { pieces, is_current, command: Command::focus(On::id(window.id)) }
}

/// A phone shows one pane, so its bar switches between them.
fn pane_tabs(scene: &Scene<'_>, window: &Window) -> Vec<Tab> {
    let views = window.layout.panes().into_iter().filter_map(|pane| scene.panes.view(pane));
    let tab = |(number, view): (usize, super::PaneView)| {
        let is_current = view.id == window.focus;
        let (sign, _, tone) = state_of(&view);
        let text = if is_current { format!("[{number}{sign}]") } else { format!(" {number}{sign} ") };
        Tab {
            pieces: vec![(text, if is_current { Tone::Accent } else { tone })],
            is_current,
            command: Command::focus(On::id(view.id)),
        }
    };
    views.enumerate().map(tab).collect()
}

fn show(view: View) -> Command {
    Command::show(On::HERE, view)
}

/// Most important first.
fn right_side(scene: &Scene<'_>, viewer: &Viewer) -> Vec<(Vec<Piece>, Command)> {
    let accounts = &scene.ledger.accounts;
    let in_use = |provider: &Provider| {
        accounts.of(*provider).next().is_some()
            || scene.ledger.records.panes.values().any(|record| record.provider == *provider)
    };
    let selected = |provider: Provider| {
        let pieces = vec![
            (format!("{provider}: "), Tone::Muted),
            (accounts.label(&accounts.selected(provider)).into(), Tone::Plain),
        ];
        (pieces, show(View::Accounts))
    };
    let hint = |command: Command, label: &str| {
        (vec![(format!("{} {label}", scene.config.keys_to_run(&command)), Tone::Muted)], command)
    };
    let mut parts = Vec::new();
    if viewer.after_prefix {
        parts.push((vec![(format!("{} …", scene.config.prefix), Tone::Warning)], show(View::Help)));
    }
    if viewer.read_only {
        parts.push((vec![("read-only".into(), Tone::Warning)], show(View::Help)));
    }
    if let Some(trouble) = scene.trouble {
        parts.push((vec![(format!("! {trouble}"), Tone::Danger)], show(View::Messages)));
    }
    parts.extend(Provider::ALL.into_iter().filter(in_use).map(selected));
    parts.push(hint(show(View::Help), "help"));
    if !Provider::ALL.iter().any(in_use) {
        parts.extend([hint(show(View::Launcher), "new agent"), hint(Command::Detach(On::HERE), "detach")]);
    }
    parts
}

/// Draws the bar: the session, its windows, and as many hints as fit.
pub fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>, session: &Session, viewer: &Viewer) {
    let stage = canvas.stage();
    let bar = Rect { y: stage.bottom(), height: 1, ..stage }.intersection(canvas.buffer.area);
    canvas.buffer.set_style(bar, canvas.appearance.surface());
    let name = canvas.text(Rect { width: bar.width / 3, ..bar }, &format!(" {} ", session.name), Tone::Plain);
    canvas.buffer.set_style(name, canvas.appearance.badge());
    canvas.button(name, show(View::Windows));

    let mut tabs: Vec<Tab> =
        session.windows.iter().map(|window| window_tab(scene, window, window.id == viewer.window)).collect();
    let current = session.windows.iter().find(|window| window.id == viewer.window);
    if let Some(window) = current.filter(|window| window.is_split() && viewer.size.cols < PHONE_COLS) {
        tabs.retain(|tab| tab.is_current || tab.pieces.len() > 2);
        tabs.extend(pane_tabs(scene, window));
    }
    let tabs_width = |tabs: &[Tab]| tabs.iter().fold(0u16, |sum, tab| sum.saturating_add(width_of(&tab.pieces)));

    // The tabs keep at least half of the bar.
    let mut room = bar.width.saturating_sub(name.width + tabs_width(&tabs).min(bar.width / 2));
    let mut right = Vec::new();
    for (pieces, command) in right_side(scene, viewer) {
        if let Some(left) = room.checked_sub(width_of(&pieces).saturating_add(2)) {
            room = left;
            right.push((pieces, command));
        }
    }
    let right_start = bar.width - right.iter().map(|(pieces, _)| width_of(pieces) + 2).sum::<u16>();
    let mut col = right_start + 1;
    for (pieces, command) in right {
        let area = canvas.write(row_of(bar, 0, col), &pieces);
        canvas.button(area, command);
        col += area.width + 2;
    }

    let strip = Rect { width: right_start, ..bar };
    let last_wanted = tabs.iter().rposition(|tab| tab.is_current).unwrap_or(0);
    let first = (0..last_wanted)
        .find(|&first| tabs_width(&tabs[first..=last_wanted]) < strip.width.saturating_sub(name.width + 1))
        .unwrap_or(last_wanted);
    let mut col =
        name.width + canvas.text(row_of(strip, 0, name.width), if first > 0 { "‹" } else { "" }, Tone::Muted).width;
    for (index, tab) in tabs.into_iter().enumerate().skip(first) {
        if index > last_wanted && col + width_of(&tab.pieces) > strip.width {
            canvas.text(row_of(strip, 0, col), "›", Tone::Muted);
            break;
        }
        let area = canvas.write(row_of(strip, 0, col), &tab.pieces);
        canvas.button(area, tab.command);
        col += area.width;
    }
}

/// Draws a message just above the bar.
pub fn draw_toast(canvas: &mut Canvas<'_>, toast: &Toast) {
    let stage = canvas.stage();
    let rows = wrap(&toast.text, canvas.dialog_width(MAX_TOAST_COLUMNS));
    let title = if toast.is_error { "Error" } else { "" };
    let columns = rows.iter().map(|row| width(row.trim_end())).max().unwrap_or(0).max(width(title) + 2);
    let width = (columns + 4).min(stage.width);
    let height = (rows.len().min(12) as u16 + 2).min(stage.height);
    let area = Rect::new(stage.width - width, stage.height - height, width, height);
    let inside = canvas.panel(area, title, if toast.is_error { Tone::Danger } else { Tone::Accent });
    for (index, row) in (0..inside.height).zip(&rows) {
        canvas.text(row_of(inside, index, 0), row.trim_end(), Tone::Plain);
    }
}
