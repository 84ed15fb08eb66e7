use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const PIECES: [&str; 70] = [
    "word ",
    "x",
    "a longer run of text",
    "世界",
    "é",
    "e\u{301}",
    "👩\u{200d}💻",
    "🇯🇵",
    "⚠\u{fe0f}",
    "\u{fffd}",
    "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "👩🏽\u{200d}❤\u{fe0f}\u{200d}💋\u{200d}👨🏻",
    "\t",
    "\r\n",
    "\r\n",
    "\r\n",
    "line\r\nline\r\nline\r\n",
    "\r",
    "\n",
    "\t",
    "\x08",
    "\x1b[m",
    "\x1b[1;31m",
    "\x1b[2m",
    "\x1b[4:3m",
    "\x1b[38;2;1;2;3m",
    "\x1b[44m",
    "\x1b[K",
    "\x1b[2J",
    "\x1b[H",
    "\x1b[2;3H",
    "\x1b[A",
    "\x1b[99C",
    "\x1b[2@",
    "\x1b[P",
    "\x1b[L",
    "\x1b[2;4r",
    "\x1b[r",
    "\x1bM",
    "\x1b7",
    "\x1b8",
    "\x1b[?1049h",
    "\x1b[?1049l",
    "\x1b[?7l",
    "\x1b[?7h",
    "\x1b[4h",
    "\x1b[4l",
    "\x1b]8;;https://example.com\x1b\\",
    "\x1b]8;;\x07",
    "\x1b[?2026h",
    "\x1b[?2026l",
    "\x1b[49m",
    // The background that marks a cell with an extra.
    "\x1b[48;2;1;0;1m",
    "\x1b[9G",
    "\x1b[9X",
    "\x1b[5P",
    "\x1b[42mbar\x1b[K\x1b[m\r\n",
    "\r\x1b[K",
    "\x1b[1K",
    "\x1b[2X",
    "\x1b[J",
    "\x1b[M",
    "\x1b[S",
    "\x1b[2T",
    "\x1b[9B",
    "\x1b[3D",
    "\x1b[?45h",
    "\x1b]4;1;red\x07",
    "\x1b]133;A\x07",
    "\x1bPtmux;\x1b\x1b[7mwrapped\x1b\\",
];
/// The pieces that only add to the end of the text.
const PLAIN_PIECES: usize = 17;

fn output(pieces: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(&PIECES[..pieces]), 0..120).prop_map(|pieces| pieces.concat())
}

/// What programs that repaint are made of, and then anything.
fn repainting() -> impl Strategy<Value = String> {
    const REPAINTS: [&str; 18] = [
        "\x1b[1A\x1b[2K",
        "\x1b[1A\x1b[2K",
        "\x1b[2K",
        "\x1b[2K",
        "\x1b[K",
        "\x1b[3A",
        "\x1b[2B",
        "\x1b[2;1H",
        "\x1b[G",
        "ab\r\n",
        "\x1b[32m世─x\x1b[1m\r\n",
        "\r\n",
        "\u{301}y\r\n",
        "\x1b[4:3m0123456\r\n",
        "\x1b[2b",
        "\x1b[44mab\r\n",
        "\x1b[m",
        "\x1b[?25l",
    ];
    let piece = prop_oneof![12 => prop::sample::select(&REPAINTS[..]), 1 => prop::sample::select(&PIECES[..])];
    prop::collection::vec(piece, 60..200).prop_map(|pieces| pieces.concat())
}

/// Lines that only scroll, whose styles go on from one to the next.
fn flooding() -> impl Strategy<Value = String> {
    const STYLES: [&str; 7] = ["\x1b[44m", "\x1b[1;48;5;99m", "\x1b[49m", "\x1b[m", "\x1b[9m", "\x7f", "\x1b[2b"];
    let plain = prop::sample::select(&PIECES[..PLAIN_PIECES]);
    let piece = prop_oneof![3 => plain, 1 => Just("\r\n"), 1 => prop::sample::select(&STYLES[..])];
    prop::collection::vec(piece, 20..150).prop_map(|pieces| pieces.concat())
}

