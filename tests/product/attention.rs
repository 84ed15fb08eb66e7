//! Who needs the user, and why: in the JSON, the bar, the lists and the sidebar.

use serde_json::{Value, json};

use crate::world::{World, until, until_eq};

/// What a terminal sends when its user turns to it.
const FOCUS: &str = "\x1b[I";

fn field(world: &World, pane: &str, name: &str) -> Value {
    world.pane(pane)["agent"][name].clone()
}

fn working(world: &World, launch: &str) -> String {
    let pane = world.agent(launch);
    world.ok(&format!("prompt -t {pane} slow"));
    until_eq(|| field(world, &pane, "doing"), "Bash cargo test");
    pane
}

fn finished(world: &World, launch: &str, prompt: &str) -> String {
    let pane = world.agent(launch);
    world.prompt(&pane, prompt);
    pane
}

fn limited(world: &World, launch: &str) -> String {
    let pane = world.agent(launch);
    world.ok(&format!("prompt -t {pane} 'port the parser'"));
    world.wait(&pane, "limited");
    pane
}

fn last_turn(world: &World) -> (Value, Value) {
    let turn = world.logged("turn").pop().unwrap();
    (turn["login"].clone(), turn["prompt"].clone())
}

#[test]
fn an_agent_says_what_it_does_and_since_when() {
    let world = World::new();
    let pane = world.agent("claude");
    assert_eq!([field(&world, &pane, "task"), field(&world, &pane, "waits")], [json!(null), json!(false)]);
    let time = || field(&world, &pane, "since").as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let idle_since = time();

    world.prompt(&pane, "Fix the retry loop\nand nothing else");
    assert_eq!(field(&world, &pane, "task"), "Fix the retry loop");
    assert_eq!([field(&world, &pane, "doing"), field(&world, &pane, "waits")], [json!(null), json!(true)]);
    assert!(time() >= idle_since);

    let host = world.attach(100, 24);
    host.send(FOCUS);
    until_eq(|| field(&world, &pane, "waits"), false);
    let screen = host.shows("Fix the retry");
    assert!(screen.lines().last().unwrap().contains("Fix the retry"), "{screen}");
}

#[test]
fn a_reboot_forgets_nobody_and_one_command_continues_those_that_were_cut_off() {
    let world = World::new();
    let cut_off = [working(&world, "claude"), working(&world, "codex"), world.asking("claude", "run ls")];
    let done = finished(&world, "claude", "one");
    let idle = world.agent("claude");
    until_eq(|| world.read(world.state("sessions.json")).matches("\"unseen\"").count(), 4);
    world.power_cut();

    let said = world.run("start-server").stderr;
    assert!(said.contains("3 agents cut off") && said.contains("1 agent had finished"), "{said}");
    for pane in &cut_off {
        world.wait(pane, "idle");
        assert_eq!([field(&world, pane, "cut_off"), field(&world, pane, "waits")], [true, true]);
    }
    world.wait(&done, "done");
    assert_eq!([field(&world, &done, "waits"), field(&world, &idle, "waits")], [true, false]);
    until_eq(|| field(&world, &done, "task"), "one");

    let turns = world.logged("turn").len();
    world.fails(&format!("continue -t {idle}"), 3, "not cut off");
    world.ok("continue --all");
    until_eq(|| world.logged("turn").len(), turns + 3);
    assert!(cut_off.iter().all(|pane| field(&world, pane, "cut_off") == false));
    world.fails("continue --all", 0, "No agent is cut off");
}

#[test]
fn an_unseen_result_outlasts_a_move_and_a_sleep() {
    let world = World::with_accounts();
    let pane = finished(&world, "claude", "one");
    let since = field(&world, &pane, "since");
    for line in ["move --account b", "sleep", "wake"] {
        world.ok(&format!("{line} -t {pane}"));
        world.wait(&pane, "done");
        assert_eq!([field(&world, &pane, "waits"), field(&world, &pane, "since")], [json!(true), since.clone()]);
    }
    let host = world.attach(80, 24);
    host.send(FOCUS);
    until_eq(|| field(&world, &pane, "state"), "idle");
}

