use super::*;
use crate::protocol::Code;
use crate::terminal::{Modes, Mouse, MouseEncoding};

fn key(name: &str) -> Key {
    name.parse().unwrap()
}

fn decoded(bytes: &str) -> Vec<ClientInput> {
    Decoder::default().feed(bytes.as_bytes())
}

fn kitty(flags: u8) -> Modes {
    Modes { kitty_stacks: [vec![flags], Vec::new()], ..Modes::default() }
}

fn other_keys(level: u8) -> Modes {
    Modes { modify_other_keys: level, ..Modes::default() }
}

#[test]
fn all_three_encodings_decode_to_the_same_keys() {
    let spellings = [
        ("S-Enter", &["\x1b[13;2u", "\x1b[27;2;13~"][..]),
        ("C-b", &["\x02", "\x1b[98;5u", "\x1b[27;5;98~", "\x1b[98;69u", "\x1b[1080::98;5u"]),
        ("M-x", &["\x1bx", "\x1b[120;3u", "\x1b[27;3;120~"]),
        ("K", &["K", "\x1b[107:75;2u", "\x1b[27;2;75~"]),
        ("%", &["%", "\x1b[53:37;2u", "\x1b[27;2;37~"]),
        ("C-^", &["\x1e", "\x1b[54:94;6u", "\x1b[27;6;94~"]),
        ("C-Delete", &["\x1b[3;5~", "\x1b[3^"]),
        ("S-Up", &["\x1b[1;2A", "\x1b[a"]),
        ("Up", &["\x1b[A", "\x1bOA"]),
        ("C-Left", &["\x1b[1;5D"]),
        ("M-Left", &["\x1b[1;3D", "\x1b\x1b[D"]),
        ("Home", &["\x1b[H", "\x1b[1~", "\x1bOH", "\x1b[7~"]),
        ("BTab", &["\x1b[Z", "\x1b[9;2u"]),
        ("Enter", &["\r", "\x1b[57414u", "\x1bOM"]),
        ("Escape", &["\x1b[27u"]),
        ("F5", &["\x1b[15~"]),
        ("世", &["世"]),
    ];
    for (name, sequences) in spellings {
        for bytes in sequences {
            let is_it = matches!(decoded(bytes)[..], [ClientInput::Key(one) | ClientInput::Spelled(one, _)] if one == key(name));
            assert!(is_it, "{bytes:?}");
        }
    }
}

#[test]
fn each_pane_gets_keys_as_it_asked() {
    let modes = [Modes::default(), other_keys(1), other_keys(2), kitty(1)];
    let table = [
        ("S-Enter", ["\r", "\x1b[27;2;13~", "\x1b[27;2;13~", "\x1b[13;2u"]),
        ("C-c", ["\x03", "\x03", "\x1b[27;5;99~", "\x1b[99;5u"]),
        ("M-X", ["\x1bX", "\x1bX", "\x1b[27;3;88~", "\x1b[120;4u"]),
        ("Escape", ["\x1b", "\x1b", "\x1b", "\x1b[27u"]),
        ("BTab", ["\x1b[Z", "\x1b[Z", "\x1b[Z", "\x1b[9;2u"]),
        ("Home", ["\x1b[1~", "\x1b[1~", "\x1b[1~", "\x1b[H"]),
        ("A", ["A"; 4]),
        ("Enter", ["\r"; 4]),
        ("S-Up", ["\x1b[1;2A"; 4]),
    ];
    for (name, expected) in table {
        assert_eq!(modes.each_ref().map(|modes| encode_key(key(name), modes)), expected, "{name}");
    }
    assert_eq!(encode_key(key("Up"), &Modes { application_cursor: true, ..Modes::default() }), "\x1bOA");
    assert_eq!(encode_key(key("A"), &kitty(0b11101)), "\x1b[97:65;2;65u");
}

#[test]
fn every_legacy_byte_reaches_a_plain_pane_unchanged() {
    for byte in (0..0x80u8).filter(|&byte| byte != 0x1b) {
        let [ClientInput::Key(key)] = Decoder::default().feed(&[byte])[..] else { panic!("{byte}") };
        assert_eq!(encode_key(key, &Modes::default()).as_bytes(), [byte]);
    }
}

