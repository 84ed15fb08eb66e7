//! The `[bar]`, `[styles]` and `[main_pane]` tables. What they leave out is drawn in the theme's way.

use ratatui::style::Style;
use serde::{Deserialize, Serialize};

use super::source::within;
use crate::protocol::Extent;
use crate::tmux::{Format, restyle};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bar {
    pub shown: bool,
    pub position: BarPosition,
    pub left: Option<FormatText>,
    pub right: Option<FormatText>,
    /// Zero is as much as there is room for.
    pub left_length: u32,
    pub right_length: u32,
    pub window: Option<FormatText>,
    pub current_window: Option<FormatText>,
    pub separator: Option<FormatText>,
    pub justify: Justify,
    /// How often its commands are run. Zero is once.
    #[serde(deserialize_with = "within::<_, 0, 1_000_000>")]
    pub interval_seconds: u32,
    pub mark_activity: bool,
    pub announce_activity: bool,
}

impl Default for Bar {
    fn default() -> Self {
        Self {
            shown: true,
            position: BarPosition::Bottom,
            left: None,
            right: None,
            left_length: 0,
            right_length: 0,
            window: None,
            current_window: None,
            separator: None,
            justify: Justify::Left,
            interval_seconds: 15,
            mark_activity: false,
            announce_activity: false,
        }
    }
}

impl Bar {
    /// `None` if it is not shown.
    pub fn place(&self) -> Option<BarPosition> {
        self.shown.then_some(self.position)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BarPosition {
    Top,
    Bottom,
}

/// Where the windows go, in the room that the bar's two ends leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Justify {
    Left,
    #[serde(alias = "center", alias = "absolute-centre")]
    Centre,
    Right,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Styles {
    pub bar: Option<StyleText>,
    pub bar_left: Option<StyleText>,
    pub bar_right: Option<StyleText>,
    pub window: Option<StyleText>,
    pub current_window: Option<StyleText>,
    pub last_window: Option<StyleText>,
    pub activity: Option<StyleText>,
    pub bell: Option<StyleText>,
    pub border: Option<StyleText>,
    pub active_border: Option<StyleText>,
    pub pane: Option<StyleText>,
    pub active_pane: Option<StyleText>,
    pub message: Option<StyleText>,
    pub selection: Option<StyleText>,
    pub found: Option<StyleText>,
    pub number: Option<StyleText>,
    pub active_number: Option<StyleText>,
}

/// The size of the first pane, in the layouts that have a main one.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MainPane {
    pub width: Option<Extent>,
    pub height: Option<Extent>,
}

/// A format of tmux's that has been checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct FormatText(String);

impl TryFrom<String> for FormatText {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Format::parse(&text).map(|_| Self(text))
    }
}

/// A style of tmux's that has been checked, unless it is a format that comes to one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct StyleText(String);

impl TryFrom<String> for StyleText {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains("#{") {
            Format::parse(&text)?;
        } else {
            restyle(Style::new(), &text, Style::new())?;
        }
        Ok(Self(text))
    }
}
