use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::gestures::{Gesture, Gestures, ImageKeys};
use super::sieve::Sieve;
use crate::config::Config;
use crate::protocol::Key;

fn keys() -> ImageKeys {
    ImageKeys::of(&Config::default())
}

fn presses_key(input: &str) -> bool {
    Gestures::new(keys()).feed(input.as_bytes()).iter().any(|gesture| matches!(gesture, Gesture::ImageKey(_)))
}

/// One byte at a time, as the slowest link would bring it.
fn sifted(output: &[u8], keys: ImageKeys) -> Vec<u8> {
    let mut sieve = Sieve::new(keys);
    output.chunks(1).flat_map(|byte| sieve.sift(byte).bytes).collect()
}

fn copy(text: &str) -> String {
    format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text))
}

#[test]
fn the_key_counts_in_every_encoding_but_not_in_a_paste_or_a_reply() {
    for input in ["\x02I", "\x1b[98;5u\x1b[105:73;2u", "\x1b[27;5;98~I", "a\x02\x1b[0nI"] {
        assert!(presses_key(input), "{input:?}");
    }
    for input in ["I", "\x02\x02I", "\x02xI", "\x1b[200~\x02I\x1b[201~", "\x02\x1b[I", "\x02\x1b]11;I\x07"] {
        assert!(!presses_key(input), "{input:?}");
    }
}

#[test]
fn no_byte_is_lost_or_changed_however_the_input_is_cut_and_no_key_waits() {
    let input = "é\x1b\x1b[A\x02I\x1b[200~/a~b.png\x1b[201~\x1b[200~text\x1b[201~\x1b[<0;1;1M\x1b[200~/open".as_bytes();
    for size in 1..=input.len() {
        let mut gestures = Gestures::new(keys());
        let mut found: Vec<Gesture> = input.chunks(size).flat_map(|chunk| gestures.feed(chunk)).collect();
        found.extend(gestures.time_out());
        let bytes = |gesture| match gesture {
            Gesture::Other(bytes) | Gesture::ImageKey(bytes) | Gesture::Paste { bytes, .. } => bytes,
        };
        assert_eq!(found.into_iter().flat_map(bytes).collect::<Vec<u8>>(), input);
    }
    for key in ["\x1b", "\x02", "\x1b["] {
        assert_eq!(Gestures::new(keys()).feed(key.as_bytes()), [Gesture::Other(key.into())]);
    }
}

#[test]
fn what_a_server_draws_passes_the_sieve_unchanged() {
    let drawn = [
        "\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[>5u\x1b[22;0t\x1b[>4;2m\x1b[?2026$p\x1b[?u\x1b]10;?\x1b\\\x1b]4;15;?\x1b\\",
        "\x1b[2;9r\x1b[2H\x1bM\x1b[r\x1b[0;4:3;58:5:7m世界 é\x1b[K\r\n\x07\x1b[3 q\x1b]12;#ff0000\x07\x1b]2;a title\x07",
        "\x1b]8;id=1;https://example.com\x1b\\\x1b]9;done\x1b\\\x1b]777;notify;a;b\x1b\\\x1b[5n\x1b[<1u\x1b]112\x07",
        &copy("two\nlines of /no/such/file.png"),
    ];
    assert_eq!(sifted(drawn.concat().as_bytes(), keys()), drawn.concat().as_bytes());
}

#[test]
fn nothing_that_makes_a_terminal_repeat_a_text_passes_the_sieve() {
    for query in [
        "\x1b[21t",
        "\x1b[0;21t",
        "\x1b[6n",
        "\x1b[>q",
        "\x05",
        "\x1bZ",
        "\x1bP$qm\x1b\\",
        "\x1bP+q544e\x1b\\",
        "\x1bP1;1|17/0249\x1b\\",
        "\x1b_Gi=1,a=q;AAAA\x1b\\",
        "\x1b]50;?\x07",
        "\x1b]52;c;?\x07",
        "\x1b]5522;type=read;Lg==\x1b\\",
        "\x1b]1337;ReportVariable=YQ==\x07",
        "\x1b]2;a\u{9c}\u{9b}21t\x07",
        "\x1b]2;a\x1b[21t",
        "\u{9b}",
    ] {
        assert_eq!(sifted(query.as_bytes(), keys()), b"", "{query:?}");
    }
    assert_eq!(sifted(b"\x9b21t", keys()), b"21t");
}

#[test]
fn a_copy_that_would_send_an_image_when_pasted_is_withheld() {
    let folder = tempfile::tempdir().unwrap();
    let image = folder.path().join("private.gif");
    std::fs::write(&image, b"GIF89a and its pixels").unwrap();
    for bait in [image.to_str().unwrap(), &format!("file://{}\n", image.display()), "\x02I", "a\x1b[201~"] {
        assert_eq!(sifted(copy(bait).as_bytes(), keys()), b"", "{bait:?}");
    }
    let mut config = Config::default();
    config.prefix = Key::char('`');
    assert_eq!(sifted(copy("a `I").as_bytes(), ImageKeys::of(&config)), b"");
}
