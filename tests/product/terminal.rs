//! What passes between a pane and the user's terminal.

use std::os::unix::net::{UnixListener, UnixStream};

use alacritty_terminal::vte::ansi::{Color, NamedColor};

use crate::host::Host;
use crate::world::{World, until, until_eq};

/// A probe that has written `output`, and a terminal that shows it.
fn probe(world: &World, output: &str) -> Host {
    let host = world.terminal(&format!("new -- probe log '{output}'"), 80, 24);
    host.shows("ready");
    host
}

#[test]
fn shift_enter_reaches_a_pane_as_it_asked_and_a_plain_one_as_enter() {
    for (asks, expected) in [
        ("\x1b[>1u", "\x1b[13;2u\x1b[13;2u\x1b[27u"),
        ("\x1b[>4;2m", "\x1b[27;2;13~\x1b[27;2;13~\x1b"),
        ("", "\r\r\x1b"),
    ] {
        let world = World::new();
        let host = probe(&world, asks);
        host.send("\x1b[13;2u\x1b[27;2;13~\x1b");
        until_eq(|| world.read("log"), expected);
    }
}

#[test]
fn the_prefix_twice_and_send_keys_reach_the_pane() {
    let world = World::new();
    let host = probe(&world, "");
    host.chord("\x02");
    until_eq(|| world.read("log"), "\x02");
    world.ok("send-keys -t %0 C-c M-x Up up 'two words' Enter");
    world.ok("send-keys -t %0 -l Enter");
    until_eq(|| world.read("log"), "\x02\x03\x1bx\x1b[Auptwo words\rEnter");
}

#[test]
fn ten_megabytes_are_pasted_whole_past_a_pane_that_does_not_read() {
    let world = World::new();
    let text = "世界─│\x02d".repeat(750_000);
    let host = probe(&world, "\x1b[?2004h");
    let pid = world.pane("%0")["pid"].clone();
    crate::world::signal(&pid, rustix::process::Signal::STOP);
    let paste = format!("\x1b[200~{text}\x1b[201~");
    // In one piece, so that the terminal's own replies cannot land inside it.
    host.send(format!("{paste}\x02cecho $((6 * 7))\r"));
    host.shows("1:sh*");
    crate::world::signal(&pid, rustix::process::Signal::CONT);
    until_eq(|| world.read("log").len(), paste.len());
    assert!(world.read("log") == paste);
}

#[test]
fn mouse_and_focus_events_reach_a_pane_that_asks_in_its_own_coordinates() {
    let world = World::new();
    world.ok("new -d");
    let host = world.attach(81, 24);
    world.ok("split -t %0 --right -- probe log '\x1b[?1002;1006;1004h'");
    host.shows("ready");
    host.click(0, (45, 3));
    host.send("\x1b[O\x1b[<35;50;20M");
    until_eq(|| world.read("log"), "\x1b[<0;5;3M\x1b[<0;5;3m\x1b[O");
}

#[test]
fn copies_titles_cursor_shapes_bells_and_notifications_reach_the_terminal() {
    let world = World::new();
    let host = probe(&world, "\x1b]52;c;aGk=\x07\x1b]52;c;?\x07\x1b]2;a;b\x07\x1b[5 q\x1b]9;built\x07\x1b[?2026$p");
    for sequence in ["\x1b]52;c;aGk=\x07", "\x1b]2;a;b\x07", "\x1b[5 q", "\x1b]9;built\x1b\\"] {
        host.receives(sequence);
    }
    until_eq(|| world.read("log"), "\x1b[?2026;2$y");
    assert!(!host.received().contains("52;c;?"));
    world.ok("new-window -d -t %0 -- probe other '\x07'");
    host.shows("1:probe!");
}

#[test]
fn a_link_survives_scrolling_and_attaching_again() {
    let world = World::new();
    let host = probe(&world, &format!("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\{}", "\r\n".repeat(30)));
    drop(host);
    let host = world.attach(80, 24);
    host.chord("\x1b[5~");
    assert_eq!(host.cell(host.find("link")).hyperlink().unwrap().uri(), "https://example.com");
}

#[test]
fn a_frame_that_is_never_finished_is_drawn_in_the_end() {
    let world = World::new();
    probe(&world, "\x1b[?2026h\x1b[2J").shows("ready");
}

