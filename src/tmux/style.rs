//! tmux's styles, such as `fg=colour33,bg=default,bold`.

use ratatui::style::{Color, Modifier, Style};

const COLORS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];
const ATTRIBUTES: [(&str, Modifier); 9] = [
    ("bold", Modifier::BOLD),
    ("bright", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italics", Modifier::ITALIC),
    ("underscore", Modifier::UNDERLINED),
    ("blink", Modifier::SLOW_BLINK),
    ("reverse", Modifier::REVERSED),
    ("hidden", Modifier::HIDDEN),
    ("strikethrough", Modifier::CROSSED_OUT),
];

/// Changes `style` as a text says. `default` in it stands for `base`.
pub fn restyle(mut style: Style, text: &str, base: Style) -> Result<Style, String> {
    for word in text.to_lowercase().split([',', ' ', '\n']).filter(|word| !word.is_empty()) {
        let changed = match word.split_once('=') {
            Some(("fg", name)) => color(name, base.fg).map(|color| style.fg(color)),
            Some(("bg" | "fill", name)) => color(name, base.bg).map(|color| style.bg(color)),
            Some(_) => None,
            None if word == "default" => Some(base),
            None if word == "none" => Some(style.remove_modifier(Modifier::all())),
            None => match word.strip_prefix("no") {
                Some(name) => attribute(name).map(|modifier| style.remove_modifier(modifier)),
                None => attribute(word).map(|modifier| style.add_modifier(modifier)),
            },
        };
        style = changed.ok_or(format!("{word:?} is no style here; write one as \"fg=colour33,bg=#202020,bold\""))?;
    }
    Ok(style)
}

fn attribute(name: &str) -> Option<Modifier> {
    ATTRIBUTES.iter().find(|(known, _)| *known == name).map(|&(_, modifier)| modifier)
}

fn color(name: &str, default: Option<Color>) -> Option<Color> {
    let basic = |name: &str| COLORS.iter().position(|known| *known == name).map(|index| index as u8);
    let index = match name {
        "default" => return Some(default.unwrap_or(Color::Reset)),
        "terminal" => return Some(Color::Reset),
        _ if name.starts_with('#') => return name.parse().ok(),
        _ if let Some(name) = name.strip_prefix("bright") => basic(name)? + 8,
        _ => basic(name).or(name.trim_start_matches("colour").trim_start_matches("color").parse().ok())?,
    };
    Some(Color::Indexed(index))
}
