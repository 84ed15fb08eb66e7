//! Targets for what comes from a terminal, a pane, a socket or the last server.

use serde::de::DeserializeOwned;

use crate::input::{ClientInput, Decoder, encode_key, encode_mouse};
use crate::protocol::command::Order;
use crate::protocol::message::{FromClient, FromServer};
use crate::protocol::wire::{self, Frame, Inbox};
use crate::protocol::{Mods, Size};
use crate::server::{LeftJournal, LeftTerminal};
use crate::store::MemoryFile;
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
    read_all(&mut terminal);
    assert!(!terminal.take_signals().contains(&Signal::ScreenLost));
}

fn read_all(terminal: &mut Terminal) {
    let mut reader = LineReader::new(terminal.freeze(true));
    for line in reader.lines().take(1000).map(|number| reader.line(number)) {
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

/// The first byte is the length of the pieces in which the rest arrives. A line of it is a message, and so is a raw frame.
pub fn wire(data: &[u8]) {
    let Some((&piece, bytes)) = data.split_first() else { return };
    let mut framed = Vec::new();
    for line in bytes.split(|&byte| byte == b'\n') {
        wire::put_bytes(&mut framed, 0, line);
    }
    for stream in [bytes, &framed] {
        let whole = frames::<FromClient>(stream, stream.len());
        assert!(frames::<FromClient>(stream, piece.into()) == whole);
        for message in whole {
            if let FromClient::Request(request) = message {
                // Any answer will do.
                let _ = Order::parse(&request.args);
            }
        }
        frames::<FromServer>(stream, piece.into());
    }
}

fn frames<M: DeserializeOwned>(stream: &[u8], piece: usize) -> Vec<M> {
    let mut inbox = Inbox::default();
    let mut messages = Vec::new();
    for bytes in stream.chunks(piece.max(1)) {
        inbox.push(bytes);
        loop {
            match inbox.next() {
                Ok(Some(Frame::Message(message))) => messages.push(message),
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) => return messages,
            }
        }
    }
    messages
}

/// Each line is a record of a pane's journal: its kind as a digit, then its bytes. Those that begin with `{` are compressed.
pub fn checkpoint(data: &[u8]) {
    let mut file = MemoryFile::create().unwrap();
    for (kind, bytes) in data.split(|&byte| byte == b'\n').filter_map(<[u8]>::split_first) {
        let record = if bytes.starts_with(b"{") { lz4_flex::compress_prepend_size(bytes) } else { bytes.into() };
        file.append(kind % 8, &[&record]).unwrap();
    }
    let Some(journal) = LeftJournal::read(file.share().unwrap()) else { return };
    let Some(LeftTerminal { mut terminal, .. }) = journal.terminal(50) else { return };
    read_all(&mut terminal);
    terminal.feed("a\tb\u{fe0f}\x1b8\x1b[2b\r\n\n\n".as_bytes());
    terminal.resize(Size { cols: 7, rows: 9 });
    terminal.pack();
    read_all(&mut terminal);
}