/// `PROPTEST_CASES` asks for a longer run, and each count has its own cases.
fn cases() -> u32 {
    std::env::var("PROPTEST_CASES").map_or(400, |count| count.parse().unwrap())
}

/// Columns, as `grep` and `git` print them.
fn tabulating() -> impl Strategy<Value = String> {
    const PARTS: [&str; 14] =
        ["\t", "\t", "\t", "a", "a b", " ", "seven77", "\r\n", "\r\n", "\r\n", "é", "\x1b[4;31m", "\x1b[44m", "\x1b[m"];
    prop::collection::vec(prop::sample::select(&PARTS[..]), 60..250).prop_map(|parts| parts.concat())
}

/// Writes and erases all over one row. With only the first six, nothing looks at the row, and more come than may wait.
fn overwriting() -> impl Strategy<Value = String> {
    const WRITES: [&str; 11] =
        ["a", "bcd", "a longer", "\x1b[44m", "\x1b[9mx", "\x1b[m", "  ", "\x1b[3X", "\x1b[K", "e\u{301}", "世"];
    prop_oneof![placed_anywhere(&WRITES[..6]), placed_anywhere(&WRITES[..9]), placed_anywhere(&WRITES)]
}

fn placed_anywhere(writes: &'static [&str]) -> impl Strategy<Value = String> {
    let write = prop::sample::select(writes);
    let placed = (2..30u16, write).prop_map(|(col, write)| format!("\x1b[{col}G{write}"));
    prop::collection::vec(placed, 1..400).prop_map(|writes| writes.concat())
}

fn size() -> impl Strategy<Value = Size> {
    (2..30u16, 2..8u16).prop_map(|(cols, rows)| Size { cols, rows })
}

fn outcome(mut terminal: Terminal) -> (Vec<Line>, Cursor, Modes) {
    terminal.release_frame();
    let lines = styled_lines(&mut terminal);
    assert!(!terminal.take_signals().contains(&Signal::ScreenLost));
    (lines, screen(&terminal).cursor(), terminal.modes().clone())
}

/// With `is_plain`, every token comes in steps, and is drawn on cells.
fn fed_in_pieces(size: Size, bytes: &[u8], seed: u64, is_plain: bool) -> Terminal {
    let mut terminal = sized(size.cols, size.rows);
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rest = bytes;
    while !rest.is_empty() {
        let (piece, after) = rest.split_at(random.usize(1..=if is_plain { 1 } else { 300 }).min(rest.len()));
        terminal.feed(piece);
        if is_plain {
            terminal.make_cells();
        }
        rest = after;
    }
    terminal
}

/// What can happen to a terminal between two reads.
#[derive(Clone, Copy, Debug)]
enum Disturbance {
    MakeCells,
    Pack,
    Checkpoint,
    /// The bytes before it get a turn that is over at once.
    NoTime,
    Resize(Size),
}

fn disturbances() -> impl Strategy<Value = Vec<(prop::sample::Index, Disturbance)>> {
    let disturbance = prop_oneof![
        1 => Just(Disturbance::MakeCells),
        1 => Just(Disturbance::Pack),
        3 => Just(Disturbance::Checkpoint),
        2 => Just(Disturbance::NoTime),
        1 => size().prop_map(Disturbance::Resize),
    ];
    prop::collection::vec((any::<prop::sample::Index>(), disturbance), 0..10)
}

