//! What is shown of the one agent that is chosen in the list.

use ratatui::layout::Rect;

use super::Entry;
use crate::ui::Scene;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, flow_height, row_of};
use crate::ui::paths::Folders;

/// Draws a rule with its title, and below that all else about it. Returns the room that is left.
pub fn draw_heading(canvas: &mut Canvas<'_>, area: Rect, entry: &Entry) -> Rect {
    let rule = row_of(area, 0, 0);
    canvas.write(rule, &[("─".repeat(area.width.into()), Tone::Muted)]);
    canvas.text(row_of(rule, 0, 1), &format!(" {} {} ", entry.sign, entry.heading()), entry.tone);
    let mut facts: Vec<Vec<Piece>> = Vec::new();
    if let Some(pane) = entry.address.pane {
        facts.push(vec![(format!("{} {pane}", entry.place), Tone::Muted)]);
        facts.push(vec![(format!("{} · {} · ", entry.provider, entry.account), Tone::Plain), entry.keep.clone()]);
        facts.push(vec![(Folders::default().fit(&entry.folder, area.width), Tone::Muted)]);
    }
    if let Some(branch) = &entry.branch {
        facts.push(vec![(format!("git:{branch}"), Tone::Muted)]);
    }
    if let Some(percent) = entry.context_percent {
        facts.push(vec![(format!("context {percent}%"), Tone::Muted)]);
    }
    // What it asks matters more.
    let mut used = 1;
    if area.height > 3 + flow_height(&facts, area.width) {
        canvas.write_flow(area, 1, &facts);
        used += flow_height(&facts, area.width);
    }
    Rect { y: area.y + used.min(area.height), height: area.height.saturating_sub(used), ..area }
}

/// For an agent that asks nothing: its last reply, else its screen. The flag says that it is a reply.
pub fn what_it_last_said(scene: &Scene<'_>, entry: &Entry) -> (String, bool) {
    let Some(pane) = entry.address.local() else {
        let doing = entry.busy_with.as_ref().map(|(text, _)| text.clone());
        return (doing.unwrap_or("It is on another host. Enter goes there.".into()), false);
    };
    if let Some(reason) = scene.panes.banner(pane).filter(|banner| banner.is_error) {
        return (reason.text, true);
    }
    if let Some(reply) = scene.panes.view(pane).and_then(|view| view.agent?.reply.map(String::from)) {
        return (reply, true);
    }
    let rows = scene.panes.screen(pane).map(|screen| screen.text_rows()).unwrap_or_default();
    let with_words: Vec<String> = rows.into_iter().filter(|row| row.chars().any(char::is_alphanumeric)).collect();
    (with_words.join("\n"), false)
}
