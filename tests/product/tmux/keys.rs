//! Bindings as tmux has them, and keys as terminals spell them.

use super::{attach, world};
use crate::world::until_eq;

#[test]
fn a_binding_repeats_only_if_it_says_so_and_a_table_takes_one_key() {
    let world = world(
        "repeat_ms = 60000\nsecond_prefix = 'C-a'\n[keys]\nl = 'focus --right'\nR = 'table resize'\n\
         [tables.resize]\nh = { run = 'resize --left 10', repeat = true }",
    );
    world.ok("split --right -d");
    let host = attach(&world);
    host.send("\x01lecho ls$((1+1))\r");
    world.shows("%1", "ls2");
    host.chord("R");
    host.shows("resize …");
    host.send("hhecho h$((1+2))\r");
    world.shows("%1", "h3");
    until_eq(|| world.pane("%1")["cols"].clone(), 59);
}

#[test]
fn one_key_runs_several_commands_asks_and_chooses_by_a_shell() {
    let world = world(
        r#"[keys]
n = ["new-window -n two", "split --right", "tmux display 'now #{window_panes} in #W'"]
S = "command-prompt -p 'First?,Second?' \"rename-window '%1' ; run 'echo %2 > answer'\""
X = "confirm-before -p 'End #W?' kill-window"
[root_keys]
C-g = "if-shell 'test -e flag' 'send-keys yes' 'send-keys no'"
"#,
    );
    let host = attach(&world);
    host.chord("n");
    host.shows("now 2 in two");
    host.send("echo \x07-then");
    host.shows("echo no-then");
    host.chord("S");
    host.shows("First?");
    host.send("it's #S\r");
    host.shows("Second?");
    host.send("a; exit\r");
    until_eq(|| world.read("answer"), "a; exit\n");
    host.chord("X");
    host.shows("End it's #S?");
    host.send("y");
    until_eq(|| world.column("panes", "/id").len(), 1);
}

#[test]
fn an_imported_prefix_can_be_sent_and_our_keys_move_aside() {
    let world = world("");
    world.write(".tmux.conf", "set -g prefix C-a\nbind C-a last-window\nbind a send-prefix\nbind e next-window\n");
    world.configure(&world.ok("config import-tmux"));
    world.ok("config reload");
    world.ok("new-window -- probe log ''");
    let host = world.attach(100, 24);
    host.shows("C-a M-e new agent");
    host.shows("ready");
    host.send("\x01a");
    until_eq(|| world.read("log"), "\x01");
}

#[test]
fn copy_mode_takes_bindings_pipes_to_a_command_and_goes_by_prompts() {
    let world = world(
        "copy_keys = 'vi'\ncopy_command = 'cat > usual'\n[copy_bindings]\n\
         Y = ['select-line', \"copy-pipe-and-cancel 'cat > piped'\"]\nq = ''",
    );
    world.type_line("%0", r"printf '\033]133;A\007first\nx\n\033]133;A\007second\n'; seq 50");
    let host = attach(&world);
    host.shows("50");
    host.chord("[q[[Y");
    until_eq(|| world.read("piped").trim().to_owned(), "first");
    host.chord("[[Vy");
    until_eq(|| world.read("usual").trim().to_owned(), "second");
    host.chord("=");
    host.shows("buffer0  first");
}

#[test]
fn a_read_only_client_runs_no_shell_command_and_sets_nothing() {
    let world = world("[keys]\nx = \"run-shell 'echo > ran'\"\ny = 'set -g status off'");
    let host = world.terminal("attach -r", 80, 24);
    host.shows("read-only");
    for key in ["x", "y"] {
        host.chord(key);
        host.shows("this client is read-only");
        host.send("z");
        host.hides("this client");
    }
    assert!(!world.path("ran").exists());
}

#[test]
fn each_spelling_of_a_key_is_that_key() {
    let world = world("prefix = 'C-^'");
    let host = attach(&world);
    let spellings = ["\x1eс", "\x1b[54:94;6u\x1b[1089::99u", "\x1b[27;6;94~c"];
    for (count, keys) in (2..).zip(spellings) {
        host.send(keys);
        until_eq(|| world.column("panes", "/id").len(), count);
    }
}

#[test]
fn a_pane_reads_what_was_sent_and_no_key_is_held_or_lost() {
    for (asks, sent, read) in [
        ("\x1b[>5u", "\x1b[44:60;4u\x1b[45:95;6u", "\x1b[44:60;4u\x1b[45:95;6u"),
        ("", "\x1b]", "\x1b]"),
        ("", "\x1b[3$x", "\x1b[3;2~x"),
    ] {
        let world = world("");
        world.ok(&format!("new-window -- probe log '{asks}'"));
        let host = world.attach(80, 24);
        host.shows("ready");
        host.send(sent);
        until_eq(|| world.read("log"), read);
    }
}

#[test]
fn a_terminal_that_erases_with_ctrl_h_erases() {
    let world = world("");
    let mut command = world.program("/bin/sh");
    let host = crate::host::Host::run(command.args(["-c", "stty erase ^H; orca-tui attach"]), 80, 24);
    host.shows("$");
    host.send("echo abX\x08c$((1+1))\r");
    host.shows("abc2");
}

#[test]
fn a_prompt_is_not_filled_with_a_panes_text_that_would_run() {
    let world = world(
        r#"[keys]
u = "command-prompt -I '#{b:pane_current_path}' \"new-window 'ls %%'\""
U = "command-prompt -I '#{b:pane_current_path}' \"rename-window '%%'\""
"#,
    );
    world.write("a$(b)/file", "");
    world.ok("new-window -c 'a$(b)'");
    let host = attach(&world);
    host.chord("u");
    host.shows("would be read as code");
    host.chord("U");
    host.send("!\r");
    until_eq(|| world.ok("tmux display -p '#W'"), "a$(b)!");
}

#[test]
fn a_binding_types_into_copy_mode_and_resets_a_terminal() {
    let world = world("[keys]\n'/' = ['copy-mode', 'send-keys ?']\nW = ['tmux send-keys -R', 'clear-history']");
    let host = attach(&world);
    host.send("echo number $((6*7)) is it\r");
    host.shows("42 is it");
    host.chord("/");
    host.send("42\r\x0b");
    until_eq(|| world.run("buffer show").stdout, "42 is it");
    host.chord("W");
    host.hides("number");
    assert_eq!(world.ok("capture --history"), "");
}