fn any_output() -> impl Strategy<Value = Vec<u8>> {
    let recordings: Vec<Vec<u8>> = fixtures().into_iter().map(|(_, bytes)| bytes).collect();
    let excerpt = (prop::sample::select(recordings), any::<prop::sample::Index>())
        .prop_map(|(bytes, from)| bytes[from.index(bytes.len())..].iter().copied().take(600).collect::<Vec<u8>>());
    prop_oneof![
        4 => output(PIECES.len()).prop_map(String::into_bytes),
        1 => output(PLAIN_PIECES).prop_map(String::into_bytes),
        1 => repainting().prop_map(String::into_bytes),
        1 => tabulating().prop_map(String::into_bytes),
        1 => flooding().prop_map(String::into_bytes),
        1 => excerpt,
    ]
}

/// The output in pieces, each with what happens after it.
fn cut<'a>(output: &'a [u8], moments: &[(prop::sample::Index, Disturbance)]) -> Vec<(&'a [u8], Disturbance)> {
    let mut cuts: Vec<_> = moments.iter().map(|(at, what)| (at.index(output.len() + 1), *what)).collect();
    cuts.sort_by_key(|(at, _)| *at);
    cuts.push((output.len(), Disturbance::MakeCells));
    let mut steps = Vec::new();
    let mut taken = 0;
    for (at, disturbance) in cuts {
        steps.push((&output[taken..at], disturbance));
        taken = at;
    }
    steps
}

/// Returns a terminal that took every byte alone and drew it on cells, and one that was disturbed.
fn plain_and_disturbed(size: Size, steps: &[(&[u8], Disturbance)]) -> [Terminal; 2] {
    let mut plain = sized(size.cols, size.rows);
    let mut disturbed = sized(size.cols, size.rows);
    plain.set_unwraps_passthrough(true);
    disturbed.set_unwraps_passthrough(true);
    for &(piece, disturbance) in steps {
        for byte in piece {
            plain.feed(&[*byte]);
            plain.make_cells();
        }
        match disturbance {
            Disturbance::NoTime => disturbed.feed_until(piece, Instant::now()),
            _ => disturbed.feed(piece),
        }
        match disturbance {
            Disturbance::MakeCells => disturbed.make_cells(),
            Disturbance::Pack => disturbed.pack(),
            Disturbance::NoTime => {}
            Disturbance::Checkpoint => {
                let saved = serde_json::to_string(&disturbed.snapshot()).unwrap();
                disturbed = Terminal::restore(&serde_json::from_str(&saved).unwrap(), disturbed.history().clone());
            }
            Disturbance::Resize(size) => {
                plain.resize(size);
                disturbed.resize(size);
            }
        }
    }
    [plain, disturbed]
}

