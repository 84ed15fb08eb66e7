use super::*;

#[test]
fn queries_are_answered() {
    let mut terminal = showing(80, 24, "\x1b[3;5H\x1b[?2004h\x1b[>5u");
    let answers = [
        ("\x1b[6n", "\x1b[3;5R"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[c", "\x1b[?62;22;52c"),
        ("\x1b[?u", "\x1b[?5u"),
        ("\x1b[?2026$p", "\x1b[?2026;2$y"),
        ("\x1b[?2004$p", "\x1b[?2004;1$y"),
        ("\x1b[?1016$p", "\x1b[?1016;0$y"),
        ("\x1b[18t", "\x1b[8;24;80t"),
        ("\x1b[19t", "\x1b[9;24;80t"),
        ("\x1b[15t", "\x1b[5;384;640t"),
        ("\x1b[13t\x1b[20t\x1b[21t", ""),
        ("\x1b[62;1\"p\x1b[4$p", ""),
        ("\x1b[64;1\"p\x1b[4$p", "\x1b[4;2$y"),
        ("\x1b]7501;?\x1b\\", "\x1b]7501;?\x1b\\"),
        ("\x1b[?2026h\x1b[6n", "\x1b[3;5R"),
    ];
    for (query, answer) in answers {
        assert_eq!(replies(&mut terminal, query), answer, "{query:?}");
    }
}

#[test]
fn colour_queries_get_the_users_colours_and_a_change_of_theme_is_told() {
    let mut terminal = showing(80, 24, "\x1b[?2031h");
    terminal.set_palette(&Palette { background: Rgb::parse("rgb:ffff/ffff/ffff"), ..Palette::default() });
    assert_eq!(replies(&mut terminal, "\x1b]11;?\x07"), "\x1b[?997;2n\x1b]11;rgb:ffff/ffff/ffff\x07");
}

#[test]
fn a_pane_can_copy_but_not_read_the_clipboard() {
    let mut terminal = showing(80, 24, "\x1b]52;c;aGk=\x07\x1b]52;c;?\x07");
    assert_eq!(terminal.take_signals(), [Signal::Copy(b"hi".into())]);
    assert_eq!(terminal.take_replies(), b"");
}

#[test]
fn a_title_keeps_its_semicolons_and_loses_its_controls() {
    assert_eq!(showing(80, 24, "\x1b]2;a;b\u{9b}c\x01\x07").title(), "a;bc");
}

#[test]
fn strings_that_mean_nothing_here_are_not_drawn() {
    assert_eq!(rows(&showing(20, 1, "a\x1b_Gi=31;AAAA\x1b\\b\x1bktitle\x1b\\c\x1bPq#0\x1b\\d")), ["abcd"]);
}

#[test]
fn a_frame_shows_only_when_it_is_whole_or_given_up_on() {
    let mut terminal = showing(20, 2, "old\x1b[?2026h\x1b[2J$path\x1b[2K\x1b[H");
    assert_eq!(rows(&terminal)[0], "old");
    terminal.feed(b"new\x1b[?2026l\x1b[?2026h\rlate");
    assert_eq!(rows(&terminal)[0], "new");
    terminal.release_frame();
    assert_eq!(rows(&terminal)[0], "late");
}

#[test]
fn lines_that_scroll_off_a_region_at_the_top_go_to_history_once() {
    let mut terminal = showing(80, 24, format!("\x1b[1;20r\x1b[20;1H{}", numbered(300).join("\r\n")));
    assert_eq!(lines(&mut terminal), numbered(300));
}

#[test]
fn clearing_history_and_drawing_again_leaves_one_copy() {
    let text = numbered(200).join("\r\n");
    let mut terminal = showing(80, 24, format!("{text}{}", format!("\x1b[r\x1b[H\x1b[2J\x1b[3J{text}").repeat(40)));
    assert_eq!(lines(&mut terminal), numbered(200));
}

#[test]
fn resizing_keeps_each_long_line_once_and_whole() {
    let long: Vec<String> = (0..80).map(|number| format!("{number:03}{}", "世界 abc".repeat(25))).collect();
    let mut terminal = showing(134, 40, long.join("\r\n") + "\r\n$ ");
    for (cols, rows) in [(90, 40), (134, 24), (7, 3), (134, 50)] {
        terminal.resize(Size { cols, rows });
        assert_eq!(lines(&mut terminal), [&long[..], &["$".into()]].concat(), "at {cols}x{rows}");
        assert_eq!((screen(&terminal).cursor().row, screen(&terminal).cursor().col), (rows - 1, 2));
    }
}

#[test]
fn a_program_that_draws_below_its_cursor_finds_it_where_it_left_it() {
    let mut terminal = showing(20, 24, numbered(30).join("\r\n") + "\r\n\x1b[3A");
    terminal.resize(Size { cols: 20, rows: 30 });
    assert_eq!((rows(&terminal)[0].as_str(), screen(&terminal).cursor().row), ("line 1", 26));
    terminal.resize(Size { cols: 20, rows: 2 });
    assert_eq!(rows(&terminal)[usize::from(screen(&terminal).cursor().row)], "line 27");
    terminal.feed(b"\x1b[H\x1b[Jcleared");
    terminal.resize(Size { cols: 20, rows: 4 });
    assert_eq!(rows(&terminal), ["cleared", "", "", ""]);
}

#[test]
fn the_main_screen_is_reflowed_behind_a_full_screen_program() {
    let mut terminal = showing(10, 4, "0123456789abcde\r\n$ \x1b[?1049hvim");
    terminal.resize(Size { cols: 20, rows: 4 });
    terminal.feed(b"\x1b[?1049lls");
    assert_eq!(rows(&terminal), ["0123456789abcde", "$ ls", "", ""]);
}

#[test]
fn an_emoji_sequence_takes_two_cells_on_screen_and_in_history() {
    for emoji in [
        "⚠\u{fe0f}",
        "👨\u{200d}👩\u{200d}👧\u{200d}👦",
        "🇯🇵",
        "👍🏽",
        "☝🏽",
        "1\u{fe0f}\u{20e3}",
        "🏳\u{fe0f}\u{200d}🌈",
        "🤦\u{200d}♂\u{fe0f}",
        "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
        "👩🏽\u{200d}❤\u{fe0f}\u{200d}💋\u{200d}👨🏻",
        "👨🏽\u{200d}👩🏻\u{200d}👧🏿\u{200d}👦🏼",
    ] {
        let mut terminal = showing(4, 2, format!("{emoji}|"));
        assert_eq!((screen(&terminal).cell(0, 0).unwrap().text.as_ref(), screen(&terminal).cursor().col), (emoji, 3));
        assert_eq!(rows(&restored(&mut terminal))[0], format!("{emoji}|"));
        terminal.feed(format!("{emoji}|\r\n\r\n\r\n").as_bytes());
        assert_eq!(lines(&mut terminal), [format!("{emoji}|{emoji}|")]);
    }
}

#[test]
fn bad_utf8_shows_as_replacement_characters() {
    assert_eq!(rows(&showing(20, 1, b"a\xffb\xe4\xb8c\xef\xbf\xbd")), ["a\u{fffd}b\u{fffd}c\u{fffd}"]);
}

#[test]
fn a_link_and_rare_styles_survive_scrolling_and_a_resize() {
    let mut terminal = showing(20, 2, "\x1b[4:3;9m\x1b]8;;https://example.com\x1b\\x\x1b]8;;\x1b\\\x1b[m\r\n\r\n\r\n");
    terminal.resize(Size { cols: 30, rows: 2 });
    let pen = styled_lines(&mut terminal)[0].cells[0].pen.clone();
    assert_eq!(
        (pen.link.as_deref(), pen.style.attrs),
        (Some("https://example.com"), Attrs::UNDERLINE | Attrs::CURLY | Attrs::STRIKE)
    );
}

#[test]
fn the_kitty_stack_is_per_screen_and_survives_too_many_pops() {
    let mut terminal = showing(80, 24, "\x1b[>1u\x1b[?1049h");
    assert_eq!(terminal.modes().kitty_flags(), 0);
    terminal.feed(b"\x1b[>7u\x1b[<9u\x1b[<u\x1b[?1049l");
    assert_eq!(terminal.modes().kitty_flags(), 1);
}

#[test]
fn history_holds_exactly_its_limit_after_a_flood() {
    let mut terminal = Terminal::new(Size::default(), 5000);
    for chunk in numbered(30_000).join("\r\n").as_bytes().chunks(4096) {
        terminal.feed(chunk);
    }
    assert_eq!(lines(&mut terminal), numbered(30_000)[30_000 - 5024..]);
}

#[test]
fn endless_input_is_capped() {
    let mut terminal = Terminal::new(Size::default(), 100);
    terminal.feed(b"\x1b]2;");
    for _ in 0..80 {
        terminal.feed(&[b'x'; 1 << 16]);
    }
    assert!(serde_json::to_vec(&terminal.snapshot()).unwrap().len() < 4096);
    terminal.feed(b"\x07y\x1b[65535b");
    assert_eq!((lines(&mut terminal).concat().len(), terminal.title()), (4097, ""));
    for _ in 0..16 {
        terminal.feed(&[b'z'; 1 << 16]);
    }
    assert!(lines(&mut terminal).concat().len() < 400_000);
}

#[test]
fn links_in_one_row_are_capped_and_the_text_past_them_stays() {
    let linked = |number| format!("\x1b]8;;https://example.com/{number:04000}\x07a");
    let all: String = (0..100).map(linked).collect();
    for before in ["", "over\r"] {
        let terminal = showing(100, 2, format!("{before}{all}"));
        let row = Line::decode(&terminal.emulator.grid.stored_rows()[0].text);
        assert_eq!(row.text(), "a".repeat(100));
        let links: Vec<_> = row.cells.iter().filter_map(|cell| cell.pen.link.clone()).collect();
        assert_eq!(links.len(), 17);
        assert!(links[16].ends_with("016"));
    }
}

#[test]
fn a_panic_in_emulation_costs_the_screen_and_keeps_history_and_modes() {
    let mut terminal = showing(20, 2, "\x1b[?2004hkept\r\nlost\r\n");
    terminal.guarded(|_| panic!("a bug"));
    terminal.feed(b"after");
    assert_eq!(terminal.take_signals(), [Signal::ScreenLost]);
    assert_eq!((lines(&mut terminal), terminal.modes().bracketed_paste), (vec!["kept".into(), "after".into()], true));
}

#[test]
fn a_colour_that_is_not_known_is_not_invented() {
    let mut terminal = showing(80, 24, "\x1b[?2031h");
    assert_eq!(replies(&mut terminal, "\x1b]10;?\x07\x1b]11;?\x07\x1b[?996n"), "");
    terminal.set_palette(&Palette { background: Rgb::parse("#000000"), ..Palette::default() });
    assert_eq!(terminal.take_replies(), b"\x1b[?997;1n");
}

#[test]
fn bold_after_dim_is_only_bold_in_history_too() {
    let mut terminal = showing(10, 2, "\x1b[2ma\x1b[22;1mb\x1b[m\r\n\n\n");
    let attrs: Vec<Attrs> = styled_lines(&mut terminal)[0].cells.iter().map(|cell| cell.pen.style.attrs).collect();
    assert_eq!(attrs, [Attrs::DIM, Attrs::BOLD]);
}

#[test]
fn a_copy_may_come_in_lines() {
    use base64::Engine;
    let text = "a long copy ".repeat(20) + "!";
    let encoded = base64::prelude::BASE64_STANDARD.encode(&text);
    for line_end in [&b"\n"[..], b"\r\n"] {
        let lines: Vec<u8> = encoded.as_bytes().chunks(76).flat_map(|line| [line, line_end].concat()).collect();
        let mut terminal = showing(80, 24, [b"\x1b]52;c;", &lines[..], b"\x07"].concat());
        assert_eq!(terminal.take_signals(), [Signal::Copy(text.clone().into())]);
        assert_eq!(cursor(&terminal), (0, 0));
    }
}

#[test]
fn the_arrows_and_the_very_visible_cursor_of_the_terminfo_entry_are_there() {
    let mut terminal = showing(20, 1, "\x1b)0\x0e+,-.0q\x0f+\x1b[34l");
    assert_eq!(rows(&terminal), ["→←↑↓▮─+"]);
    assert_eq!(screen(&terminal).cursor().shape, 1);
    terminal.feed(b"\x1b[34h\x1b[?25h");
    assert_eq!(screen(&terminal).cursor().shape, 0);
}

#[test]
fn a_long_cluster_keeps_its_style_and_leaves_the_pen_and_a_pending_wrap() {
    let flag = "🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}";
    let terminal = showing(4, 2, format!("ab\x1b[9;31m{flag}c"));
    assert_eq!(rows(&terminal), [format!("ab{flag}"), "c".into()]);
    for (row, col) in [(0, 2), (1, 0)] {
        let style = screen(&terminal).cell(row, col).unwrap().style;
        assert_eq!((style.fg, style.attrs), (Color::Indexed(1), Attrs::STRIKE));
    }
}

#[test]
fn long_clusters_are_capped_and_outlast_any_number_of_others() {
    let marks = "\u{301}".repeat(10);
    assert_eq!(rows(&showing(4, 1, format!("e{}", marks.repeat(50))))[0].len(), 65);
    let mark = |number: u32| char::from_u32(0x300 + number % 100).unwrap();
    let others: String =
        (0..5000).map(|number| format!("\x1b[2Go{marks}{}{}", mark(number), mark(number / 100))).collect();
    let terminal = showing(4, 1, format!("e\u{302}{marks}{others}"));
    assert_eq!(rows(&terminal), [format!("e\u{302}{marks}o{marks}{}{}", mark(99), mark(49))]);
}

#[test]
fn a_snapshot_from_before_the_newer_fields_is_restored() {
    let saved = r#"{"size":{"cols":4,"rows":1},"main":[{"text":"old","wrapped":false}],"alternate":[],"cursor":[0,3],
        "state":{"modes":{"insert":true}}}"#;
    assert_eq!(rows(&Terminal::restore(&serde_json::from_str(saved).unwrap(), History::new(0))), ["old"]);
}

#[test]
fn clearing_the_screen_cancels_a_pending_wrap() {
    for start in ["", "\x1b[?1049h"] {
        assert_eq!(rows(&showing(3, 2, format!("{start}abc\x1b[2Jd"))), ["  d", ""]);
    }
}

#[test]
fn a_tab_in_insert_mode_is_still_copied_as_a_tab() {
    let terminal = showing(20, 2, "\x1b[4ha\tb");
    assert_eq!(Line::text_with_tabs(&screen(&terminal).row(0).cells), "a\tb");
}

#[test]
fn text_in_insert_mode_gives_way_when_the_turn_is_over() {
    let mut terminal = showing(80, 24, "\x1b[4h");
    terminal.feed_until(&[b'a'; 100_000], Instant::now());
    assert!(terminal.undrawn() > 50_000);
}

#[test]
fn short_pieces_of_text_that_keep_scrolling_end_their_turn() {
    let mut terminal = sized(2, 100);
    terminal.feed_until("some letters\x1b[m".repeat(10_000).as_bytes(), Instant::now());
    assert!(terminal.undrawn() > 100_000);
}
