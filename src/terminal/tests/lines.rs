use super::*;

/// Each row that a capture prints.
fn captured(terminal: &mut Terminal, with_history: bool) -> Vec<String> {
    let cols = terminal.size().cols;
    let mut reader = LineReader::new(terminal.freeze(with_history));
    let mut rows = Vec::new();
    for line in reader.lines().map(|number| reader.line(number)) {
        rows.extend(line.wrap(cols).into_iter().map(|row| Line::text_of(&line.cells[row]).trim_end().to_owned()));
    }
    rows
}

fn copied(terminal: &mut Terminal) -> String {
    let text = |line: &Line| Line::text_with_tabs(&line.cells[..line.trimmed_len()]);
    styled_lines(terminal).iter().map(text).collect::<Vec<_>>().join("\n").trim_end().into()
}

fn prompt_lines(terminal: &mut Terminal) -> Vec<String> {
    let mut reader = LineReader::new(terminal.freeze(true));
    terminal.prompts().iter().map(|&number| reader.line(number).text().trim_end().into()).collect()
}

#[test]
fn a_row_that_was_wrapped_into_and_then_erased_stays() {
    let mut terminal = showing(4, 3, "abcde\r\x1b[K\r\nnew");
    assert_eq!(captured(&mut terminal, false), ["abcd", "", "new"]);
    assert_eq!(screen(&terminal).cursor_in_lines(), (0, 3));
    for _ in 0..3 {
        terminal.feed(b"\n");
        assert_eq!(captured(&mut terminal, true)[..3], ["abcd", "", "new"]);
        let mut wider = restored(&mut terminal);
        wider.resize(Size { cols: 9, rows: 3 });
        assert_eq!(captured(&mut wider, true)[..3], ["abcd", "", "new"]);
    }
}

#[test]
fn a_capture_of_the_screen_has_a_row_that_only_spaces_wrapped_into() {
    for output in ["abcd \r\nnew", "abcde\r\x1b[44m\x1b[K\x1b[m\r\nnew"] {
        assert_eq!(captured(&mut showing(4, 3, output), false), ["abcd", "", "new"]);
    }
}

#[test]
fn a_tab_is_copied_as_a_tab_wherever_its_line_has_been() {
    let text = "all:\tx\n\tcc -o\t\tall\n1234567\ty";
    for style in ["", "\x1b[32m", "\x1b[9m"] {
        let mut terminal = showing(40, 4, format!("{style}{}", text.replace('\n', "\r\n")));
        assert_eq!(rows(&terminal)[1], "        cc -o           all");
        assert_eq!(copied(&mut terminal), text);
        assert_eq!(copied(&mut restored(&mut terminal)), text);
        terminal.pack();
        assert!(terminal.is_packed());
        for (cols, rows) in [(5, 30), (40, 2), (40, 9)] {
            terminal.resize(Size { cols, rows });
            assert_eq!(copied(&mut terminal), text, "at {cols}x{rows}");
        }
        terminal.feed("\r\n".repeat(20).as_bytes());
        assert_eq!(copied(&mut terminal), text);
    }
}

#[test]
fn a_tab_is_spaces_to_everything_but_a_copy() {
    let mut terminal = showing(20, 2, "a\tb\r\n\nc\td");
    let lines = styled_lines(&mut terminal);
    assert_eq!(Line::encode(&lines[0].cells), "a       b");
    assert_eq!(Line::encode(&lines[2].cells), "c       d");
    assert_eq!(screen(&terminal).cell(1, 1).unwrap().text, " ");
    assert_eq!(Line::text_with_tabs(&lines[0].cells[..4]), "a   ");
}

#[test]
fn a_tab_that_passes_over_text_or_is_written_over_is_not_copied() {
    assert_eq!(copied(&mut showing(20, 2, "  a\r\tb")), "  a     b");
    assert_eq!(copied(&mut showing(20, 2, "\tb\x1b[3Ga")), "  a     b");
    assert_eq!(copied(&mut showing(20, 2, "\tb\ra")), "a       b");
}