#[test]
fn recordings_give_the_same_screen_wherever_they_are_split() {
    for (name, bytes) in fixtures() {
        let whole = outcome(showing(80, 24, &bytes));
        for seed in 0..3 {
            assert!(
                outcome(fed_in_pieces(Size::default(), &bytes, seed, seed == 0)) == whole,
                "{name} with seed {seed}"
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(cases().into()), failure_persistence: None, max_shrink_iters: 20_000, ..ProptestConfig::with_cases(cases()) })]

    #[test]
    fn output_gives_the_same_lines_wherever_it_is_split(output in output(PIECES.len()), size in size(), seed: u64) {
        let whole = outcome(showing(size.cols, size.rows, &output));
        prop_assert_eq!(outcome(fed_in_pieces(size, output.as_bytes(), seed, true)), whole);
    }

    #[test]
    fn rows_of_text_that_are_repainted_come_out_as_cells_do(output in repainting(), size in size(), seed: u64) {
        let whole = outcome(showing(size.cols, size.rows, &output));
        prop_assert_eq!(outcome(fed_in_pieces(size, output.as_bytes(), seed, true)), whole);
    }

    #[test]
    fn rows_of_text_that_scroll_come_out_as_cells_do(output in prop_oneof![flooding(), tabulating()], size in size(), seed: u64) {
        let at_once = outcome(fed_in_pieces(size, output.as_bytes(), seed, true));
        prop_assert_eq!(outcome(fed_in_pieces(size, output.as_bytes(), seed, false)), at_once);
    }

    #[test]
    fn writes_that_wait_come_out_as_those_made_at_once(output in overwriting(), seed: u64) {
        let size = Size { cols: 40, rows: 2 };
        let whole = outcome(showing(size.cols, size.rows, &output));
        prop_assert_eq!(outcome(fed_in_pieces(size, output.as_bytes(), seed, true)), whole);
    }

    #[test]
    fn packing_a_screen_changes_nothing(before in output(PIECES.len()), after in output(PIECES.len()), size in size()) {
        let mut packed = showing(size.cols, size.rows, &before);
        let mut again = showing(size.cols, size.rows, &before);
        packed.pack();
        again.pack();
        again.make_cells();
        prop_assert_eq!(outcome(again), outcome(showing(size.cols, size.rows, &before)));
        packed.feed(after.as_bytes());
        prop_assert_eq!(outcome(packed), outcome(showing(size.cols, size.rows, before + &after)));
    }

    #[test]
    fn no_cut_pack_or_checkpoint_changes_what_any_output_shows(output in any_output(), size in size(), moments in disturbances()) {
        let steps = cut(&output, &moments);
        let [plain, disturbed] = plain_and_disturbed(size, &steps).map(outcome);
        let story: Vec<_> = steps.iter().map(|(piece, then)| (String::from_utf8_lossy(piece), then)).collect();
        let stored = |lines: &[Line]| lines.iter().map(|line| Line::store(&line.cells)).collect::<Vec<_>>();
        prop_assert_eq!(stored(&disturbed.0), stored(&plain.0), "{:?}", story);
        prop_assert_eq!((disturbed.1, disturbed.2), (plain.1, plain.2), "{:?}", story);
    }

    #[test]
    fn a_checkpoint_at_any_byte_loses_nothing(output in output(PLAIN_PIECES), size in size(), cut: prop::sample::Index) {
        let output = format!("\x1b[1;9m\x1b[?2004h{}", output.replace(['\u{200d}', '\u{fe0f}', '🇯', '🇵'], ""));
        let (before, after) = output.as_bytes().split_at(cut.index(output.len()));
        let first = showing(size.cols, size.rows, before);
        let snapshot = serde_json::from_str(&serde_json::to_string(&first.snapshot()).unwrap()).unwrap();
        let mut second = Terminal::restore(&snapshot, first.history().clone());
        second.feed(after);
        prop_assert_eq!(outcome(second), outcome(showing(size.cols, size.rows, &output)));
    }

    #[test]
    fn resizing_loses_and_doubles_nothing(output in output(PLAIN_PIECES), sizes in prop::collection::vec(size(), 2..6)) {
        let mut terminal = showing(sizes[0].cols, sizes[0].rows, &output);
        let before = lines(&mut terminal);
        for size in sizes {
            terminal.resize(size);
        }
        prop_assert_eq!(lines(&mut terminal), before);
    }

    #[test]
    fn resizing_loses_nothing_below_the_cursor(output in output(PLAIN_PIECES), up in 1..8u16, sizes in prop::collection::vec(size(), 2..6)) {
        let mut terminal = showing(sizes[0].cols, sizes[0].rows, format!("{output}\r\x1b[{up}A"));
        let before = lines(&mut terminal);
        for size in sizes {
            terminal.resize(size);
        }
        prop_assert_eq!(lines(&mut terminal), before);
    }

    #[test]
    fn a_row_that_changes_is_marked_as_changed(first in output(PIECES.len()), then in prop::sample::select(&PIECES[..]), size in size()) {
        let mut terminal = showing(size.cols, size.rows, &first);
        let (revision, before): (u64, Vec<Line>) = (terminal.revision(), (0..size.rows).map(|row| screen(&terminal).row(row)).collect());
        terminal.feed(then.as_bytes());
        terminal.make_cells();
        for (row, old) in (0..).zip(before) {
            prop_assert!(screen(&terminal).row(row) == old || screen(&terminal).row_changed_since(row, revision));
        }
    }
}
