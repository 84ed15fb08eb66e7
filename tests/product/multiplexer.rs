//! Sessions, windows and panes, by key, mouse and command.

use serde_json::{Value, json};

use crate::host::Host;
use crate::world::{World, until, until_eq};

fn attached(cols: u16, rows: u16) -> (World, Host) {
    let world = World::new();
    world.ok("new -d -s api");
    let host = world.attach(cols, rows);
    (world, host)
}

fn focused(world: &World) -> usize {
    world.column("panes -t api:0", "/focused").iter().position(|focused| *focused == true).unwrap()
}

fn sizes(world: &World) -> Value {
    world.json("panes").as_array().unwrap().iter().map(|pane| json!([pane["cols"], pane["rows"]])).collect()
}

#[test]
fn tmuxs_keys_split_focus_resize_zoom_and_close() {
    let (world, host) = attached(81, 25);
    host.chord("%\x02\"");
    until_eq(|| sizes(&world), json!([[40, 23], [40, 11], [40, 11]]));
    for (keys, place) in [("\x1b[A", 1), ("o", 2), ("o", 0), (";", 2), ("q1", 1)] {
        host.chord(keys);
        until_eq(|| focused(&world), place);
    }
    host.chord("\x1b[1;3D\x1b[1;5B");
    until_eq(|| sizes(&world), json!([[35, 23], [45, 12], [45, 10]]));
    host.chord("z");
    until_eq(|| sizes(&world)[1].clone(), json!([81, 23]));
    host.chord("z\x02{");
    until_eq(|| world.column("panes", "/id"), ["%1", "%0", "%2"]);
    host.chord("x");
    host.shows("Close the pane");
    host.send("n\x02xy");
    until_eq(|| world.column("panes", "/id"), ["%0", "%2"]);
}

#[test]
fn tmuxs_keys_make_name_and_change_windows_and_sessions() {
    let (world, host) = attached(80, 24);
    host.chord("c\x02,\x15tests\r\x02c\x02,\x15logs\r\x02$\x15web\r");
    host.shows(" web  0:sh  1:tests  2:logs*");
    for (key, current) in [
        ("n", "0:sh*"),
        ("p", "2:logs*"),
        ("1", "1:tests*"),
        ("l", "2:logs*"),
        ("&y", "1:tests*"),
        ("wweb:0\r", "0:sh*"),
    ] {
        host.chord(key);
        host.shows(current);
    }
    world.ok("new -d -s other");
    host.chord("soth\r");
    host.shows(" other ");
    host.chord("L");
    host.shows(" web ");
}

#[test]
fn commands_arrange_panes_and_print_only_the_new_id() {
    let world = World::new();
    assert_eq!(
        ["new -d -s api -x 101 -y 41", "split -t api --right --name b", "new-window -t api"]
            .map(|line| world.run(line).stdout),
        ["%0\n", "%1\n", "%2\n"]
    );
    world.ok("join -t %2 --to b --down");
    world.ok("layout -t api even-horizontal");
    world.ok("resize -t %0 -x 20");
    assert_eq!(world.column("panes", "/cols"), [20, 46, 33]);
    world.ok("swap -t %0 --with b");
    world.ok("break -t %2");
    assert_eq!(
        (world.column("panes", "/id"), world.column("panes", "/window")),
        (vec![json!("%1"), json!("%0"), json!("%2")], vec![json!(0), json!(0), json!(1)])
    );
    world.ok("rename -t %0 b");
    world.fails("capture -t b", 1, "%1 (in api:0), %0 (in api:0)");
    world.ok("kill -t api:0");
    assert_eq!(world.column("panes", "/id"), ["%2"]);
}

#[test]
fn a_new_pane_opens_in_the_current_panes_folder() {
    let (world, host) = attached(80, 24);
    world.write("a b/é/file", "");
    host.send("cd 'a b/é' && echo $((6 * 7))\r");
    host.shows("42");
    host.chord("%");
    until_eq(|| world.column("panes", "/cwd"), [world.path("a b/é").to_str().unwrap(); 2]);
}

#[test]
fn a_command_that_fails_keeps_its_pane_and_one_that_succeeds_does_not() {
    let world = World::new();
    let fails = world.ok("new -d -- 'echo oops; exit 3'");
    let succeeds = world.ok("new -d -- true");
    for pane in [&fails, &succeeds] {
        world.wait(pane, "exited");
    }
    assert!(world.shows(&fails, "exited with status 3").contains("oops"));
    assert_eq!(world.column("panes", "/pid"), [Value::Null]);
}

