//! The review, and its comments.

use alacritty_terminal::term::cell::Flags;

use super::{TEN_LINES, world};
use crate::host::Host;
use crate::world::{World, until, until_eq};

/// An agent, in pane `%0`, whose turn has changed a line of `numbers` and added `zebra`.
fn reviewed(project: &str) -> World {
    let world = world(project);
    world.write("api/numbers", &TEN_LINES.replace("four", "let count = 4;"));
    world.git("-C api commit -am count");
    world.agent("claude -c api --worktree one");
    world.write("api.worktrees/one/numbers", &TEN_LINES.replace("four", "let count = 44;"));
    // This takes a snapshot, so the turn that follows at once is not given that change.
    world.ok("changes --pager");
    world.has_run("%0", "echo stripes > zebra");
    world
}

fn open(world: &World, cols: u16) -> Host {
    let host = world.attach(cols, 24);
    host.chord("G");
    host.shows("2 files");
    host
}

#[test]
fn a_review_marks_words_searches_and_shows_the_last_turn_on_a_phone() {
    let world = reviewed("");
    let host = open(&world, 45);
    let is_marked = |text| host.cell(host.find(text)).flags.contains(Flags::INVERSE);
    assert!(is_marked("44;") && !is_marked("count = 44"));
    host.send("/STRIP\r");
    host.shows("2/2 zebra");
    host.send("/nowhere\r");
    host.shows("Not found");
    host.send("[[");
    host.shows("1/2 numbers");
    host.send("f");
    host.shows("A zebra");
    host.send("j\r");
    host.shows("2/2 zebra");
    host.send("t");
    assert!(!host.shows("1 file +1 -0").contains("numbers"));
    host.send("q");
    host.hides("Changes");

    world.ok("new-window -c .");
    host.chord("G");
    host.shows("not in a git");
}

#[test]
fn a_review_opens_where_it_was_left_and_a_comment_follows_its_code() {
    let world = reviewed("");
    let host = open(&world, 80);
    host.send("/count = 44\rcwhy?\r");
    host.shows("┃ why?");
    host.send("/stripes\rzq");
    host.hides("Changes");
    world.write("api.worktrees/one/numbers", &format!("a\nb\n{}", TEN_LINES.replace("four", "let count = 44;")));
    host.chord("G");
    assert!(host.shows("2/2 zebra").contains("folded"));
    until_eq(|| world.column("comments list", "/lines")[0].clone(), serde_json::json!("6"));

    world.write("api.worktrees/one/zebra", "spots\n");
    host.send("r");
    host.shows("+spots");
}

#[test]
fn a_large_file_is_listed_and_folded() {
    let world = world("");
    world.agent("claude -c api");
    world.write("api/long", &(1..=3000).map(|number| format!("row {number}\n")).collect::<String>());
    world.write("api/huge", &"0123456789abcde\n".repeat(600_000));
    let host = open(&world, 80);
    let screen = host.shows("3001 lines folded");
    assert!(screen.contains("too large to show") && !screen.contains("row 1"), "{screen}");
    host.send("/row 2999\r");
    host.shows("2999 +row 2999");
}

#[test]
fn comments_outlast_a_detach_an_upgrade_and_a_reboot_and_become_one_prompt() {
    let world = reviewed("");
    let host = open(&world, 80);
    host.send("/count = 4;\rvjcwhy so many?\r");
    host.shows("┃ why so many?");
    host.send("/stripes\rcto be deleted\r");
    host.shows("┃ to be deleted");
    host.send("d");
    host.hides("to be deleted");
    host.send("{cname it\nbetter\r");
    host.shows("┃ better");
    host.chord("d");
    host.exit_status();
    world.ok("upgrade");
    assert_eq!(world.column("comments list", "/text"), ["why so many?", "name it\nbetter"]);
    world.power_cut();
    world.ok("start-server");

    let host = open(&world, 80);
    host.send("S");
    let prompt = until(|| world.prompts(), |prompts| prompts.len() == 2).remove(1);
    let comments = "numbers:4\n> -let count = 4;\n> +let count = 44;\nwhy so many?\n\nzebra\nname it\nbetter";
    assert!(prompt.ends_with(comments), "{prompt}");
    until_eq(|| world.column("comments list", "/text").len(), 0);
    assert_eq!(world.pane("%0")["agent"]["task"], "sh echo stripes > zebra");
}

