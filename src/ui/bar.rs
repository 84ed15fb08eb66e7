//! The bar at the bottom.

use ratatui::layout::Rect;

use super::appearance::Tone;
use super::canvas::{Canvas, Piece, row_of, shorten, width_of};
use super::status_line::{share_used, state_of};
use super::{Scene, Viewer, words};
use crate::accounts::AccountKey;
use crate::mux::{PHONE_COLS, Session, Window};
use crate::protocol::Provider;
use crate::protocol::command::{Command, On, View};

const MAX_LABEL_COLUMNS: u16 = 20;
const MIN_TASK_COLUMNS: u16 = 8;
/// What a tab takes besides its label.
const TAB_FRAME_COLUMNS: u16 = 6;

struct Tab {
    pieces: Vec<Piece>,
    is_current: bool,
    /// The tone of a pane in it that waits.
    alert: Option<Tone>,
    command: Command,
}

/// A window that nobody has named is called after its agent's task, in at most `task_columns`.
fn window_tab(scene: &Scene<'_>, window: &Window, is_current: bool, task_columns: u16) -> Tab {
    let views: Vec<_> = window.layout.panes().into_iter().filter_map(|pane| scene.panes.view(pane)).collect();
    let is_named = window.name.is_some() || scene.panes.pane_name(window.focus).is_some();
    let task = views.iter().find(|view| view.id == window.focus).and_then(|view| view.agent.as_ref()?.task);
    let label = match task {
        Some(task) if !is_named => shorten(task, task_columns),
        _ => shorten(&scene.panes.window_label(window), MAX_LABEL_COLUMNS),
    };
    let flags = format!("{}{}", if is_current { "*" } else { "" }, if window.zoomed { "Z" } else { "" });
    let mut pieces =
        vec![(format!(" {}:{label}{flags}", window.index), if is_current { Tone::Accent } else { Tone::Plain })];
    let urgent =
        views.iter().filter(|view| view.attention().is_some()).min_by_key(|view| (!view.waits(), view.attention()));
    let alert = urgent.filter(|view| view.waits()).map(|view| state_of(view).2);
    if let Some((sign, _, tone)) = urgent.map(state_of) {
        pieces.push((format!(" {sign}"), tone));
    }
    if views.iter().any(|view| view.rang_bell) {
        pieces.push(("!".into(), Tone::Warning));
    }
    pieces.push((" ".into(), Tone::Plain));
    Tab { pieces, is_current, alert, command: Command::focus(On::id(window.id)) }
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
            alert: view.waits().then_some(tone),
            command: Command::focus(On::id(view.id)),
        }
    };
    views.enumerate().map(tab).collect()
}

fn show(view: View) -> Command {
    Command::show(On::HERE, view)
}

/// Most important first.
fn right_side(scene: &Scene<'_>, viewer: &Viewer, is_cropped: bool) -> Vec<(Vec<Piece>, Command)> {
    let accounts = &scene.ledger.accounts;
    let in_use = |provider: &Provider| {
        accounts.of(*provider).next().is_some()
            || scene.ledger.records.panes.values().any(|record| record.provider == *provider)
    };
    let selected = |provider: Provider| {
        let key = AccountKey { provider, id: accounts.selected(provider) };
        let mut pieces = vec![(format!("{provider}: "), Tone::Muted), (accounts.label(&key.id).into(), Tone::Plain)];
        if let Some((share, tone)) = share_used(scene.usage.of(&key), scene) {
            pieces.push((format!(" {share}"), tone));
        }
        (pieces, show(View::Accounts))
    };
    let hint = |command: Command, label: &str| {
        (vec![(format!("{} {label}", scene.config.keys_to_run(&command)), Tone::Muted)], command)
    };
    let mut parts = Vec::new();
    if viewer.after_prefix {
        parts.push((vec![(format!("{} …", scene.config.prefix), Tone::Warning)], show(View::Help)));
    }
    let waiting = scene.count_waiting(scene.mux.panes().map(|(_, _, pane)| pane))
        + scene
            .hosts
            .iter()
            .filter_map(|host| host.agents.as_ref()?.as_ref().ok())
            .flatten()
            .filter(|agent| agent.waits)
            .count();
    if waiting > 0 {
        parts.push((vec![(words::waiting(waiting), Tone::Warning)], show(View::Agents)));
    }
    if is_cropped {
        parts.push((vec![("cropped".into(), Tone::Warning)], show(View::Menu)));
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

    let share = bar.width * 3 / 5 / u16::try_from(session.windows.len().max(1)).unwrap_or(u16::MAX);
    let task_columns = share.saturating_sub(TAB_FRAME_COLUMNS).clamp(MIN_TASK_COLUMNS, MAX_LABEL_COLUMNS);
    let tab = |window: &Window| window_tab(scene, window, window.id == viewer.window, task_columns);
    let mut tabs: Vec<Tab> = session.windows.iter().map(tab).collect();
    let current = session.windows.iter().find(|window| window.id == viewer.window);
    if let Some(window) = current.filter(|window| window.is_split() && viewer.size.cols < PHONE_COLS) {
        tabs.retain(|tab| tab.is_current || tab.pieces.len() > 2);
        tabs.extend(pane_tabs(scene, window));
    }
    let tabs_width = |tabs: &[Tab]| tabs.iter().fold(0u16, |sum, tab| sum.saturating_add(width_of(&tab.pieces)));

    // The tabs keep at least half of the bar, but what warns comes before them.
    let for_tabs = tabs_width(&tabs).min(bar.width / 2);
    let mut room = bar.width.saturating_sub(name.width);
    let mut right = Vec::new();
    for (pieces, command) in right_side(scene, viewer, canvas.drawn.is_cropped) {
        let is_warning = matches!(pieces[..], [(_, Tone::Warning | Tone::Danger)]);
        let reserved = if is_warning { for_tabs.min(MIN_TASK_COLUMNS + TAB_FRAME_COLUMNS) } else { for_tabs };
        if let Some(left) = room.checked_sub(width_of(&pieces).saturating_add(2)).filter(|&left| left >= reserved) {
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
        if let Some(tone) = tab.alert {
            canvas.buffer.set_style(area, canvas.appearance.alert(tone));
        }
        canvas.button(area, tab.command);
        col += area.width;
    }
}
