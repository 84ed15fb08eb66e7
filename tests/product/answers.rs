//! Answering an agent from outside its pane.

use serde_json::{Value, json};

use crate::world::{World, until, until_eq};

/// Keys that come sooner after a question do not answer it.
pub fn take_time_to_read() {
    std::thread::sleep(std::time::Duration::from_millis(400));
}

impl World {
    /// Waits for the question that a pane asks.
    #[track_caller]
    pub fn question(&self, pane: &str) -> Value {
        until(|| self.pane(pane)["agent"]["question"].clone(), |question| !question.is_null())
    }

    /// Starts an agent, and has it ask something. Returns its pane.
    #[track_caller]
    pub fn asking(&self, launch: &str, prompt: &str) -> String {
        let pane = self.agent(launch);
        self.ok(&format!("prompt -t {pane} {}", shlex::try_quote(prompt).unwrap()));
        self.question(&pane);
        pane
    }

    /// What came of each request that the stand-ins have made.
    pub fn decisions(&self) -> Vec<Value> {
        self.logged("decision").iter().map(|entry| entry["decision"].clone()).collect()
    }
}

#[test]
fn a_request_is_reported_whole_and_is_allowed_or_denied_with_a_reason() {
    let world = World::new();
    world.configure("[hooks]\nblocked = 'echo \"$ORCA_QUESTION\" >> ~/asked'");
    let pane = world.asking("claude", "run make && rm -rf build");
    let agent = &world.pane(&pane)["agent"];
    let question = &agent["question"];
    assert_eq!((&agent["state"], &agent["waits"]), (&json!("blocked"), &json!(true)));
    assert_eq!((&question["kind"], &question["text"]), (&json!("permission"), &json!("make && rm -rf build")));
    until_eq(|| world.read("asked"), "make && rm -rf build\n");

    world.fails(&format!("answer -t {pane} --allow --always"), 3, "offers no rule");
    world.fails(&format!("answer -t {pane} --choice 1"), 3, "asks for permission");
    world.ok(&format!("answer -t {pane} --deny --reason 'keep $HOME; `id`'"));
    assert_eq!(world.decisions()[0]["behavior"], "deny");
    assert!(world.decisions()[0]["message"].as_str().unwrap().contains("keep $HOME; `id`"));

    world.wait(&pane, "done");
    world.ok(&format!("prompt -t {pane} 'run git push'"));
    assert_eq!(world.question(&pane)["always"], "Bash(git push), for this session");
    world.ok(&format!("answer -t {pane} --allow --always"));
    assert_eq!(world.decisions()[1]["updatedPermissions"][0]["rules"][0]["ruleContent"], "git push");
    world.fails(&format!("answer -t {pane} --allow"), 3, "asks nothing");
}

#[test]
fn a_choice_comes_one_part_at_a_time() {
    let world = World::new();
    let pane = world.asking("claude", "choose");
    let first = world.question(&pane);
    assert_eq!((&first["options"], &first["multiple"]), (&json!(["Redis", "Postgres", "Files"]), &json!(false)));
    world.fails(&format!("answer -t {pane} --choice 1 2"), 2, "takes one option");
    world.fails(&format!("answer -t {pane} --choice Mongo"), 2, "2 \"Postgres\"");
    world.ok(&format!("answer -t {pane} --text 'SQLite, please'"));

    let second = world.question(&pane);
    assert!(second["id"] != first["id"] && second["multiple"] == true, "{second}");
    world.ok(&format!("answer -t {pane} --choice 1 Tests"));
    let answers = json!({"Which store?": "SQLite, please", "Which checks?": "Lint, Tests"});
    assert_eq!(world.decisions()[0]["updatedInput"]["answers"], answers);
}

#[test]
fn an_answer_is_for_one_question_even_if_the_next_reads_the_same() {
    let world = World::new();
    let pane = world.asking("claude", "run rm notes");
    let stale = world.question(&pane)["id"].clone();
    world.ok(&format!("send-keys -t {pane} Escape"));
    world.wait(&pane, "done");
    world.ok(&format!("prompt -t {pane} 'run rm notes'"));
    world.question(&pane);

    world.fails(&format!("answer -t {pane} --allow --question {stale}"), 3, "that question has gone");
    assert_eq!(world.decisions(), [json!({"behavior": "deny", "by": "pane"})]);
    assert_eq!(world.pane(&pane)["agent"]["state"], "blocked");
}

#[test]
fn of_two_answers_at_once_one_counts_and_the_other_is_told() {
    let world = World::new();
    let pane = world.asking("claude", "run ls");
    let answers = ["allow", "deny"].map(|word| (word, world.command(&format!("answer -t {pane} --{word}")).spawn()));
    let statuses = answers.map(|(word, child)| (word, child.unwrap().wait().unwrap().code().unwrap()));
    let winner = statuses.iter().find(|(_, status)| *status == 0).unwrap().0;
    assert_eq!(statuses[0].1 + statuses[1].1, 3);
    assert_eq!(world.decisions()[0]["behavior"], winner);
}