#[test]
fn an_agent_that_is_moved_off_a_limit_is_one_key_from_going_on() {
    let world = World::with_accounts();
    world.write(world.home_of("claude", "a").join("limited"), "");
    let pane = limited(&world, "claude");
    world.ok(&format!("move -t {pane} --account b"));
    until_eq(|| field(&world, &pane, "cut_off"), true);

    let host = world.attach(100, 24);
    host.shows("cut off");
    host.chord("A");
    until(|| last_turn(&world), |(login, _)| login == "b");
}

#[test]
fn one_command_moves_all_that_can_move_and_says_why_the_others_stay() {
    let world = World::with_accounts();
    let busy = working(&world, "claude");
    let kept = finished(&world, "claude", "one");
    world.ok(&format!("keep -t {kept}"));
    let resting = finished(&world, "claude", "two");
    world.write(world.home_of("claude", "a").join("limited"), "");
    let stopped = limited(&world, "claude");

    let said = world.ok("move --from claude:a --account b");
    assert!(said.contains("it is working") && said.contains("it is kept"), "{said}");
    let logins = [&busy, &kept, &resting, &stopped].map(|pane| field(&world, pane, "account"));
    assert_eq!(logins, ["a", "a", "b", "b"]);
    until(|| last_turn(&world), |(login, _)| login == "b");
    assert_eq!(world.logged("turn").iter().filter(|turn| turn["login"] == "b").count(), 1);
}

#[test]
fn nothing_takes_work_out_of_its_pool() {
    let world = World::with_accounts();
    world.account("claude", "c");
    world.configure("[balance]\nmove = 'auto'\npools = [['claude:a', 'claude:c'], ['claude:b', 'claude:default']]");
    world.ok("config reload");
    world.write(world.home_of("claude", "a").join("limited"), "");
    let pane = world.agent("claude");
    world.ok(&format!("prompt -t {pane} one"));
    until(|| world.logged("turn"), |turns| turns.len() == 2);
    assert_eq!(last_turn(&world).0, "c");

    world.wait(&pane, "done");
    world.write(world.home_of("claude", "c").join("limited"), "");
    world.ok(&format!("prompt -t {pane} two"));
    world.wait(&pane, "limited");
    let screen = world.attach(100, 24).shows("limit");
    assert!(!screen.contains("Continue on"), "{screen}");
    assert_eq!(field(&world, &pane, "account"), "c");
}

#[test]
fn a_selection_in_another_pool_restarts_nobody_unasked() {
    let world = World::with_accounts();
    world.configure("[agents]\non_switch = 'restart'\n[balance]\npools = [['claude:a'], ['claude:b']]");
    world.ok("config reload");
    let pane = finished(&world, "claude", "one");
    world.ok("account select claude b");
    world.attach(100, 24).shows("Account switched");
    assert_eq!(field(&world, &pane, "account"), "a");
}

#[test]
fn a_question_elsewhere_rings_is_counted_and_is_the_next_to_go_to() {
    let world = World::new();
    finished(&world, "claude -s here", "one");
    let far = [world.agent("claude -s api"), world.agent("claude -s web")];
    let host = world.terminal("attach -t here", 100, 24);
    host.shows("here");
    let bells = || host.received().replace("\x1b\\", "").matches('\x07').count();
    let before = bells();
    for pane in &far {
        world.ok(&format!("prompt -t {pane} 'run make deploy'"));
        world.question(pane);
    }
    host.shows("asks: make deploy");
    host.shows("2 wait");
    assert!(bells() > before);

    host.chord("s");
    until(|| host.screen(), |screen| screen.matches("1 waits").count() == 2);
    host.send("\x1b");
    host.hides("1 waits");
    host.chord("g");
    host.shows("Do you want to proceed?");
    assert!(host.screen().lines().last().unwrap().contains("api"));
}

#[test]
fn the_list_puts_who_waits_first_filters_and_holds_its_rows_still() {
    let world = World::new();
    for folder in ["billing", "search"] {
        world.write(format!("my project/services/{folder}/file"), "");
    }
    let busy = working(&world, "claude -c 'my project/services/billing'");
    world.asking("claude -c 'my project/services/search'", "run make index");
    let done = finished(&world, "codex", "Write the release notes");
    world.ok("new -d -s mine");
    let host = world.terminal("attach -t mine", 140, 30);
    host.shows("mine");
    host.chord("b");
    host.shows("Bash cargo test");
    let rows = || ["make index", "release notes", "slow"].map(|text| host.find(text).1);
    let before = rows();
    assert!(before.is_sorted(), "{}", host.screen());

    world.write("go", "");
    world.wait(&busy, "done");
    host.hides("Bash cargo test");
    assert_eq!(rows(), before);
    assert_eq!(field(&world, &done, "waits"), true);

    host.resize(45, 30);
    until(|| host.screen(), |screen| screen.contains("billing") && screen.contains("search"));
    host.send("relea");
    host.shows("1/3");
    host.shows("own to: Write the release notes");
}

