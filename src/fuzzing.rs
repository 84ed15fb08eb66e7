//! What the targets in `tests/fuzz` run. Only `cargo fuzz` builds this as public.

use crate::input::{ClientInput, Decoder, encode_key, encode_mouse};
use crate::protocol::{Mods, Size};
use crate::terminal::{LineReader, Modes, Mouse, Signal, Terminal};

/// The first two bytes are a size. Later, 0xfe resizes and 0xfd restores from a checkpoint.
pub fn pane_output(data: &[u8]) {
    let size = |cols: u8, rows: u8| Size { cols: u16::from(cols % 24), rows: u16::from(rows % 8) };
    let [cols, rows, output @ ..] = data else { return };
    let mut terminal = Terminal::new(size(*cols, *rows), 50);
    for piece in output.split_inclusive(|byte| matches!(byte, 0xfd | 0xfe)) {
        let (mark, piece) = piece.split_last().filter(|(mark, _)| matches!(mark, 0xfd | 0xfe)).unwrap_or((&0, piece));
        terminal.feed(piece);
        assert!(!terminal.take_signals().contains(&Signal::ScreenLost));
        match mark {
            0xfe => terminal.resize(size(piece.len() as u8, piece.first().copied().unwrap_or(3))),
            0xfd => terminal = Terminal::restore(&terminal.snapshot(), terminal.history().clone()),
            _ => terminal.release_frame(),
        }
    }
    let mut reader = LineReader::new(terminal.freeze(true));
    assert!(!terminal.take_signals().contains(&Signal::ScreenLost));
    for line in reader.lines().map(|number| reader.line(number)) {
        assert!(!line.text().contains(char::is_control));
    }
    let cells = terminal.screen().rows().flat_map(|row| row.cells);
    assert!(!cells.into_iter().any(|cell| cell.text.contains(char::is_control)));
}

/// The first byte is the length of the pieces in which the rest arrives.
pub fn client_input(data: &[u8]) {
    let Some((&piece, bytes)) = data.split_first() else { return };
    let modes = Modes {
        kitty_stacks: [vec![piece & 31], Vec::new()],
        modify_other_keys: piece % 3,
        mouse: Mouse::Motion,
        ..Modes::default()
    };
    let mut decoder = Decoder::default();
    for input in
        bytes.chunks(usize::from(piece).max(1)).flat_map(|bytes| [decoder.feed(bytes), decoder.time_out()].concat())
    {
        match input {
            ClientInput::Key(key) => assert!(!encode_key(key, &modes).is_empty() || key.mods.contains(Mods::SUPER)),
            ClientInput::Mouse(event) => assert!(!encode_mouse(event, &modes).is_empty()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn seeded_mixtures_of_the_dictionary_pass_both_targets() {
        let unescape = |word: &str| -> Vec<u8> {
            let mut pieces = word.split("\\x");
            let first = pieces.next().unwrap().as_bytes().to_vec();
            let escaped =
                |piece: &str| [&[u8::from_str_radix(&piece[..2], 16).unwrap()], &piece.as_bytes()[2..]].concat();
            [first, pieces.flat_map(escaped).collect()].concat()
        };
        let lines = include_str!("../tests/fuzz/sequences.dict").lines();
        let words: Vec<Vec<u8>> =
            lines.filter_map(|line| line.strip_prefix('"')?.strip_suffix('"')).map(unescape).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut piece =
                || if random.bool() { words[random.usize(..words.len())].clone() } else { vec![random.u8(..)] };
            let input: Vec<u8> = (0..60).flat_map(|_| piece()).collect();
            super::pane_output(&input);
            super::client_input(&input);
        }
    }
}
