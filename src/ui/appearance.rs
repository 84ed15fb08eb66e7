//! A theme's colours, as the styles that things are drawn in.

use ratatui::style::{Color, Modifier, Style};

use crate::config::Theme;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Accent,
    Good,
    Busy,
    Warning,
    Danger,
}

pub struct Appearance {
    theme: Theme,
}

impl Appearance {
    /// With no theme there are no colours at all, as `NO_COLOR` asks.
    pub fn new(theme: Option<Theme>) -> Self {
        Self { theme: theme.unwrap_or_default() }
    }

    pub fn for_env(theme: Theme, env: &crate::protocol::Env) -> Self {
        Self::new(env.get("NO_COLOR").is_none_or(String::is_empty).then_some(theme))
    }

    pub(super) fn tone(&self, tone: Tone) -> Style {
        let theme = &self.theme;
        match tone {
            Tone::Plain => Style::new(),
            Tone::Muted => Style::new().fg(theme.muted),
            Tone::Accent => Style::new().fg(theme.accent).bold(),
            Tone::Good => Style::new().fg(theme.good),
            Tone::Busy => Style::new().fg(theme.busy),
            Tone::Warning => Style::new().fg(theme.warning).bold(),
            Tone::Danger => Style::new().fg(theme.danger).bold(),
        }
    }

    pub(super) fn surface(&self) -> Style {
        Style::new().fg(self.theme.text).bg(self.theme.surface)
    }

    pub(super) fn border(&self, focused: bool) -> Style {
        Style::new().fg(if focused { self.theme.accent } else { self.theme.border })
    }

    pub(super) fn badge(&self) -> Style {
        filled(self.theme.on_accent, self.theme.accent).bold()
    }

    pub(super) fn found(&self) -> Style {
        filled(self.theme.on_accent, self.theme.warning)
    }

    pub(super) fn selection(&self) -> Style {
        filled(self.theme.text, self.theme.selection)
    }
}

/// Without a background colour, only inverse video can set text off.
fn filled(text: Color, background: Color) -> Style {
    match background {
        Color::Reset => Style::new().add_modifier(Modifier::REVERSED),
        _ => Style::new().fg(text).bg(background).remove_modifier(Modifier::REVERSED),
    }
}
