//! A theme's colours, as the styles that things are drawn in.

use ratatui::style::{Color, Modifier, Style};

use crate::config::Theme;

/// What a piece of text is to the reader, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Muted,
    Accent,
    Good,
    Busy,
    Warning,
    Danger,
    /// What a change removes.
    Loss,
}

/// How one client is drawn: in a theme's colours, or in none.
pub struct Appearance {
    theme: Theme,
    users: UsersStyles,
}

/// Those that take the place of the theme's.
#[derive(Default)]
struct UsersStyles {
    message: Option<Style>,
    selection: Option<Style>,
    found: Option<Style>,
    /// For the other panes, and for the focused one.
    numbers: [Option<Style>; 2],
}

impl Appearance {
    /// With no theme there are no colours at all, as `NO_COLOR` asks.
    pub fn new(theme: Option<Theme>) -> Self {
        Self { theme: theme.unwrap_or_default(), users: UsersStyles::default() }
    }

    pub(super) fn has_colors(&self) -> bool {
        self.theme != Theme::default()
    }

    /// `style` gives that of one of tmux's options. With no colours, a selection would not show in them.
    pub(super) fn with_users_styles(&self, style: impl Fn(&str) -> Option<Style>) -> Self {
        if !self.has_colors() {
            return Self::new(None);
        }
        let users = UsersStyles {
            message: style("message-style"),
            selection: style("mode-style"),
            found: style("copy-mode-match-style"),
            numbers: ["display-panes-style", "display-panes-active-style"].map(&style),
        };
        Self { theme: self.theme, users }
    }

    pub(super) fn message(&self) -> Option<Style> {
        self.users.message
    }

    pub(super) fn number(&self, focused: bool) -> Option<Style> {
        self.users.numbers[usize::from(focused)]
    }

    /// The theme, unless the client's environment has `NO_COLOR`.
    pub fn for_env(theme: Theme, env: &crate::protocol::Env) -> Self {
        let wants_color = env.get("NO_COLOR").is_none_or(String::is_empty);
        Self::new(wants_color.then_some(theme))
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
            Tone::Loss => Style::new().fg(theme.danger),
        }
    }

    /// The ground of the bar and of every panel.
    pub(super) fn surface(&self) -> Style {
        Style::new().fg(self.theme.text).bg(self.theme.surface)
    }

    pub(super) fn border(&self, focused: bool) -> Style {
        Style::new().fg(if focused { self.theme.accent } else { self.theme.border })
    }

    /// A label that stands out from the surface.
    pub(super) fn badge(&self) -> Style {
        filled(self.theme.on_accent, self.theme.accent).bold()
    }

    /// What wants the user.
    pub(super) fn alert(&self, tone: Tone) -> Style {
        filled(self.theme.on_accent, self.tone(tone).fg.unwrap_or(self.theme.warning)).bold()
    }

    /// What a search matches.
    pub(super) fn found(&self) -> Style {
        self.users.found.unwrap_or(filled(self.theme.on_accent, self.theme.warning))
    }

    /// The words in which a changed line differs. It needs no colour.
    pub(super) fn changed_words(&self) -> Style {
        Style::new().reversed()
    }

    pub(super) fn selection(&self) -> Style {
        self.users.selection.unwrap_or(filled(self.theme.text, self.theme.selection))
    }
}

/// Without a background colour, only inverse video can set text off.
fn filled(text: Color, background: Color) -> Style {
    match background {
        Color::Reset => Style::new().add_modifier(Modifier::REVERSED),
        _ => Style::new().fg(text).bg(background).remove_modifier(Modifier::REVERSED),
    }
}