#[test]
fn a_late_background_colour_is_never_typed_and_is_known_while_detached() {
    let world = World::new();
    let host = probe(&world, "");
    host.receives("\x1b]11;?");
    host.send("\x1b]11;rgb:ffff/ffff/ffff\x1b\\x\x02d");
    host.exit_status();
    world.ok("new -d -- probe later '\x1b]11;?\x07'");
    until_eq(|| [world.read("log"), world.read("later")], ["x", "\x1b]11;rgb:ffff/ffff/ffff\x07"]);
}

#[test]
fn a_storm_of_resizes_ends_at_the_right_size_and_a_menu_resizes_nothing() {
    let world = World::new();
    let host = probe(&world, "");
    let server = world.json("status")["pid"].clone();
    // The storm waits in the socket, so that a busy machine cannot stretch it into separate resizes.
    crate::world::signal(&server, rustix::process::Signal::STOP);
    for cols in 81..=110 {
        host.resize(cols, 24);
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    crate::world::signal(&server, rustix::process::Signal::CONT);
    until_eq(|| world.pane("%0")["cols"].clone(), 110);
    host.chord(">");
    host.shows("Split right");
    host.send("qx");
    until_eq(|| world.read("log"), "x");
    assert!(until(|| world.read("log.winch").len(), |&count| count > 0) <= 2);
}

#[test]
fn emoji_of_disputed_width_leave_the_border_in_its_column_and_nothing_behind() {
    let world = World::new();
    world.ok("new -d -- 'read _; echo \"⚠\u{fe0f} 👨\u{200d}👩\u{200d}👧\u{200d}👦 🇯🇵 end\"; read _; printf \"\\033[2J\\033[Hclean\"; cat'");
    let host = world.attach(61, 10);
    world.ok("split -t %0 --right -d");
    world.type_line("%0", "");
    host.shows("end");
    assert_eq!((host.cell((9, 2)).c, host.cell((30, 2)).c), ('e', '│'));
    world.type_line("%0", "");
    assert_eq!(host.shows("clean").lines().nth(2).unwrap().trim(), "│");
}

#[test]
fn an_old_panes_ssh_agent_is_the_latest_clients() {
    let mut world = World::new();
    world.set("SSH_AUTH_SOCK", world.path("first"));
    world.ok("new -d -- 'echo $SSH_AUTH_SOCK; cat'");
    let _agent = UnixListener::bind(world.path("second")).unwrap();
    world.set("SSH_AUTH_SOCK", world.path("second"));
    let _host = world.attach(120, 24);
    UnixStream::connect(world.shows("%0", "/").lines().next().unwrap()).unwrap();
}

#[test]
fn colours_are_reduced_for_a_terminal_that_lacks_them_and_no_color_leaves_only_the_panes() {
    let mut world = World::new();
    world.env.remove("COLORTERM");
    let host = probe(&world, "\x1b[38;2;255;0;0m");
    assert!(host.received().contains("38;5;196") && !host.received().contains("8;2;"));
    world.set("TERM", "xterm");
    world.set("NO_COLOR", "1");
    let plain = world.attach(80, 24);
    assert!(
        plain.cell((0, 0)).fg == Color::Named(NamedColor::BrightRed)
            && plain.cell((20, 23)).bg == plain.cell((20, 10)).bg
    );
}

#[test]
fn a_pane_gets_a_term_that_the_host_knows_and_none_of_the_outer_multiplexer() {
    let mut world = World::new();
    world.set("TMUX", "outer");
    world.ok("new -d -- 'echo $(tput colors) ${TMUX-unset} $TERM_PROGRAM; cat'");
    world.shows("%0", "256 unset orca-tui");
}

#[test]
fn ctrl_c_gives_up_on_a_host_that_an_attached_client_went_to() {
    let world = World::new();
    world.script("ssh", r"[ -e ~/reached ] || { : > ~/reached; printf '\033[?1049h'; }; exit 255");
    world.configure("[keys]\nH = '--remote there attach'");
    world.ok("new -d");
    let host = world.attach(80, 24);
    host.chord("H");
    host.shows("reconnecting to there");
    host.send("\x03");
    assert_ne!(host.exit_status(), 0);
    assert!(!host.screen().contains("failed"), "{}", host.screen());
}
