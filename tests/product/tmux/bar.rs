//! A bar and borders in the user's own formats and styles.

use alacritty_terminal::vte::ansi::Color;

use super::{attach, world};
use crate::world::until_eq;

#[test]
fn the_bar_takes_formats_styles_commands_and_the_top_row() {
    let world = world(
        r##"first_pane = 1
[bar]
position = "top"
left = "#[fg=colour33]<#S.#P>#[default] "
right = "#(cat weather) #{agents_blocked} #T"
window = "(#I#F)"
current_window = "[#I#F]"
interval_seconds = 1
mark_activity = true
[styles]
bar = "bg=colour52"
active_border = "fg=colour99"
"##,
    );
    world.write("weather", "sunny\n");
    world.ok("new-window -d");
    let host = attach(&world);
    assert_eq!(host.find("<api.1> [0*] (1"), (0, 0));
    assert_eq!([host.cell((0, 0)).fg, host.cell((40, 0)).bg], [Color::Indexed(33), Color::Indexed(52)]);
    host.shows("sunny 0");
    world.write("weather", "rain\n");
    host.shows("rain 0");
    world.type_line("%1", "echo news");
    host.shows("(1#)");
    host.send("printf '\\033]2;#[bold]#%s\\007' S\r");
    host.shows("0 #[bold]#S");

    host.click(0, host.find("(1#)"));
    host.shows("(0-) [1*]");
    host.chord("%");
    assert_eq!(host.cell(host.find("│")).fg, Color::Indexed(99));
}

#[test]
fn a_hidden_bar_gives_its_row_to_the_panes() {
    let world = world("[keys]\nb = 'set status'");
    let host = world.attach(80, 24);
    host.chord("b");
    host.hides("api");
    until_eq(|| world.pane("%0")["rows"].clone(), 24);
    host.send("seq 50; stty size\r");
    assert_eq!(host.find("24 80"), (0, 22));
    host.chord("b");
    assert_eq!(host.find("api"), (1, 23));
}

#[test]
fn a_mistake_in_a_format_or_a_style_names_its_line() {
    let world = world("");
    for (config, complaint) in [
        ("[bar]\nleft = '#{session_name'", ":2: a format lacks a }"),
        ("[styles]\nbar = 'fg=reed'", ":2: \"fg=reed\" is no style"),
        ("[keys]\nx = 'tmux splitw -Z'", ":2: split-window -Z"),
    ] {
        world.configure(config);
        world.fails("config check", 2, complaint);
    }
}