#[test]
fn an_agent_cannot_answer_itself_and_an_unknown_dialog_is_left_to_its_pane() {
    let mut world = World::new();
    let unknown = world.asking("claude", "ask");
    assert_eq!(world.question(&unknown)["kind"], "other");
    world.fails(&format!("answer -t {unknown} --allow"), 3, "only its pane");

    let pane = world.asking("claude", "run ls");
    let own_env = world.logged("start")[1]["env"].clone();
    for (name, value) in own_env.as_object().unwrap().iter().filter(|(name, _)| name.starts_with("ORCA")) {
        world.set(name, value.as_str().unwrap());
    }
    world.fails(&format!("answer -t {pane} --allow"), 3, "own");
    assert!(world.decisions().is_empty());
}

#[test]
fn a_question_outlives_a_crash_and_an_upgrade() {
    let world = World::new();
    let pane = world.asking("claude", "choose");
    world.ok(&format!("answer -t {pane} --choice Files"));
    let question = world.question(&pane);
    world.crash_server();
    assert_eq!(world.question(&pane), question);
    world.ok("upgrade");
    assert_eq!(world.question(&pane), question);

    world.ok(&format!("answer -t {pane} --choice 2 --question {}", question["id"]));
    let answers = json!({"Which store?": "Files", "Which checks?": "Types"});
    assert_eq!(world.decisions()[0]["updatedInput"]["answers"], answers);
}

#[test]
fn hidden_characters_in_a_command_are_shown() {
    let world = World::new();
    let pane = world.asking("claude", r"run ls \e[2K\u; rm x");
    let text = world.question(&pane)["text"].as_str().unwrap().to_owned();
    assert!(!text.contains(['\x1b', '\u{202e}']) && text.contains("202") && text.contains("[2K"), "{text:?}");
}

#[test]
fn five_questions_are_cleared_in_fifteen_keys_and_no_pane_is_resized() {
    let world = World::new();
    let commands = ["one", "two", "three", "four", "five"];
    let panes = commands.map(|command| world.asking("claude", &format!("run echo {command}")));
    let sizes = || panes.each_ref().map(|pane| (world.pane(pane)["cols"].clone(), world.pane(pane)["rows"].clone()));
    let before = sizes();
    world.ok("new -d -s mine");
    let host = world.terminal("attach -t mine", 45, 30);
    host.shows("5 wait");

    host.chord("b");
    host.shows("Agents");
    host.send("\t");
    for command in commands {
        until(|| host.screen(), |screen| screen.contains("Answer:") && screen.contains(&format!("│ echo {command}")));
        take_time_to_read();
        host.send("y\r");
    }
    host.shows("Nothing else to answer");
    until_eq(|| world.decisions(), vec![json!({"behavior": "allow"}); 5]);
    assert_eq!(sizes(), before);
}

#[test]
fn on_a_phone_a_long_command_is_read_to_its_end_before_it_is_allowed() {
    let world = World::new();
    let command = format!("echo {}&& rm -rf build", "word ".repeat(400));
    let pane = world.asking("claude -s wide -x 200 -y 50", &format!("run {command}"));
    let phone = world.terminal("attach -t wide", 45, 30);
    phone.shows("wide");
    let desk = world.terminal("attach -t wide", 200, 50);
    desk.shows("wide");
    desk.send("x");
    until_eq(|| world.pane(&pane)["cols"].clone(), 200);
    phone.shows("cropped");

    phone.chord("b");
    phone.shows("Agents");
    phone.send("\t");
    phone.shows("Answer:");
    take_time_to_read();
    phone.send("y");
    while !phone.screen().contains("Enter allows it") {
        let page = phone.shows("Answer: y");
        assert!(world.decisions().is_empty());
        phone.send("\r");
        until(|| phone.screen(), |screen| *screen != page);
    }
    assert!(world.decisions().is_empty());
    phone.shows("-rf build");
    phone.send("\r");
    until_eq(|| world.decisions(), [json!({"behavior": "allow"})]);
}

#[test]
fn an_answer_that_is_repeated_on_a_stalled_link_does_not_answer_the_next_question() {
    let world = World::new();
    let finished = world.agent("claude");
    world.prompt(&finished, "one");
    world.asking("claude", "run echo first");
    let second = world.asking("claude", "run rm notes");
    world.ok("new -d -s mine");
    let host = world.terminal("attach -t mine", 80, 24);
    host.shows("3 wait");
    host.chord("b");
    host.shows("[y] allow");
    host.send("\t");
    host.shows("Answer:");
    take_time_to_read();
    host.stall(true);
    host.send("y\r");
    until_eq(|| world.decisions().len(), 1);
    host.send("y\r");
    host.stall(false);
    host.send("n");
    host.shows("Answer: n");
    assert_eq!((world.decisions().len(), &world.question(&second)["text"]), (1, &json!("rm notes")));
}

#[test]
fn in_a_transcript_the_rest_of_an_answer_to_a_closed_question_is_no_prompt() {
    let world = World::new();
    let pane = world.asking("claude", "run rm notes");
    let host = world.attach(80, 24);
    host.chord("t");
    host.shows("Answer:");
    host.send("do not ");
    host.shows("Answer: do not");
    world.ok(&format!("answer -t {pane} --deny"));
    host.shows("That has closed");
    host.send("delete it\rthanks\r");
    until_eq(|| world.logged("turn").last().unwrap()["prompt"].clone(), "thanks");
    assert_eq!(world.logged("turn").len(), 2);
}
