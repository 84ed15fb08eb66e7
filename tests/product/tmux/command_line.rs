//! `orca-tui tmux`, and tmux's names at the top level.

use super::world;
use crate::world::{World, until_eq};

#[test]
fn one_line_makes_a_layout_and_reports_it() {
    let world = World::new();
    world.fails("tmux has-session -t api", 1, "no server running");
    assert_eq!(world.ok("tmux -V"), "tmux 3.6");
    let made = world.ok(
        "tmux new -dP -s api -n edit -x 100 -y 40 \\; splitw -h -l 30 \\; splitw -P -F '#{pane_index}' \\; neww -t :5 -n logs",
    );
    assert_eq!(made, "api:\n2");
    let listed = world.ok("tmux list-panes -a -F '#I.#P #W #{pane_width} #{?pane_active,*,}'");
    assert_eq!(listed, "0.0 edit 69 \n0.1 edit 30 \n0.2 edit 30 *\n5.0 logs 100 *");
    assert_eq!(world.ok("tmux display -p -t ap:ed.1 '#D'"), "%1");
    assert_eq!(world.pane("api:0.2")["id"], "%2");
    world.fails("kill -t ap:0", 1, "no session, window or pane");
    world.fails("tmux has-session -t =ap", 1, "can't find session: ap");
    world.ok("kill-window -t logs");
    assert_eq!(world.ok("list-windows -F '#W'"), "edit");
}

#[test]
fn what_has_no_meaning_is_named_and_nothing_is_done() {
    let world = world("");
    world.fails("tmux neww \\; splitw -Z", 1, "split-window -Z");
    world.fails("tmux link-window", 1, "link-window");
    world.fails("tmux set -g word-separators x", 1, "word-separators");
    world.fails("tmux -C", 1, "-C");
    world.fails("run claud", 2, "claud");
    assert_eq!(world.column("panes", "/id").len(), 1);
}

#[test]
fn a_title_or_a_folder_is_never_expanded_or_run() {
    let world = world("");
    let folder = "it's $(true > ran) #(true > ran) #{pane_id}";
    world.write(format!("{folder}/file"), "");
    let pane = world.ok(&format!("new-window -c {}", shlex::try_quote(folder).unwrap()));
    assert_eq!(world.ok(&format!("tmux display -p -t {pane} '#{{b:pane_current_path}}'")), folder);
    assert_eq!(world.ok(&format!("tmux run -t {pane} 'echo #{{b:pane_current_path}}'")), folder);
    world.ok(&format!("tmux splitw -t {pane} -c '#{{pane_current_path}}/'"));
    assert!(world.pane("%2")["cwd"].as_str().unwrap().ends_with(folder));
    assert!(!world.path("ran").exists() && !world.path(folder).join("ran").exists());
}

#[test]
fn options_hold_for_their_pane_and_outlast_a_crash() {
    let world = world("");
    world.ok("tmux splitw \\; set -g @who all \\; set -p -t %1 @who one \\; setenv GREETING hello");
    world.crash_server();
    assert_eq!(world.ok("tmux list-panes -F '#{@who}'"), "all\none");
    assert_eq!(world.ok("tmux show -gv history-limit \\; showenv GREETING"), "10000\nGREETING=hello");
    assert_eq!(
        world.ok("tmux if -F '#{==:#{@who},x}' 'display -p yes' 'display -p no' \\; if true 'run \"echo ran\"'"),
        "no\nran"
    );
    assert_eq!(world.run("tmux run 'exit 7'").status, 7);
}

#[test]
fn only_with_pretend_tmux_do_panes_have_ours_and_another_servers_is_the_real_one() {
    let plain = world("");
    plain.type_line("%0", "echo \"<$TMUX$(command -v tmux)>\"");
    plain.shows("%0", "<>");

    let world = world("pretend_tmux = true");
    world.script("tmux", "echo real tmux: \"$*\" \"<$TMUX>\"");
    world.type_line(
        "%0",
        "tmux splitw -dP -F 'made #D' -t $TMUX_PANE; tmux -S ${TMUX%%,*} ls -F 'in #S'; tmux -L other ls",
    );
    let screen = world.shows("%0", "real tmux: -L other ls <>");
    assert!(screen.contains("made %1\nin api"), "{screen}");
    world.type_line("%0", "TMUX=/another,1,0 tmux ls");
    world.shows("%0", "real tmux: ls </another,1,0>");
    world.type_line("%0", r"printf '\033Ptmux;\033\033]52;c;d3JhcHBlZA==\007\033\\'");
    until_eq(|| world.run("buffer show").stdout, "wrapped");
    world.ok("tmux respawn-pane -k -t %1 'echo > respawned; cat'");
    until_eq(|| world.path("respawned").exists(), true);
}

#[test]
fn g_reads_what_is_set_for_all() {
    let world = world("");
    world.ok("tmux set -g @who all \\; set -t api @who one \\; set -ga @who !");
    assert_eq!(world.ok("tmux show -gv @who \\; show -v @who"), "all!\none");
}

#[test]
fn a_condition_in_the_background_holds_nothing_up() {
    let world = world("");
    world.ok("tmux if -b 'until [ -e go ]; do sleep 0.05; done; false' 'renamew yes' 'renamew \"no way\"'");
    world.write("go", "");
    until_eq(|| world.ok("tmux display -p '#W'"), "no way");
}

#[test]
fn a_file_that_sources_itself_is_refused_at_once() {
    let world = world("");
    world.write("loop.conf", &format!("source loop.conf\n{}", "has\n".repeat(1500)));
    world.fails("tmux source loop.conf", 1, "2,000 commands");
}

#[test]
fn a_sourced_file_has_variables_and_conditions_and_goes_on_past_a_bad_line() {
    let world = world("");
    world.write(
        "t.conf",
        "WHO=me\nclock-mode\n%if 0\nWHO=no\n%endif\nset -g status-keys vi\nrun false\nif -F 1 'bind y renamew $WHO'\n",
    );
    world.fails("tmux source t.conf", 1, "clock-mode has no meaning here");
    assert!(world.ok("tmux list-keys -T prefix").contains("-T prefix y       rename --window -- me"));
}
