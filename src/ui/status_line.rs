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
    let Some(state) = view.agent.as_ref().map(|agent| agent.state).filter(|_| view.process == ProcessState::Running)
    else {
        return match view.process {
            ProcessState::Running => ("·", "running", Tone::Muted),
            ProcessState::Queued => ("…", "queued", Tone::Muted),
            ProcessState::Sleeping => ("z", "sleeping", Tone::Muted),
            ProcessState::Refused => ("⊘", "refused", Tone::Danger),
            ProcessState::Exited => ("†", "exited", Tone::Danger),
        };
    };
    let (sign, tone) = match state {
        AgentState::Idle if view.agent.as_ref().is_some_and(|agent| agent.was_cut_off) => {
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
    (sign, state.name(), tone)
}

pub fn account_of(agent: &AgentView<'_>) -> String {
    format!("{}{}", agent.account_label, if agent.uses_key { " (API key)" } else { "" })
}

pub fn keep_of(agent: &AgentView<'_>, brief: bool) -> Piece {
    match (agent.keep, agent.kept_on) {
        (KeepStatus::Follows, _) => ("follows".into(), Tone::Muted),
        (KeepStatus::KeptNextStart, Some(next)) if brief => (format!("kept→{next}"), Tone::Warning),
        (KeepStatus::KeptNextStart, Some(next)) => (format!("kept on {next} from its next start"), Tone::Warning),
        _ => ("kept".into(), Tone::Accent),
    }
}

fn usage_of(agent: &AgentView<'_>, scene: &Scene<'_>) -> Option<Piece> {
    let usage = scene.usage.of(agent.account.as_ref().filter(|_| !agent.uses_key)?);
    if let Some(free) = usage.frees_at(100.0, scene.now).filter(|_| agent.state == AgentState::Limited) {
        return Some((format!("until {}", words::clock(free, scene.now, &(scene.zone)())), Tone::Danger));
    }
    let reading = usage.reading.as_ref()?;
    let used = reading.tightest(scene.now)?;
    let stale = if reading.is_fresh(scene.now) { "" } else { " (stale)" };
    Some(match used >= scene.config.balance.line.into() {
        true => (format!("{used:.0}%!{stale}"), Tone::Warning),
        false => (format!("{used:.0}%{stale}"), Tone::Muted),
    })
}

/// As much as fits. The account and the keep go last.
fn agent_pieces(view: &PaneView<'_>, agent: &AgentView<'_>, scene: &Scene<'_>, room: u16) -> Vec<Piece> {
    let (sign, word, tone) = state_of(view);
    let account = account_of(agent);
    let usage = usage_of(agent, scene);
    let at_detail = |detail: u8| {
        let parts = [
            (detail >= 1).then(|| (if detail >= 2 { format!("{sign} {word}") } else { sign.into() }, tone)),
            (detail >= 4).then(|| (agent.provider.name().into(), Tone::Plain)),
            Some((account.clone(), Tone::Plain)),
            Some(keep_of(agent, detail < 6)),
            usage.clone().filter(|(_, tone)| detail >= 5 || (detail >= 3 && *tone != Tone::Muted)),
        ];
        parts.into_iter().flatten().flat_map(|part| [(DOT.into(), Tone::Muted), part]).skip(1).collect::<Vec<_>>()
    };
    (0..=6).rev().map(at_detail).find(|pieces| width_of(pieces) <= room).unwrap_or_else(|| {
        let keep = keep_of(agent, true);
        vec![(shorten(&account, room.saturating_sub(width(&keep.0) + 1).max(room / 3)) + " ", Tone::Plain), keep]
    })
}

pub fn draw(canvas: &mut Canvas<'_>, scene: &Scene<'_>, view: &PaneView<'_>, area: Rect, focused: bool, zoomed: bool) {
    if area.is_empty() {
        return;
    }
    let rule = if focused { "━" } else { "─" }.repeat(area.width.into());
    canvas.buffer.set_string(area.x, area.y, rule, ratatui::style::Style::new());
    let margin = if area.width >= 40 { 2 } else { 0 };
    let name = (view.label.into(), if focused { Tone::Accent } else { Tone::Muted });
    let (mut left, mut extras) = match &view.agent {
        Some(agent) => {
            let name = Some(name).filter(|_| view.label != agent.provider.name());
            (agent_pieces(view, agent, scene, area.width - 2 * margin), Vec::from_iter(name))
        }
        None if view.process == ProcessState::Running => (vec![name], Vec::new()),
        None => (vec![name, (DOT.into(), Tone::Muted), (view.process.name().into(), state_of(view).2)], Vec::new()),
    };
    extras.extend(
        view.agent.as_ref().and_then(|agent| agent.branch).map(|branch| (format!("git:{branch}"), Tone::Plain)),
    );
    extras.extend(view.agent.as_ref().filter(|agent| agent.is_chat).map(|_| ("chat".into(), Tone::Muted)));
    extras.extend(zoomed.then(|| ("zoomed".into(), Tone::Warning)));
    extras.extend(view.note.map(|note| (note.into(), Tone::Busy)));
    extras.push((view.id.to_string(), Tone::Muted));

    if width_of(&left) + 3 <= area.width {
        left.insert(0, (" ".into(), Tone::Plain));
    }
    left.push((" ".into(), Tone::Plain));
    let written = canvas.write(row_of(area, 0, u16::from(width_of(&left) < area.width)), &left);
    let mut right = Vec::new();
    for (text, tone) in extras {
        let room = (area.right() - written.right()).saturating_sub(width_of(&right) + 5);
        if width(&text) <= room || room >= 16 {
            right.push((format!(" {}", shorten(&text, room)), tone));
        }
    }
    right.extend((!right.is_empty()).then(|| (" ".into(), Tone::Plain)));
    canvas.write(row_of(area, 0, area.width.saturating_sub(width_of(&right) + 1)), &right);
    for x in area.left()..area.right() {
        if let Some(cell) = canvas.buffer.cell_mut((x, area.y)).filter(|cell| matches!(cell.symbol(), "━" | "─")) {
            cell.set_style(canvas.appearance.border(focused));
        }
    }
}
