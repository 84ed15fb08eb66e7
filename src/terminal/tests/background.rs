use super::*;

fn blue_or_not(style: Style) -> char {
    if style == (Style { bg: Color::Indexed(4), ..Style::default() }) { '#' } else { '.' }
}

/// Each row, with `#` for a cell that has a blue background and no other style.
fn blue_cells(terminal: &Terminal) -> String {
    let Size { cols, rows } = terminal.size();
    let row = |row| (0..cols).map(|col| blue_or_not(screen(terminal).cell(row, col).unwrap().style)).collect();
    (0..rows).map(row).collect::<Vec<String>>().join(" ")
}

#[test]
fn cells_that_are_left_blank_take_the_background_on_the_screen_and_in_history() {
    let cases = [
        ("\x1b[4H\r\n", "... ... ... ###"),
        ("\x1b[4H\x1bD", "... ... ... ###"),
        ("\x1b[2;3r\x1b[3H\x1bE", "... ... ### ..."),
        ("\x1b[2;3r\x1b[4H\n", "... ... ... ..."),
        ("\r\n", "... ... ... ..."),
        ("\x1b[4Habcd", "... ... ... ..."),
        ("\x1b[2;3r\x1b[2H\x1bM", "... ### ... ..."),
        ("\x1b[2S", "... ... ### ###"),
        ("\x1b[2;3r\x1b[9T", "... ### ### ..."),
        ("\x1b[2H\x1b[2L", "... ### ### ..."),
        ("\x1b[3H\x1b[9M", "... ... ### ###"),
        ("\x1b[2;3r\x1b[L\x1b[4H\x1b[M", "... ... ... ..."),
        ("\x1b[2G\x1b[@", ".#. ... ... ..."),
        ("\x1b[2G\x1b[P", "..# ... ... ..."),
        ("\x1b[2G\x1b[65535P", ".## ... ... ..."),
        ("\x1b[X\x1b[3G\x1b[X", "#.# ... ... ..."),
        ("\x1b[2;2H\x1b[J", "... .## ### ###"),
        ("\x1b[2;2H\x1b[1J", "### ##. ... ..."),
        ("\x1b[2;2H\x1b[2K", "... ### ... ..."),
    ];
    for (output, expected) in cases {
        let alternate = showing(3, 4, format!("\x1b[?1049h\x1b[4;31;44m{output}"));
        assert_eq!(blue_cells(&alternate), expected, "{output:?} on the alternate screen");
        let mut main = showing(3, 4, format!("\x1b[4;31;44m{output}"));
        assert_eq!(blue_cells(&main), expected, "{output:?}");
        assert_eq!(cursor(&main), cursor(&showing(3, 4, output)), "{output:?}");

        let on_screen = styled_lines(&mut main);
        let mut main = restored(&mut main);
        main.feed(b"\x1b[m\x1b[r\x1b[4S");
        assert_eq!(styled_lines(&mut main)[..on_screen.len()], on_screen, "{output:?} in history");
    }
}

#[test]
fn a_flood_with_a_background_colours_every_row_that_scrolls_in() {
    let mut terminal = showing(3, 2, format!("{}\x1b[44m{}", "a\r\n".repeat(50), "b\r\n".repeat(50)));
    terminal.feed(b"b\r\nb\r\n");
    let blue = |line: &Line| line.cells.iter().map(|cell| blue_or_not(cell.pen.style)).collect();
    let lines: Vec<String> = styled_lines(&mut terminal).iter().map(blue).collect();
    assert_eq!(lines, [vec!["."; 50], vec!["#"], vec!["###"; 52]].concat());
}

#[test]
fn a_gap_in_history_has_no_style() {
    for style in ["44", "4;7", "4:3;44"] {
        for gap in ["\x1b[7C", "\t"] {
            let mut terminal = showing(20, 2, format!("\x1b[{style}ma{gap}b\x1b[m\r\n\n\n"));
            let line = styled_lines(&mut terminal).remove(0);
            let styled: Vec<bool> = line.cells.iter().map(|cell| cell.pen.style != Style::default()).collect();
            assert_eq!(styled, [vec![true], vec![false; 7], vec![true]].concat(), "{style} and {gap:?}");
        }
    }
}

#[test]
fn colouring_rows_gives_way_when_the_turn_is_over() {
    for line_end in ["\n", "\r\n"] {
        let mut terminal = showing(80, 24, "\x1b[?1049h\x1b[44m");
        terminal.feed_until(line_end.repeat(1000).as_bytes(), Instant::now());
        assert!(terminal.undrawn() > 900);
    }
}

#[test]
fn lines_in_history_keep_their_tabs() {
    let mut terminal = showing(20, 2, "a\r\n".repeat(3));
    terminal.feed("\x1b[41mb\t\tc\x1b[m\r\n".repeat(9).as_bytes());
    let lines = styled_lines(&mut terminal);
    assert_eq!(Line::text_with_tabs(&lines[4].cells), "b\t\tc");
    assert_eq!(lines[4], lines[11]);
}
