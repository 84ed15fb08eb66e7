use super::*;

const INSIDE: &str = "\x1b]52;c;aGk=\x07\x1b]9;done\x1b\\\x1b]7501;idle\x1b\\é\x1b[6n\x1b_Gi=1;AAAA\x1b\\";

fn wrapped(inside: &str) -> String {
    format!("\x1bPtmux;{}\x1b\\", inside.replace('\x1b', "\x1b\x1b"))
}

/// The first row, the signals and the replies, with a change of servers at `cut`.
fn outcome(output: &str, unwraps: bool, cut: usize) -> (String, Vec<Signal>, Vec<u8>) {
    let (before, after) = output.as_bytes().split_at(cut);
    let mut first = sized(20, 2);
    first.set_unwraps_passthrough(unwraps);
    first.feed(before);
    first.pack();
    let mut second = restored(&mut first);
    second.feed(after);
    let signals = [first.take_signals(), second.take_signals()].concat();
    let replies = [first.take_replies(), second.take_replies()].concat();
    (rows(&second).remove(0), signals, replies)
}

#[test]
fn what_is_unwrapped_counts_as_written_directly_wherever_it_is_cut() {
    let signals = vec![Signal::Copy(b"hi".into()), Signal::Notification("done".into()), Signal::Status("idle".into())];
    let expected = ("aéb".into(), signals, b"\x1b[1;3R".into());
    let in_two = wrapped(&INSIDE[..9]) + &wrapped(&INSIDE[9..]);
    let in_a_frame = format!("\x1b[?2026h{}\x1b[?2026l", wrapped(INSIDE));
    for middle in [INSIDE.into(), wrapped(INSIDE), in_two, in_a_frame, wrapped(&wrapped(INSIDE))] {
        let output = format!("a{middle}b");
        for cut in 0..=output.len() {
            assert_eq!(outcome(&output, true, cut), expected, "{output:?} cut at {cut}");
        }
    }
}

#[test]
fn a_wrapper_is_dropped_whole_unless_unwrapping_is_on() {
    assert_eq!(showing(20, 2, wrapped(INSIDE)).take_signals(), []);
    let output = format!("a{}b", wrapped(&format!("{INSIDE}\x1b[?2026htext\r\n")));
    for cut in 0..=output.len() {
        assert_eq!(outcome(&output, false, cut), ("ab".into(), Vec::new(), Vec::new()), "cut at {cut}");
    }
}

#[test]
fn a_wrapper_that_never_ends_gives_way_to_the_next_sequence_or_program() {
    assert_eq!(rows(&showing(20, 1, "\x1bPtmux;\x1b\x1b_GAAAA\x1b[1m$")), ["$"]);
    let mut terminal = showing(20, 1, "\x1bPtmux;AAAA\x1b");
    terminal.begin_anew(false);
    terminal.feed(b"new");
    assert_eq!(rows(&terminal), ["new"]);
}
