use super::*;

const TEXT: &str = "first line here\r\nhttps://example.com/a/very/long/sign-in/url?code=1\r\nab 世界 cd\r\nef gh ij kl\r\nLast Line\r\n$ ";

fn open(vi: bool) -> CopyMode {
    let mut terminal = Terminal::new(Size { cols: 20, rows: 4 }, 100);
    terminal.feed(TEXT.as_bytes());
    CopyMode::new(&mut terminal, Rect::new(0, 0, 20, 4), vi, false)
}

fn copied(vi: bool, keys: &str) -> String {
    let mut mode = open(vi);
    match keys.split(' ').map(|key| mode.on_key(key.parse().unwrap())).last() {
        Some(CopyOutcome::Copy(text)) => text,
        other => panic!("{keys}: {other:?}"),
    }
}

#[test]
fn vi_keys_select_by_cell_word_line_and_block() {
    assert_eq!(copied(true, "g w v e y"), "line");
    assert_eq!(copied(true, "g j V Enter"), "https://example.com/a/very/long/sign-in/url?code=1");
    assert_eq!(copied(true, "0 3 k 3 l C-v j 3 l y"), "世界\ngh i");
    assert_eq!(copied(true, "k v $ y"), "st Line");
    assert_eq!(copied(true, "g j 3 f / v t ? y"), "/a/very/long/sign-in/url");
    assert_eq!(copied(true, "g w * D"), "Line");
}

#[test]
fn emacs_keys_select_up_to_the_cursor() {
    assert_eq!(copied(false, "M-< C-Space M-f M-f M-w"), "first line");
    assert_eq!(copied(false, "C-p C-p C-a C-Space C-n C-e M-w"), "ef gh ij kl\nLast Line");
}

#[test]
fn search_moves_as_it_is_typed_folds_case_and_goes_round() {
    assert_eq!(copied(true, "? l i n e Enter D"), "Line");
    assert_eq!(copied(true, "? l i n e Enter n D"), "line here");
    assert_eq!(copied(true, "/ L i n e Enter n D"), "Line");
    assert_eq!(copied(false, "C-r l i C-r Enter C-k"), "line here");
    assert_eq!(copied(true, "k 0 ? f i r Escape D"), "Last Line");
}

#[test]
fn the_mouse_selects_a_stretch_a_word_or_a_line() {
    let select = |clicks, to: (u16, i32)| {
        let mut mode = open(false);
        mode.press(Position::new(3, 1), clicks);
        mode.drag(to.0, to.1);
        mode.release()
    };
    let expected = ["gh ij kl\nLast", "gh", "ef gh ij kl"].map(|text| CopyOutcome::Copy(text.into()));
    assert_eq!([select(1, (3, 2)), select(2, (3, 1)), select(3, (3, 1))], expected);
}

#[test]
fn every_action_that_a_binding_may_name_does_something() {
    for action in crate::tmux::COPY_ACTIONS.split(' ') {
        assert!(super::actions::op_named(action).is_some(), "{action}");
    }
}

#[test]
fn the_cursor_goes_to_the_other_bracket_and_back_to_a_mark() {
    let mut terminal = Terminal::new(Size { cols: 20, rows: 4 }, 100);
    terminal.feed(b"f(a, [b],\r\n  g(c)) d");
    for (keys, expected) in [("g v % y", "f(a, [b],\n  g(c))"), ("g % % D", "(a, [b],"), ("g f b X G M-x D", "b],")] {
        let mut mode = CopyMode::new(&mut terminal, Rect::new(0, 0, 20, 4), true, false);
        let outcome = keys.split(' ').map(|key| mode.on_key(key.parse().unwrap())).last();
        assert_eq!(outcome, Some(CopyOutcome::Copy(expected.into())), "{keys}");
    }
}
