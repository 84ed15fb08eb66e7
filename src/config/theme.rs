//! The colours of everything that is not a pane.

use ratatui::style::Color;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::source::ConfigSource;
use crate::protocol::{Failure, nearest};

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../themes/", $name, ".toml")))),*] };
}

pub(super) const BUILT_IN: [(&str, &str); 7] =
    built_in!["dark", "light", "ansi", "deep-sea", "ember", "paper", "contrast"];

macro_rules! theme {
    ($($field:ident),*) => {
        /// A colour that a theme leaves out is the terminal's own.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Theme {
            $(#[serde(serialize_with = "color_name", deserialize_with = "color")] pub $field: Color,)*
        }
    };
}

theme!(text, surface, muted, border, accent, on_accent, selection, good, busy, warning, danger);

fn color_name<S: serde::Serializer>(color: &Color, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(color)
}

fn color<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Color, D::Error> {
    let text = String::deserialize(deserializer)?;
    let advice = "write \"#rrggbb\", a number from \"0\" to \"255\", a name such as \"blue\", or \"reset\"";
    text.parse().map_err(|_| D::Error::custom(format!("{text:?} is not a colour; {advice}")))
}

/// The theme for a dark terminal and for a light one. They differ only with `theme = "auto"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Themes {
    dark: Theme,
    light: Theme,
}

impl Default for Themes {
    fn default() -> Self {
        Self { dark: built_in("dark").unwrap_or_default(), light: built_in("light").unwrap_or_default() }
    }
}

pub(super) fn built_in(name: &str) -> Option<Theme> {
    BUILT_IN.iter().find(|(known, _)| *known == name).and_then(|(_, text)| toml::from_str(text).ok())
}

impl Themes {
    pub(super) fn named(name: &Spanned<String>, config: &ConfigSource) -> Result<Self, Failure> {
        let at = name.span();
        let name = name.get_ref().as_str();
        if name == "auto" {
            return Ok(Self::default());
        }
        let file = config.folder().join("themes").join(format!("{name}.toml"));
        let theme = if !name.contains('/') && file.exists() {
            ConfigSource::read(&file)?.parse()?
        } else if let Some(theme) = built_in(name) {
            theme
        } else {
            let names: Vec<&str> = BUILT_IN.iter().map(|(name, _)| *name).chain(["auto"]).collect();
            let guess = nearest(name, names.iter().copied()).unwrap_or_default();
            let choices = format!("Use one of {}, or add themes/NAME.toml beside this file", names.join(", "));
            return Err(config.mistake(at, format!("unknown theme {name:?}; did you mean {guess:?}? {choices}")));
        };
        Ok(Self { dark: theme, light: theme })
    }

    /// The theme that suits a terminal's background.
    pub fn for_terminal(&self, is_light: bool) -> Theme {
        if is_light { self.light } else { self.dark }
    }
}
