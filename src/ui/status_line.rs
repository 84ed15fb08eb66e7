//! The line above a pane. For an agent: state, provider, account, keep and usage.

use ratatui::layout::Rect;

use super::appearance::Tone;
use super::canvas::{Canvas, Piece, row_of, shorten, width, width_of};
use super::formats::Stylist;
use super::pane::border_of;
use super::{AgentView, PaneView, ProcessState, Scene, words};
use crate::accounts::KeepStatus;
use crate::accounts::usage::AccountUsage;
use crate::agents::abilities::{Ability, can};
use crate::protocol::AgentState;
use crate::protocol::command::{Command, On, View};

const DOT: &str = " · ";
const MIN_TASK_COLUMNS: u16 = 12;
const MAX_TASK_COLUMNS: u16 = 60;

/// A sign, a word and a tone. The sign alone tells the state too, so nothing depends on colour.
pub fn state_of(view: &PaneView<'_>) -> (&'static str, &'static str, Tone) {
    let word = match (view.process, &view.agent) {
        (ProcessState::Running, Some(agent)) if agent.was_cut_off && agent.state == AgentState::Idle => "cut off",
        (ProcessState::Running, Some(agent)) => agent.state.name(),
        // Sleep does not hide what nobody has looked at. Its banner says that it sleeps.
        (ProcessState::Sleeping, Some(agent)) if agent.waits && agent.was_cut_off => "cut off",
        (ProcessState::Sleeping, Some(agent)) if agent.waits => agent.state.name(),
        (process, _) => process.name(),
    };
    let (sign, tone) = look_of(word);
    (sign, word, tone)
}

/// By the state's word, since that is all that another host tells.
pub fn look_of(state: &str) -> (&'static str, Tone) {
    match state {
        "queued" => ("…", Tone::Muted),
        "sleeping" => ("z", Tone::Muted),
        "refused" => ("⊘", Tone::Danger),
        "exited" => ("†", Tone::Danger),
        "cut off" => ("◑", Tone::Warning),
        "starting" => ("◌", Tone::Muted),
        "idle" => ("○", Tone::Plain),
        "working" => ("●", Tone::Busy),
        "blocked" => ("▲", Tone::Warning),
        "done" => ("✓", Tone::Good),
        "error" => ("✗", Tone::Danger),
        "limited" => ("■", Tone::Danger),
        _ => ("·", Tone::Muted),
    }
}

/// The account's label, with a warning if a key or another person takes the place of its login.
pub fn account_of(agent: &AgentView<'_>) -> String {
    match agent.stranger {
        _ if agent.uses_key => format!("{} (API key)", agent.account_label),
        Some(email) => format!("{} (now {email})", agent.account_label),
        None => agent.account_label.into(),
    }
}

/// Whether the agent is kept, and where if that is not where it runs.
pub fn keep_of(agent: &AgentView<'_>, brief: bool) -> Piece {
    match (agent.keep, agent.kept_on) {
        (KeepStatus::Follows, _) => (agent.stays.unwrap_or("follows").into(), Tone::Muted),
        (KeepStatus::KeptNextStart, Some(next)) if brief => (format!("kept→{next}"), Tone::Warning),
        (KeepStatus::KeptNextStart, Some(next)) => (format!("kept on {next} from its next start"), Tone::Warning),
        _ => ("kept".into(), Tone::Accent),
    }
}

fn usage_of(agent: &AgentView<'_>, scene: &Scene<'_>) -> Option<Piece> {
    if agent.uses_key {
        return None;
    }
    let usage = scene.usage.of(agent.account.as_ref()?);
    if agent.state == AgentState::Limited
        && let Some(free) = usage.frees_at(100.0, scene.now)
    {
        return Some((format!("resets {}", words::within(free, scene.now)), Tone::Danger));
    }
    share_used(usage, scene)
}

/// How much of an account's tightest limit is used, if that is known.
pub fn share_used(usage: &AccountUsage, scene: &Scene<'_>) -> Option<Piece> {
    let reading = usage.reading.as_ref()?;
    let used = reading.tightest(scene.now)?;
    let stale = if reading.is_fresh(scene.now) { "" } else { " (stale)" };
    if used >= scene.config.balance.line.into() {
        Some((format!("{used:.0}%!{stale}"), Tone::Warning))
    } else {
        Some((format!("{used:.0}%{stale}"), Tone::Muted))
    }
}

/// As much as fits. The account and the keep go last.
fn agent_pieces(view: &PaneView<'_>, agent: &AgentView<'_>, scene: &Scene<'_>, room: u16) -> Vec<Piece> {
    let (sign, word, tone) = state_of(view);
    let account = account_of(agent);
    let usage = usage_of(agent, scene);
    let at_detail = |detail: u8| {
        let mut parts = Vec::new();
        match detail {
            0 => {}
            1 => parts.push((sign.into(), tone)),
            _ => parts.push((format!("{sign} {word}"), tone)),
        }
        if detail >= 4 {
            parts.push((agent.provider.name().into(), Tone::Plain));
        }
        parts.push((account.clone(), Tone::Plain));
        parts.push(keep_of(agent, detail < 6));
        if let Some((text, tone)) = &usage
            && (detail >= 5 || (detail >= 3 && *tone != Tone::Muted))
        {
            parts.push((text.clone(), *tone));
        }
        parts.into_iter().flat_map(|part| [(DOT.into(), Tone::Muted), part]).skip(1).collect::<Vec<_>>()
    };
    (0..=6).rev().map(at_detail).find(|pieces| width_of(pieces) <= room).unwrap_or_else(|| {
        let keep = keep_of(agent, true);
        vec![(shorten(&account, room.saturating_sub(width(&keep.0) + 1).max(room / 3)) + " ", Tone::Plain), keep]
    })
}