#[test]
fn comments_wait_for_an_agent_that_works_or_asks_and_wake_one_that_sleeps() {
    let world = reviewed("");
    world.fails("comments send -t %0", 1, "no comments");
    world.ok("prompt -t %0 ask");
    world.wait("%0", "blocked");
    world.ok("comments add -t %0 numbers --lines 2-3 first");
    assert!(world.run("comments send -t %0").stderr.contains("as soon as it is free"));
    world.ok("comments add -t %0 numbers 'not sent yet'");
    world.crash_server();
    assert_eq!(world.column("comments list", "/waits"), [true, false]);
    assert_eq!(world.prompts().len(), 2);
    world.write("go", "");
    until(|| world.prompts(), |prompts| prompts.len() == 3 && prompts[2].ends_with("numbers:2-3\nfirst"));

    world.wait("%0", "done");
    world.ok("sleep -t %0");
    world.ok("comments send -t %0");
    until(
        || world.prompts(),
        |prompts| prompts.len() == 4 && prompts[3].ends_with("checkout.\n\nnumbers\nnot sent yet"),
    );
}

#[test]
fn the_editor_opens_at_the_line_and_the_pager_is_the_users_and_the_review_comes_back() {
    let mut world = world("");
    world.script("my editor", r#"printf 'editing %s|' "$@"; read -r line; echo edited >> "$3""#);
    world.set("EDITOR", "'my editor' --wait");
    world.git("config --global core.pager 'tr a-z A-Z'");
    world.git("config --global color.ui never");
    world.agent("claude -c api");
    world.write("api/$(x) 'y'", "first\nsecond\n");
    world.write("api/zebra", "stripes\n");
    let host = open(&world, 100);
    host.send("/second\re");
    host.shows(&format!("editing --wait|editing +2|editing {}|", world.path("api/$(x) 'y'").display()));
    host.send("\r");
    host.shows("3 +edited");
    host.shows("›   2 +second");
    host.send("p");
    host.shows("+STRIPES");
    until(|| host.screen(), |screen| screen.contains("Enter closes") || screen.contains("2 files"));
    host.send("\r");
    host.shows("2 files");
}

#[test]
fn the_agent_list_opens_a_review_and_a_read_only_client_can_only_read_it() {
    let world = reviewed("");
    let host = world.terminal("attach -r", 80, 24);
    host.shows("*");
    host.chord("b");
    host.send("\x12");
    host.shows("2 files");
    host.send("cremark\r");
    host.shows("read-only");
    host.send("q");
    host.shows("Agents");
    assert_eq!(world.ok("comments list"), "");
}

#[test]
fn a_review_lands_and_one_key_asks_the_agent_to_mend_what_stops_that() {
    let world = reviewed("check = 'echo 3 tests fail; test -e ~/mended'");
    let host = open(&world, 80);
    host.send("LS");
    let screen = host.shows("Go ahead?");
    assert!(screen.contains("commit numbers, zebra") && screen.contains("squash 1 commit into main"), "{screen}");
    host.send("y");
    host.shows("Ask %0 to resolve it?");
    host.send("y");
    until(|| world.prompts(), |prompts| prompts.len() == 2 && prompts[1].ends_with("3 tests fail"));
    world.wait("%0", "done,idle");

    world.write("mended", "");
    world.ok("new-window -d -c .");
    host.send("LS");
    host.shows("Go ahead?");
    host.send("y");
    assert!(!host.shows("Removed the worktree").contains("2 files"));
    assert_eq!(world.read("api/zebra"), "stripes\n");
}
