//! The bar: the session, its windows, and what wants the user. The config's formats take the places of these.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::appearance::Tone;
use super::canvas::{Canvas, Piece, row_of, shorten};
use super::formats::Stylist;
use super::status_line::{share_used, state_of};
use super::{Scene, Viewer, words};
use crate::accounts::AccountKey;
use crate::agents::registry;
use crate::config::{Justify, KeyTable};
use crate::mux::{PHONE_COLS, Session, Window};
use crate::protocol::command::{Command, On, SyncArgs, View};
use crate::protocol::{PaneId, Provider};

const MAX_LABEL_COLUMNS: u16 = 20;
const MIN_TASK_COLUMNS: u16 = 8;
/// What a tab takes besides its label.
const TAB_FRAME_COLUMNS: u16 = 6;

struct Tab {
    line: Line<'static>,
    is_current: bool,
    /// It has a sign of an agent, a bell or activity.
    is_marked: bool,
    /// The tone of a pane in it that waits.
    alert: Option<Tone>,
    command: Command,
}

fn columns(line: &Line<'_>) -> u16 {
    u16::try_from(line.width()).unwrap_or(u16::MAX)
}

/// All that the bar is drawn from.
struct BarPainter<'a, 'c> {
    canvas: &'a mut Canvas<'c>,
    scene: &'a Scene<'a>,
    stylist: &'a Stylist<'a>,
    session: &'a Session,
    viewer: &'a Viewer,
    /// The pane that the formats at its ends are for.
    focus: PaneId,
    ground: Style,
}

/// A window that nobody has named is called after its agent's task, in at most `task_columns`.
fn label_of(scene: &Scene<'_>, window: &Window, task_columns: u16) -> String {
    let is_named = window.name.is_some() || scene.panes.pane_name(window.focus).is_some();
    match scene.panes.view(window.focus).and_then(|view| view.agent?.task) {
        Some(task) if !is_named => shorten(task, task_columns),
        _ => shorten(&scene.panes.window_label(window), MAX_LABEL_COLUMNS),
    }
}

/// A phone shows one pane, so its bar switches between them.
fn pane_tabs(canvas: &Canvas<'_>, scene: &Scene<'_>, window: &Window) -> Vec<Tab> {
    let views = window.layout.panes().into_iter().filter_map(|pane| scene.panes.view(pane));
    let tab = |(number, view): (u32, super::PaneView)| {
        let is_current = view.id == window.focus;
        let (sign, _, tone) = state_of(&view);
        let text = if is_current { format!("[{number}{sign}]") } else { format!(" {number}{sign} ") };
        Tab {
            line: canvas.line_of(&[(text, if is_current { Tone::Accent } else { tone })]),
            is_marked: false,
            is_current,
            alert: view.waits().then_some(tone),
            command: Command::focus(On::id(view.id)),
        }
    };
    (scene.config.first_pane..).zip(views).map(tab).collect()
}

fn show(view: View) -> Command {
    Command::show(On::HERE, view)
}

/// Most important first.
fn right_side(scene: &Scene<'_>, viewer: &Viewer, is_cropped: bool) -> Vec<(Vec<Piece>, Command)> {
    let accounts = &scene.ledger.accounts;
    let has_agents =
        |provider: &Provider| scene.ledger.records.panes.values().any(|record| record.provider == *provider);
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
    if let Some(table) = &viewer.pending {
        let name = if let KeyTable::Named(name) = table { name.clone() } else { scene.config.prefix.to_string() };
        parts.push((vec![(format!("{name} …"), Tone::Warning)], show(View::Help)));
    }
    if scene.mux.window(viewer.window).is_some_and(|(_, window)| window.is_synced) {
        parts.push((vec![("sync".into(), Tone::Warning)], Command::Sync(SyncArgs { on: On::HERE, toggle: None })));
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
    let focused = scene.mux.window(viewer.window).and_then(|(_, window)| scene.ledger.record(window.focus));
    let is_focused = |provider: &Provider| focused.is_some_and(|record| record.provider == *provider);
    let mut providers = registry::with_accounts(accounts);
    providers.retain(|provider| has_agents(provider) || accounts.of(*provider).next().is_some());
    providers.sort_by_cached_key(|provider| (!is_focused(provider), !has_agents(provider)));
    parts.extend(providers.iter().copied().map(selected));
    parts.push(hint(show(View::Help), "help"));
    if providers.is_empty() {
        parts.extend([hint(show(View::Launcher), "new agent"), hint(Command::detach(), "detach")]);
    }
    parts
}

pub fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>, stylist: &Stylist<'_>, session: &Session, viewer: &Viewer) {
    let Some(window) = session.windows.iter().find(|window| window.id == viewer.window) else { return };
    let stage = canvas.stage();
    let bar = Rect { y: stage.bottom(), height: 1, ..stage }.intersection(canvas.buffer.area);
    let ground = stylist.whole_style(window.focus, "status-style").unwrap_or(canvas.appearance.surface());
    canvas.buffer.set_style(bar, ground);
    let mut painter = BarPainter { canvas, scene, stylist, session, viewer, focus: window.focus, ground };
    let left = painter.draw_left(bar);
    let tabs = painter.tabs(window, bar.width);
    let right_start = painter.draw_right(row_of(bar, 0, left), tabs_width(&tabs).min(bar.width / 2));
    painter.draw_tabs(row_of(Rect { width: right_start, ..bar }, 0, left), tabs);
}