#[test]
fn marked_agents_get_one_prompt() {
    let world = World::new();
    for _ in 0..3 {
        world.agent("claude");
    }
    let host = world.attach(100, 30);
    host.chord("b");
    host.shows("3/3");
    host.send("  ");
    host.shows("2 marked");
    host.send("\trebase on main\r");
    until_eq(|| world.logged("turn").iter().filter(|turn| turn["prompt"] == "rebase on main").count(), 2);
}

#[test]
fn the_sidebar_marks_nothing_as_seen_and_a_click_goes_to_an_agent() {
    let world = World::new();
    world.configure("sidebar = true");
    let pane = finished(&world, "claude -s api", "Port the parser");
    world.ok("new -d -s mine");
    let host = world.terminal("attach -t mine", 120, 30);
    host.shows("Port the parser");
    assert_eq!(field(&world, &pane, "waits"), true);

    host.click(0, host.find("Port the parser"));
    until_eq(|| field(&world, &pane, "waits"), false);
    let beside = world.pane(&pane)["cols"].as_u64().unwrap();
    assert!(beside < 100, "{beside}");
    host.chord("B");
    until_eq(|| world.pane(&pane)["cols"].clone(), 120);
}

#[test]
fn closing_a_pane_says_that_its_agent_is_in_mid_turn() {
    let world = World::new();
    working(&world, "claude");
    let host = world.attach(80, 24);
    host.chord("x");
    host.shows("mid-turn");
    host.shows("claude: slow");
}

#[test]
fn history_finds_what_was_said_and_gives_a_title_the_room() {
    let world = World::new();
    let pane = finished(&world, "claude", "Look at the cluster settings");
    world.prompt(&pane, "fix the zookeeper timeout");
    finished(&world, "codex", "something else");
    assert_eq!(world.column("history zookeeper", "/conversation"), [world.conversation(&pane)]);

    let host = world.attach(45, 30);
    host.chord("h");
    host.shows("something else");
    host.send("zookeeper");
    until(|| host.screen(), |screen| screen.contains("Look at the cluster") && screen.contains("1/2"));
}

#[test]
fn eight_accounts_fit_a_small_screen_and_a_reset_is_told_from_now() {
    let world = World::new();
    let names = ["work", "work-2", "personal"];
    for (provider, name) in ["claude", "codex"].into_iter().flat_map(|provider| names.map(|name| (provider, name))) {
        let home = world.account(provider, name);
        world.write(home.join("usage"), "62");
        world.write(home.join("resets_at"), &(jiff::Timestamp::now().as_second() + 7799).to_string());
    }
    world.ok("account select claude work");
    finished(&world, "claude", "one");
    let host = world.attach(80, 24);
    host.shows("62%");
    host.chord("a");
    let screen = host.shows("resets in 2h ");
    assert_eq!([screen.matches("· work-2").count(), screen.matches("· personal").count()], [2, 2], "{screen}");
}

#[test]
fn at_a_limit_one_chord_moves_all_and_says_who_stays() {
    let world = World::with_accounts();
    let kept = finished(&world, "claude", "one");
    world.ok(&format!("keep -t {kept}"));
    world.write(world.home_of("claude", "a").join("limited"), "");
    let stopped = limited(&world, "claude");
    let host = world.terminal(&format!("attach -t {stopped}"), 100, 30);
    host.shows("C-b O moves all");
    host.chord("O");
    host.shows("Move all from a to");
    host.click(0, host.find("claude · b"));
    let screen = host.shows(&format!("{kept} stays: it is kept"));
    assert!(screen.contains(&format!("{stopped} is on b now")), "{screen}");
    until(|| last_turn(&world), |(login, _)| login == "b");
}