#[test]
fn a_sequence_cut_after_any_byte_from_the_second_on_waits_and_stays_one_input() {
    for sequence in ["\x1b[<35;50;20M", "\x1b[27;2;13~", "\x1bOA", "\x1b]11;rgb:ffff/ffff/ffff\x1b\\", "\x1b[?2026;2$y"]
    {
        for cut in 2..sequence.len() {
            let mut decoder = Decoder::default();
            assert_eq!(decoder.feed(&sequence.as_bytes()[..cut]), []);
            // The start that may be a key with Alt has a longer wait of its own.
            assert!(!decoder.holds_lone_escape() && (cut <= 4 || !decoder.holds_alt_key()), "{sequence:?} at {cut}");
            assert!(decoder.holds_alt_key() || decoder.time_out().is_empty(), "{sequence:?} at {cut}");
            assert_eq!(decoder.feed(&sequence.as_bytes()[cut..]), decoded(sequence));
        }
    }
}

#[test]
fn what_cannot_be_a_sequence_is_an_alt_key_and_typing() {
    assert_eq!(decoded("\x1b]1 \x1b[x"), ["M-]", "1", "Space", "M-[", "x"].map(|name| ClientInput::Key(key(name))));
}

#[test]
fn only_a_lone_escape_times_out() {
    let mut decoder = Decoder::default();
    assert_eq!(decoder.feed(b"\x1b"), []);
    assert_eq!(decoder.time_out(), [ClientInput::Key(Key::plain(Code::Escape))]);
}

#[test]
fn a_paste_is_only_text_wherever_it_is_cut() {
    let text = "世界─\x02d\x1b[A\x1b[201x".repeat(40);
    for piece in [1, 2, 5, 1021] {
        let mut decoder = Decoder::default();
        let inputs: Vec<ClientInput> = format!("\x1b[200~{text}\x1b[201~")
            .as_bytes()
            .chunks(piece)
            .flat_map(|bytes| decoder.feed(bytes))
            .collect();
        let [ClientInput::PasteStart, parts @ .., ClientInput::PasteEnd] = &inputs[..] else { panic!("{inputs:?}") };
        let bytes: Vec<u8> = parts
            .iter()
            .flat_map(|part| if let ClientInput::Pasted(bytes) = part { bytes.clone() } else { panic!("{part:?}") })
            .collect();
        assert_eq!(bytes, text.as_bytes());
    }
}

#[test]
fn text_cannot_end_its_own_paste() {
    let modes = Modes { bracketed_paste: true, ..Modes::default() };
    assert_eq!(encode_paste("a\x1b[201~\r\nb\x03", &modes), b"\x1b[200~a[201~\rb\x1b[201~");
}

#[test]
fn a_pane_gets_only_the_mouse_events_that_it_asked_for() {
    let event = |bytes| if let [ClientInput::Mouse(event)] = decoded(bytes)[..] { event } else { panic!() };
    let release = event("\x1b[<0;5;6m");
    let drag = event("\x1b[<32;5;6M");
    let modes = |mouse, mouse_encoding| Modes { mouse, mouse_encoding, ..Modes::default() };
    assert_eq!(encode_mouse(release, &modes(Mouse::Clicks, MouseEncoding::Sgr)), b"\x1b[<0;5;6m");
    assert_eq!(encode_mouse(release, &modes(Mouse::Clicks, MouseEncoding::Bytes)), b"\x1b[M#%&");
    assert_eq!(encode_mouse(drag, &modes(Mouse::Clicks, MouseEncoding::Sgr)), b"");
    assert_eq!(encode_mouse(drag, &modes(Mouse::Drags, MouseEncoding::Sgr)), b"\x1b[<32;5;6M");
}

#[test]
fn a_sequence_that_never_ends_is_dropped() {
    let mut decoder = Decoder::default();
    assert_eq!(decoder.feed(format!("\x1b[{}", "1".repeat(5000)).as_bytes()), []);
    assert_eq!(decoder.feed(b"a"), [ClientInput::Key(key("a"))]);
}
