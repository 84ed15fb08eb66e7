//! Moving windows, and what can be done with panes' input and output.

use std::os::unix::fs::PermissionsExt;

use super::{attach, world};
use crate::world::{World, until, until_eq};

fn windows(world: &World) -> String {
    world.ok("tmux list-windows -a -F '#S:#I=#W'").replace('\n', " ")
}

#[test]
fn windows_move_swap_and_close_their_gaps() {
    let world = world("renumber_windows = true");
    world.ok("tmux renamew a \\; neww -n b \\; neww -n c \\; new -d -s web -n d");
    world.ok("swap-window -t api:a --with api:c");
    assert_eq!(windows(&world), "api:0=c api:1=b api:2=a web:0=d");
    world.fails("move-window -t api:b --to web:0", 1, "index in use");
    let host = world.terminal("attach -t api:b", 80, 24);
    host.shows("1:b*");
    world.ok("move-window -t api:b --to web:7");
    assert_eq!(windows(&world), "api:0=c api:1=a web:0=d web:7=b");
    host.hides(":b");
    world.ok("kill -t api:0");
    world.ok("move-window -t api:0 --to web");
    assert_eq!(windows(&world), "web:0=d web:1=a web:7=b");
    host.shows("web  0:d  1:a*");
}

#[test]
fn sync_types_and_pastes_into_every_pane_and_says_so() {
    let world = world("");
    world.ok("split");
    let host = attach(&world);
    world.ok("sync on");
    host.shows("sync");
    host.send("echo \x1b[200~pane\x1b[201~-$ORCA_PANE\r");
    world.shows("%0", "pane-%0");
    world.shows("%1", "pane-%1");
    world.ok("sync");
    host.hides("sync");
    host.send("echo alone\r");
    world.shows("%1", "alone");
    assert!(!world.ok("capture -t %0").contains("alone"));
}

#[test]
fn a_pipe_outlasts_a_crash_and_never_holds_its_pane_up() {
    let world = world("");
    world.ok("pipe -t %0 -- 'cat > copy; echo > closed'");
    world.type_line("%0", "echo before$((1+1))");
    until(|| world.read("copy"), |copy| copy.contains("before2"));
    world.crash_server();
    world.type_line("%0", "echo after$((1+1))");
    until(|| world.read("copy"), |copy| copy.contains("after2"));
    world.ok("pipe -t %0");
    until_eq(|| world.path("closed").exists(), true);

    world.ok("pipe -t %0 -- 'until [ -e over ]; do sleep 0.1; done; cat > all'");
    world.type_line("%0", "seq 50000; echo end$((1+1))");
    world.shows("%0", "end2");
    world.ok("pipe -t %0");
    world.write("over", "");
    until(|| world.read("all"), |all| all.contains("\n49999\r\n50000\r\nend2"));
}

#[test]
fn search_finds_text_in_every_history_and_a_key_goes_there() {
    let world = world("");
    world.type_line("%0", "echo Needle$((1+1)); seq 100");
    world.shows("%0", "100\n");
    world.ok("new-window");
    assert_eq!(world.column("search needle2", "/pane"), ["%0"]);
    assert!(world.column("search NEEDLE2", "/pane").is_empty());
    let host = attach(&world);
    host.chord("fneedle2\r");
    host.shows("api:0 %0");
    host.send("\r");
    assert!(host.shows("copy ").contains("Needle2"));
    world.ok("clear-history -t %0");
    assert!(world.column("search needle2", "/pane").is_empty());
}

#[test]
fn named_buffers_are_kept_apart_from_copies() {
    let world = world("");
    world.ok("buffer set copied");
    assert_eq!(world.run_with_input("tmux load-buffer -b greeting -", "echo hi$((1+1))\n").status, 0);
    assert_eq!(world.ok("buffer show"), "copied");
    world.ok("tmux paste-buffer -d -b greeting -t %0");
    world.shows("%0", "hi2");
    world.fails("paste --buffer greeting -t %0", 1, "no buffer greeting");
}

#[test]
fn history_is_on_disk_only_if_asked_for_and_only_while_its_pane_is_open() {
    let world = world("");
    world.type_line("%0", "echo secret$((1+1))");
    world.shows("%0", "secret2");
    world.ok("kill-server");
    assert!(!world.state("scrollback").exists());

    world.configure("save_scrollback = true");
    world.ok("start-server");
    world.ok("new-window");
    world.type_line("%0", "echo kept$((1+1)); seq 100");
    world.shows("%0", "100\n");
    let file = world.state("scrollback/0");
    until_eq(|| file.exists(), true);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    world.ok("kill-server");
    world.ok("start-server");
    assert_eq!(world.column("search kept2", "/pane"), ["%0"]);
    world.ok("kill -t %0");
    until_eq(|| file.exists(), false);
}

#[test]
fn the_marked_pane_is_the_one_that_joins_and_a_mirrored_layout_keeps_its_main_pane() {
    let world = world("[main_pane]\nwidth = 20");
    world.ok("new-window");
    let host = attach(&world);
    host.chord("M");
    host.shows("Marked %1");
    world.ok("tmux join-pane -t %0");
    let panes = || world.ok("tmux list-panes -a -F '#D#{?pane_marked,M,}:#{pane_width}'").replace('\n', " ");
    for _ in 0..2 {
        world.ok("layout main-vertical-mirrored");
        assert_eq!(panes(), "%1M:59 %0:20");
    }
    world.ok("tmux select-pane -M \\; select-layout main-vertical");
    assert_eq!(panes(), "%0:20 %1:59");
}