#[test]
fn rows_below_the_cursor_outlast_a_shorter_pane() {
    let mut terminal = showing(10, 6, numbered(6).join("\r\n") + "\x1b[2H");
    terminal.resize(Size { cols: 4, rows: 3 });
    assert_eq!(rows(&terminal), ["line", " 1", "line"]);
    assert_eq!(cursor(&terminal), (0, 0));
    assert_eq!(screen(&terminal).cursor_in_lines(), (4, 0));
    assert_eq!(captured(&mut terminal, false).len(), 3);
    terminal.pack();
    let mut terminal = restored(&mut terminal);
    assert_eq!(lines(&mut terminal), numbered(6));
    terminal.resize(Size { cols: 10, rows: 6 });
    assert_eq!(rows(&terminal), numbered(6));
    assert_eq!(cursor(&terminal), (1, 0));
}

#[test]
fn rows_below_the_screen_go_as_they_would_have_on_a_taller_one() {
    let after = |output: &str| {
        let mut terminal = showing(10, 4, "a\r\nb\r\nc\r\nd\x1b[H");
        terminal.resize(Size { cols: 10, rows: 2 });
        terminal.feed(output.as_bytes());
        lines(&mut terminal).concat()
    };
    assert_eq!(after("\x1b[2H\x1b[Jx"), "ax");
    assert_eq!(after("\x1b[2H\nx"), "abx");
    assert_eq!(after("\x1b[2Jx"), "abcdx");
    assert_eq!(after("\x1b[?1049h\x1b[J\n\n\n\x1b[?1049l"), "abcd");
}

#[test]
fn prompt_marks_survive_scrolling_reflow_and_a_snapshot() {
    let commands = ["$ one", "$ a command that wraps", "$ three", "$ four"];
    let mut terminal = sized(10, 4);
    for command in commands {
        terminal.feed(format!("\x1b]133;A\x07{command}\r\n0123456789x\r\x1b[K\r\nsome long output\r\n").as_bytes());
    }
    assert_eq!(prompt_lines(&mut terminal), commands);
    for (cols, rows) in [(4, 3), (30, 40), (10, 4)] {
        terminal.resize(Size { cols, rows });
        assert_eq!(prompt_lines(&mut terminal), commands, "at {cols}x{rows}");
    }
    terminal.feed("flood\r\n".repeat(500).as_bytes());
    terminal.feed(b"\x1b[?1049h\x1b]133;A\x07\x1b[?1049l");
    assert_eq!(prompt_lines(&mut restored(&mut terminal)), commands);
}

#[test]
fn a_deflated_block_has_the_same_lines_and_replaces_only_the_block_that_it_was_made_from() {
    #[derive(Debug)]
    struct OneBlock(Vec<u8>);
    impl Shelf for OneBlock {
        fn read(&self, _: std::ops::Range<u64>) -> std::io::Result<Vec<u8>> {
            Ok(self.0.clone())
        }
    }
    let shelve = |terminal: &mut Terminal| {
        let on_shelf = |block: &Block| {
            let shelf = std::sync::Arc::new(OneBlock(block.packed.bytes()?.into()));
            Ok(Some(Packed::Shelved(shelf, 0..block.packed.size())))
        };
        terminal.shelve_history(on_shelf).unwrap();
        terminal.history().blocks().next().unwrap().clone()
    };
    let mut terminal = showing(20, 3, numbered(9000).join("\r\n"));
    let stale = shelve(&mut terminal);
    let block = shelve(&mut terminal);
    let denser = block.deflated().unwrap();
    assert!(denser.packed.size() < block.packed.size());
    assert!(!terminal.replace_block(&stale, denser.clone()));
    assert!(terminal.replace_block(&block, denser));
    assert_eq!(lines(&mut terminal), numbered(9000));
}
