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