#[test]
fn copy_mode_searches_history_and_copies_a_wrapped_line_whole() {
    let world = World::new();
    let url = format!("https://example.com/{}", "x".repeat(380));
    world.configure("copy_keys = 'vi'");
    world.ok(&format!("new -d -- 'echo {url}; seq 100; probe log'"));
    let host = world.attach(80, 24);
    host.shows("ready");
    host.chord("[?example\rVy\x02]");
    until_eq(|| world.read("log"), url);
    host.receives("\x1b]52;c;aHR0cHM6Ly9leGFtcGxlLmNvbS94");
}

#[test]
fn a_reader_who_has_scrolled_back_stays_there_when_the_program_clears_and_redraws() {
    let world = World::new();
    let pane = world.ok("new -d -- 'seq 1000 1200; read _; printf \"\\033[H\\033[2J\\033[3J\"; seq 5000 5200; cat'");
    let host = world.attach(80, 24);
    host.shows("1200");
    host.send("\x1b[<64;5;5M".repeat(10));
    let before = host.shows("copy 30/");
    world.type_line(&pane, "");
    world.shows(&pane, "5200");
    assert_eq!(host.screen().lines().take(23).collect::<Vec<_>>(), before.lines().take(23).collect::<Vec<_>>());
    host.send("\x1b[<65;5;5M".repeat(10));
    host.shows("5200");
}

#[test]
fn the_mouse_focuses_drags_a_border_copies_and_keeps_from_the_menu() {
    let (world, host) = attached(121, 30);
    let agent = world.ok("split -t api --right --agent claude");
    world.wait(&agent, "idle");
    host.shows("follows");
    host.click(0, (5, 20));
    until_eq(|| focused(&world), 0);
    host.drag((60, 10), (50, 10));
    until_eq(|| world.column("panes", "/cols"), [50, 70]);
    host.send("echo h''i there\r");
    let (col, row) = host.find("hi there");
    host.drag((col, row), (col + 1, row));
    host.receives("\x1b]52;c;aGk=\x07");
    host.click(2, (100, 20));
    host.click(0, host.find("Keep on this account"));
    until_eq(|| world.pane(&agent)["agent"]["keep"].clone(), "kept");
}

#[test]
fn each_client_has_its_own_window_and_a_read_only_one_changes_nothing() {
    let (world, first) = attached(100, 30);
    let second = world.attach(70, 20);
    second.chord("c");
    second.shows("1:sh*");
    first.shows("0:sh*");
    until_eq(|| sizes(&world), json!([[100, 29], [70, 19]]));
    let watcher = world.terminal("attach -r", 120, 40);
    watcher.shows("read-only");
    watcher.send("echo typed\r\x02%");
    watcher.shows("this client is read-only");
    assert!(sizes(&world) == json!([[100, 29], [70, 19]]) && !world.ok("capture -t %1").contains("typed"));
    let _alone = world.terminal("attach -d", 80, 24);
    assert_eq!([first.exit_status(), second.exit_status(), watcher.exit_status()], [0; 3]);
}

#[test]
fn a_phone_resizes_nothing_until_it_types_and_then_only_the_pane_that_it_shows() {
    let (world, desk) = attached(160, 40);
    desk.chord("%");
    until_eq(|| sizes(&world), json!([[80, 38], [79, 38]]));
    let phone = world.attach(45, 30);
    assert!(!phone.shows("[1·]").contains("%0"));
    assert_eq!(sizes(&world), json!([[80, 38], [79, 38]]));
    phone.send("x");
    until_eq(|| sizes(&world), json!([[80, 38], [45, 28]]));
    desk.send("x");
    until_eq(|| sizes(&world), json!([[80, 38], [79, 38]]));
}

#[test]
fn keys_that_come_with_the_chord_for_a_new_pane_reach_it() {
    let (world, host) = attached(100, 30);
    host.chord("cecho \x1b[200~$((6 * 7))\x1b[201~\r");
    host.shows("1:sh*");
    world.shows("%1", "42");
}

#[test]
fn the_palette_completes_runs_and_remembers() {
    let (world, host) = attached(100, 30);
    host.chord(":split --rig\t\r");
    until_eq(|| world.column("panes", "/cols"), [50, 49]);
    host.chord(":\x1b[A\r");
    until_eq(|| world.column("panes", "/cols").len(), 3);
    host.chord(":ls\r");
    host.shows("ATTACHED");
}

#[test]
fn a_reload_changes_keys_hints_and_help_and_a_bad_one_changes_nothing() {
    let (world, host) = attached(100, 50);
    world.configure("prefix = 'C-a'\ntheme = 'ansi'\n[keys]\n'|' = 'split --right'\n'%' = ''");
    world.ok("config reload");
    world.configure("prefix = 'nonsense'");
    world.fails("config reload", 2, "config.toml:1");
    host.send("\x01");
    host.shows("C-a and then");
    host.send("?split r");
    assert!(!host.shows("C-a |").contains("C-a %"));
    host.send("\x01|");
    until(|| world.column("panes", "/id"), |panes| panes.len() == 2);
}
