//! Floating panes.

use super::{attach, world};
use crate::world::until_eq;

#[test]
fn a_popup_takes_the_keys_and_gives_its_status_also_through_an_upgrade() {
    let world = world("");
    let host = attach(&world);
    let line = "popup --width 40 --height 10 --title Ask -- 'stty size; read status; exit $status'";
    let popup = world.command(line).spawn().unwrap();
    assert_eq!(host.find("8 38"), (21, 7));
    world.fails("popup -- true", 1, "has a popup already");
    assert_eq!(world.column("panes", "/id"), ["%0"]);
    world.ok("upgrade");
    world.type_line("%0", "seq 100 130");
    assert!(host.shows("130").contains("8 38"));
    host.send("42\r");
    assert_eq!(popup.wait_with_output().unwrap().status.code(), Some(42));
    host.hides("Ask");
}

#[test]
fn a_popup_closes_at_a_key_with_its_caller_and_with_its_window_and_is_never_restored() {
    let world = world("[keys]\nP = 'popup --title Scratch'");
    let host = attach(&world);
    host.chord("P");
    host.shows("Scratch");
    host.chord("x");
    host.hides("Scratch");

    let mut caller = world.command("popup --title Second").spawn().unwrap();
    host.shows("Second");
    caller.kill().unwrap();
    caller.wait().unwrap();
    host.hides("Second");

    world.ok("new-window");
    let caller = world.command("popup --title Third").spawn().unwrap();
    host.shows("Third");
    world.ok("kill -t api:1");
    assert_eq!(caller.wait_with_output().unwrap().status.code(), Some(129));

    host.chord("P");
    host.shows("Scratch");
    world.ok("rename -t %0 saved");
    world.power_cut();
    world.ok("start-server");
    until_eq(|| world.column("panes", "/name"), ["saved"]);
    assert!(!attach(&world).screen().contains("Scratch"));
}

#[test]
fn a_session_opens_inside_a_popup_and_from_a_pane_takes_its_client_along() {
    let world = world("[keys]\nT = \"display-popup -E -T Scratch 'tmux new -A -s scratch'\"");
    let host = attach(&world);
    let sessions = || world.ok("tmux list-clients -F '#S'").replace('\n', " ");
    for _ in 0..2 {
        host.chord("T");
        host.shows("scratch  0:");
        assert_eq!(sessions(), "api scratch");
        host.chord("(");
        host.shows("This popup is in");
        host.chord("d");
        host.hides("Scratch");
        assert_eq!(sessions(), "api");
    }
    host.send("orca-tui new -s web; echo back$?\r");
    world.shows("%0", "back0");
    assert_eq!(sessions(), "web");
}

#[test]
fn a_popup_that_stays_after_its_command_closes_at_escape() {
    let world = world("[keys]\nG = \"display-popup 'echo hello'\"");
    let host = attach(&world);
    host.chord("G");
    host.shows("Any key closes");
    host.send("\x1b");
    host.hides("hello");
}
