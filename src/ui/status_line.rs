//! The line above a pane. For an agent: state, provider, account, keep and usage.

use ratatui::layout::Rect;

use super::appearance::Tone;
use super::canvas::{Canvas, Piece, row_of, shorten, width, width_of};
use super::{AgentView, PaneView, ProcessState, Scene, words};
use crate::accounts::KeepStatus;
use crate::protocol::AgentState;

const DOT: &str = " · ";

/// A sign, a word and a tone. The sign alone tells the state too, so nothing depends on colour.
pub fn state_of(view: &PaneView<'_>) -> (&'static str, &'static str, Tone) {
    let agent = match (view.process, &view.agent) {
        (ProcessState::Running, Some(agent)) => agent,
        (ProcessState::Running, None) => return ("·", "running", Tone::Muted),
        (ProcessState::Queued, _) => return ("…", "queued", Tone::Muted),
        (ProcessState::Sleeping, _) => return ("z", "sleeping", Tone::Muted),
        (ProcessState::Refused, _) => return ("⊘", "refused", Tone::Danger),
        (ProcessState::Exited, _) => return ("†", "exited", Tone::Danger),
    };
    let (sign, tone) = match agent.state {
        AgentState::Idle if agent.was_cut_off => {
            return ("◑", "cut off", Tone::Warning);
        }
        AgentState::Starting => ("◌", Tone::Muted),
        AgentState::Idle => ("○", Tone::Plain),
        AgentState::Working => ("●", Tone::Busy),
        AgentState::Blocked => ("▲", Tone::Warning),
        AgentState::Done => ("✓", Tone::Good),
        AgentState::Error => ("✗", Tone::Danger),
        AgentState::Limited => ("■", Tone::Danger),
    };
    (sign, agent.state.name(), tone)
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
        return Some((format!("until {}", words::clock(free, scene.now, &(scene.zone)())), Tone::Danger));
    }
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
fn extras(view: &PaneView<'_>, name: Piece, zoomed: bool) -> Vec<Piece> {
    let mut extras = Vec::new();
    if let Some(agent) = &view.agent {
        if view.label != agent.provider.name() {
            extras.push(name);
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
    extras
}

/// Draws a pane's status line into `area`, which may have no height.
pub fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>, view: &PaneView<'_>, area: Rect, focused: bool, zoomed: bool) {
    if area.is_empty() {
        return;
    }
    let rule = if focused { "━" } else { "─" }.repeat(area.width.into());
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
    let written = canvas.write(row_of(area, 0, u16::from(width_of(&left) < area.width)), &left);
    let mut right = Vec::new();
    for (text, tone) in extras(view, name, zoomed) {
        let room = (area.right() - written.right()).saturating_sub(width_of(&right) + 5);
        if width(&text) <= room || room >= 16 {
            right.push((format!(" {}", shorten(&text, room)), tone));
        }
    }
    if !right.is_empty() {
        right.push((" ".into(), Tone::Plain));
    }
    canvas.write(row_of(area, 0, area.width.saturating_sub(width_of(&right) + 1)), &right);
    for x in area.left()..area.right() {
        if let Some(cell) = canvas.buffer.cell_mut((x, area.y)).filter(|cell| matches!(cell.symbol(), "━" | "─")) {
            cell.set_style(canvas.appearance.border(focused));
        }
    }
}
