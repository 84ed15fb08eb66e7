use super::*;

fn style_at(terminal: &Terminal, col: u16) -> Style {
    screen(terminal).cell(0, col).unwrap().style
}

#[test]
fn a_changed_colour_is_answered_and_drawn_until_it_is_reset() {
    for reset in ["\x1b]104\x07", "\x1b]104;\x07", "\x1b]104;7;1\x07"] {
        let mut terminal = showing(10, 2, "\x1b[31ma\x1b[32;41mb");
        let revision = terminal.revision();
        assert_eq!(
            replies(&mut terminal, "\x1b]4;1;rgb:12/34/56\x07\x1b]4;1;?\x07"),
            "\x1b]4;1;rgb:1212/3434/5656\x07"
        );
        assert!(screen(&terminal).row_changed_since(0, revision));

        let mut terminal = restored(&mut terminal);
        assert_eq!(style_at(&terminal, 0).fg, Color::Rgb(0x12, 0x34, 0x56));
        assert_eq!(style_at(&terminal, 1).bg, Color::Rgb(0x12, 0x34, 0x56));
        assert_eq!(style_at(&terminal, 1).fg, Color::Indexed(2));

        let revision = terminal.revision();
        assert_eq!(replies(&mut terminal, &format!("{reset}\x1b]4;1;?\x07")), "\x1b]4;1;rgb:cdcd/0000/0000\x07");
        assert_eq!(style_at(&terminal, 0).fg, Color::Indexed(1));
        assert!(screen(&terminal).row_changed_since(0, revision));
    }
}

#[test]
fn a_pane_can_have_its_own_foreground_and_background() {
    let mut terminal = showing(10, 2, "\x1b]10;#010203;#040506\x07a");
    assert_eq!(style_at(&terminal, 0).fg, Color::Rgb(1, 2, 3));
    assert_eq!(style_at(&terminal, 5).bg, Color::Rgb(4, 5, 6));
    assert_eq!(replies(&mut terminal, "\x1b]11;?\x07"), "\x1b]11;rgb:0404/0505/0606\x07");
    terminal.feed(b"\x1b]110\x07\x1b]111\x07");
    assert_eq!(style_at(&terminal, 0), Style::default());
}

#[test]
fn the_cursor_takes_a_colour_by_name() {
    let mut terminal = showing(10, 2, "\x1b]12;red\x07\x1b]12;no such colour\x07");
    assert_eq!(screen(&terminal).cursor().color, Some(Rgb(255, 0, 0)));
    assert_eq!(replies(&mut terminal, "\x1b]12;?\x07\x1b]112\x07"), "\x1b]12;rgb:ffff/0000/0000\x07");
    assert_eq!(screen(&terminal).cursor().color, None);
}

#[test]
fn colours_are_read_as_x_reads_them() {
    let cases = [
        ("Light Sky Blue", Rgb(135, 206, 250)),
        ("grey50", Rgb(127, 127, 127)),
        ("DarkOrange3", Rgb(205, 102, 0)),
        ("#f80", Rgb(0xf0, 0x80, 0)),
        ("#123456789", Rgb(0x12, 0x45, 0x78)),
        ("#123456789abc", Rgb(0x12, 0x56, 0x9a)),
        ("rgb:f/80/1212", Rgb(0xff, 0x80, 0x12)),
    ];
    for (spec, color) in cases {
        assert_eq!(Rgb::parse(spec), Some(color), "{spec}");
    }
    for spec in ["", "?", "#", "#12345", "#éa", "#+1+2+3", "rgb:1/2", "rgb://"] {
        assert_eq!(Rgb::parse(spec), None, "{spec}");
    }
}