/// What goes at the right end, as far as there is room.
fn extras(view: &PaneView<'_>, scene: &Scene<'_>, name: Piece, zoomed: bool, room: u16) -> Vec<Piece> {
    let mut extras = Vec::new();
    if let Some(agent) = &view.agent {
        if agent.state == AgentState::Limited && can(agent.provider, Ability::Move) {
            let keys = scene.config.keys_to_run(&Command::show(On::HERE, View::MoveAll));
            extras.push((format!("{keys} moves all"), Tone::Warning));
        }
        let task = agent.task.map(|task| {
            // What was just done to it needs room too.
            let for_branch = agent.branch.map_or(0, |branch| width(branch).saturating_add(6));
            let share = if view.note.is_some() { room / 3 } else { (room * 3 / 4).saturating_sub(for_branch) };
            (shorten(task, share.clamp(MIN_TASK_COLUMNS, MAX_TASK_COLUMNS)), name.1)
        });
        if view.label != agent.provider.name() {
            extras.push(name);
        }
        if let Some(task) = task {
            extras.push(task);
        }
        if let Some(branch) = agent.branch {
            extras.push((format!("git:{branch}"), Tone::Plain));
        }
        if agent.is_chat {
            extras.push(("chat".into(), Tone::Muted));
        }
    }
    if zoomed {
        extras.push(("zoomed".into(), Tone::Warning));
    }
    if let Some(note) = view.note {
        extras.push((note.into(), Tone::Busy));
    }
    extras.push((view.id.to_string(), Tone::Muted));
    if let Some(percent) = view.agent.as_ref().and_then(|agent| agent.context_percent) {
        extras.push((format!("ctx {percent}%"), Tone::Muted));
    }
    extras
}

/// Draws a pane's status line into `area`, which may have no height.
pub fn draw(
    canvas: &mut Canvas<'_>,
    scene: &Scene<'_>,
    stylist: &Stylist<'_>,
    view: &PaneView<'_>,
    area: Rect,
    focused: bool,
    zoomed: bool,
) {
    if area.is_empty() {
        return;
    }
    let rule = match (view.waits(), focused) {
        (true, _) => "═",
        (false, true) => "━",
        (false, false) => "─",
    };
    let rule = rule.repeat(area.width.into());
    canvas.drawn.goes_stale |= view.agent.as_ref().is_some_and(|agent| agent.state == AgentState::Limited);
    canvas.buffer.set_string(area.x, area.y, rule, ratatui::style::Style::new());
    let margin = if area.width >= 40 { 2 } else { 0 };
    let name = (view.label.into(), if focused { Tone::Accent } else { Tone::Muted });
    let mut left = match &view.agent {
        Some(agent) => agent_pieces(view, agent, scene, area.width - 2 * margin),
        None if view.process == ProcessState::Running => vec![name.clone()],
        None => vec![name.clone(), (DOT.into(), Tone::Muted), (view.process.name().into(), state_of(view).2)],
    };

    if width_of(&left) + 3 <= area.width {
        left.insert(0, (" ".into(), Tone::Plain));
    }
    left.push((" ".into(), Tone::Plain));
    let border = border_of(canvas, stylist, view.id, focused);
    let start = row_of(area, 0, u16::from(width_of(&left) < area.width));
    // Nothing takes the place of an agent's account, or of the word that a program has ended.
    let is_plain = view.agent.is_none() && view.process == ProcessState::Running;
    let written = match stylist.line(view.id, "pane-border-format", border) {
        Some(label) if is_plain => canvas.write_line(start, &label),
        Some(_) | None => canvas.write(start, &left),
    };
    let mut right = Vec::new();
    for (text, tone) in extras(view, scene, name, zoomed, (area.right() - written.right()).saturating_sub(5)) {
        let room = (area.right() - written.right()).saturating_sub(width_of(&right) + 6);
        if width(&text) <= room || room >= 16 {
            let gap = if right.is_empty() { " " } else { "  " };
            right.push((format!("{gap}{}", shorten(&text, room)), tone));
        }
    }
    if !right.is_empty() {
        right.push((" ".into(), Tone::Plain));
    }
    canvas.write(row_of(area, 0, area.width.saturating_sub(width_of(&right) + 1)), &right);
    let tone = state_of(view).2;
    let style = if view.waits() { canvas.appearance.tone(tone) } else { border };
    if view.waits() {
        let state = Rect { width: width_of(&left[..left.len().min(2)]) + 1, ..written }.intersection(written);
        canvas.buffer.set_style(state, canvas.appearance.alert(tone));
    }
    for x in area.left()..area.right() {
        if let Some(cell) = canvas.buffer.cell_mut((x, area.y)).filter(|cell| matches!(cell.symbol(), "━" | "─" | "═"))
        {
            cell.set_style(style);
        }
    }
}