fn tabs_width(tabs: &[Tab]) -> u16 {
    tabs.iter().fold(0, |sum, tab| sum.saturating_add(columns(&tab.line)))
}

impl BarPainter<'_, '_> {
    /// The config's text for one end, if it has one.
    fn end(&self, option: &str) -> Option<Line<'static>> {
        let style = self.stylist.style(self.focus, &format!("{option}-style"), self.ground);
        self.stylist.line(self.focus, option, style.unwrap_or(self.ground))
    }

    /// Returns how many columns it took.
    fn draw_left(&mut self, bar: Rect) -> u16 {
        let area = if let Some(line) = self.end("status-left") {
            let most = within_length(self.scene.config.bar.left_length, bar.width * 2 / 3);
            self.canvas.write_line(Rect { width: most, ..bar }, &line)
        } else {
            let name = format!(" {} ", self.session.name);
            let area = self.canvas.text(Rect { width: bar.width / 3, ..bar }, &name, Tone::Plain);
            let style = self.stylist.style(self.focus, "status-left-style", self.ground);
            self.canvas.buffer.set_style(area, style.unwrap_or(self.canvas.appearance.badge()));
            area
        };
        self.canvas.button(area, show(View::Windows));
        area.width
    }

    /// The tabs keep `for_tabs` columns, but what warns comes before them. Returns where it begins.
    fn draw_right(&mut self, area: Rect, for_tabs: u16) -> u16 {
        let users = self.end("status-right");
        let mut room = area.width;
        let mut parts = Vec::new();
        for (pieces, command) in right_side(self.scene, self.viewer, self.canvas.drawn.is_cropped) {
            let is_warning = matches!(pieces[..], [(_, Tone::Warning | Tone::Danger)]);
            let reserved = if is_warning { for_tabs.min(MIN_TASK_COLUMNS + TAB_FRAME_COLUMNS) } else { for_tabs };
            let line = self.canvas.line_of(&pieces);
            if (is_warning || users.is_none())
                && let Some(left) = room.checked_sub(columns(&line).saturating_add(2)).filter(|&left| left >= reserved)
            {
                room = left;
                parts.push((line, command));
            }
        }
        if let Some(line) = users {
            let width =
                within_length(self.scene.config.bar.right_length, columns(&line).min(room.saturating_sub(for_tabs)));
            room -= width;
            self.canvas.write_line(row_of(area, 0, area.width - width), &line);
        }
        let mut col = room + 1;
        for (line, command) in parts {
            let written = self.canvas.write_line(row_of(area, 0, col), &line);
            self.canvas.button(written, command);
            col += written.width + 2;
        }
        area.x + room
    }

    fn tabs(&self, shown: &Window, bar_width: u16) -> Vec<Tab> {
        let windows = &self.session.windows;
        let share = bar_width * 3 / 5 / u16::try_from(windows.len().max(1)).unwrap_or(u16::MAX);
        let task_columns = share.saturating_sub(TAB_FRAME_COLUMNS).clamp(MIN_TASK_COLUMNS, MAX_LABEL_COLUMNS);
        let mut tabs: Vec<Tab> = windows.iter().map(|window| self.window_tab(window, task_columns)).collect();
        if shown.is_split() && self.viewer.size.cols < PHONE_COLS {
            tabs.retain(|tab| tab.is_current || tab.is_marked);
            tabs.extend(pane_tabs(self.canvas, self.scene, shown));
        }
        tabs
    }

    /// An agent's sign is added to the config's format too.
    fn window_tab(&self, window: &Window, task_columns: u16) -> Tab {
        let is_current = window.id == self.viewer.window;
        let views: Vec<_> = window.layout.panes().into_iter().filter_map(|pane| self.scene.panes.view(pane)).collect();
        let has_rung = views.iter().any(|view| view.rang_bell);
        let has_activity = views.iter().any(|view| view.has_activity);
        let styles = [
            (true, if is_current { "window-status-current-style" } else { "window-status-style" }),
            (!is_current && self.session.last == Some(window.id), "window-status-last-style"),
            (has_activity, "window-status-activity-style"),
            (has_rung, "window-status-bell-style"),
        ];
        let mut style = None;
        for (_, option) in styles.into_iter().filter(|(holds, _)| *holds) {
            style = self.stylist.style(window.focus, option, style.unwrap_or(self.ground)).or(style);
        }

        let urgent =
            views.iter().filter(|view| view.attention().is_some()).min_by_key(|view| (!view.waits(), view.attention()));
        let mut marks = Vec::new();
        if let Some((sign, _, tone)) = urgent.map(state_of) {
            marks.push((format!(" {sign}"), tone));
        }
        let option = if is_current { "window-status-current-format" } else { "window-status-format" };
        let users = self.stylist.line(window.focus, option, style.unwrap_or(self.ground));
        let separator = self.stylist.line(window.focus, "window-status-separator", self.ground);
        let mut line = users.unwrap_or_else(|| {
            let flags = format!("{}{}", if is_current { "*" } else { "" }, if window.zoomed { "Z" } else { "" });
            let text = format!(" {}:{}{flags}", window.index, label_of(self.scene, window, task_columns));
            let usual = self.canvas.appearance.tone(if is_current { Tone::Accent } else { Tone::Plain });
            for (_, sign) in [(has_rung, "!"), (has_activity, "#")].into_iter().filter(|(holds, _)| *holds) {
                marks.push((sign.into(), Tone::Warning));
            }
            ratatui::text::Span::styled(text, style.unwrap_or(usual)).into()
        });
        line.spans.extend(self.canvas.line_of(&marks).spans);
        line.spans.extend(separator.unwrap_or(" ".into()).spans);
        let alert = urgent.filter(|view| view.waits()).map(|view| state_of(view).2);
        let is_marked = urgent.is_some() || has_rung || has_activity;
        Tab { line, is_current, is_marked, alert, command: Command::focus(On::id(window.id)) }
    }

    /// Those that do not fit are left out, at either end, but never the current one.
    fn draw_tabs(&mut self, strip: Rect, tabs: Vec<Tab>) {
        let last_wanted = tabs.iter().rposition(|tab| tab.is_current).unwrap_or(0);
        let fits_from = |&first: &usize| tabs_width(&tabs[first..=last_wanted]) < strip.width.saturating_sub(1);
        let first = (0..last_wanted).find(fits_from).unwrap_or(last_wanted);
        let spare = strip.width.saturating_sub(tabs_width(&tabs));
        let mut col = match self.scene.config.bar.justify {
            _ if first > 0 => self.canvas.text(strip, "‹", Tone::Muted).width,
            Justify::Left => 0,
            Justify::Centre => spare / 2,
            Justify::Right => spare,
        };
        for (index, tab) in tabs.into_iter().enumerate().skip(first) {
            if index > last_wanted && col.saturating_add(columns(&tab.line)) > strip.width {
                self.canvas.text(row_of(strip, 0, col), "›", Tone::Muted);
                break;
            }
            let area = self.canvas.write_line(row_of(strip, 0, col), &tab.line);
            if let Some(tone) = tab.alert {
                self.canvas.buffer.set_style(area, self.canvas.appearance.alert(tone));
            }
            self.canvas.button(area, tab.command);
            col += area.width;
        }
    }
}

/// A length of zero is no limit.
fn within_length(length: u32, columns: u16) -> u16 {
    if length == 0 { columns } else { columns.min(u16::try_from(length).unwrap_or(u16::MAX)) }
}
