//! The words that a user gives a CLI reach it as they were typed.

use serde_json::{Value, json};

use crate::world::{World, until, until_eq};

/// The arguments of a start, once there has been one of that number.
fn arguments(world: &World, number: usize) -> Vec<String> {
    let starts = until(|| world.logged("start"), |starts| starts.len() > number);
    serde_json::from_value(starts[number]["args"].clone()).unwrap()
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

#[test]
fn a_first_start_has_the_words_in_order_and_a_restart_has_no_prompt() {
    for provider in ["claude", "codex"] {
        let world = World::new();
        let typed = "--newer value 'fix it' --model x --newest";
        let pane = world.ok(&format!("new -d --agent {provider} -- {typed}"));
        let first = arguments(&world, 0);
        assert!(first.windows(6).any(|some| some == words(typed)) && !first.contains(&"--".into()), "{first:?}");

        world.ok(&format!("restart -t {pane}"));
        let later = arguments(&world, 1);
        assert!(later.windows(4).any(|some| some == words("--newer=value --model x --newest")), "{later:?}");
        assert!(!later.contains(&"fix it".into()), "{later:?}");
    }
}

#[test]
fn no_flag_of_ours_follows_the_users_dashes() {
    for provider in ["claude", "codex"] {
        let world = World::new();
        world.ok(&format!("new -d --agent {provider} -- -- --one two"));
        let first = arguments(&world, 0);
        assert!(first.len() > 3 && first.ends_with(&words("-- --one two")), "{first:?}");
    }
}

#[test]
fn a_subcommand_that_is_hidden_or_newer_gets_its_words_and_no_others() {
    let world = World::new();
    let newer_cli = r#"case "$*" in
        "newer --help") echo "Usage: ${0##*/} newer [options]" ;;
        *--help) echo "Usage: ${0##*/} [options] [prompt]" ;;
        *) echo "$*" > "$HOME/got" ;;
    esac"#;
    world.script("claude", newer_cli);
    world.script("codex", newer_cli);
    for line in ["claude daemon status", "claude newer -c one two", "codex execpolicy check", "codex newer -C . one"] {
        let (provider, typed) = line.split_once(' ').unwrap();
        world.ok(&format!("new -d --agent {provider} -- {typed}"));
        until_eq(|| world.read("got"), format!("{typed}\n"));
    }
    world.ok("new -d --agent claude -- hello");
    until(|| world.read("got"), |got| got.starts_with("--settings") && got.ends_with(" hello\n"));
}

#[test]
fn codexs_latest_conversation_is_the_one_with_the_latest_turn_that_no_script_began() {
    let world = World::new();
    let id = |number: u32| format!("00000000-0000-4000-8000-00000000000{number}");
    // The files are written in this order, as if the later ones had been resumed with no turn.
    for (number, source, year) in [(1, "cli", 2002), (2, "cli", 2001), (3, "exec", 2003)] {
        let records = [
            json!({"type": "session_meta", "payload": {"cwd": world.home, "source": source}}),
            json!({"type": "response_item", "timestamp": format!("{year}-01-01T00:00:00Z")}),
            json!({"type": "event_msg", "payload": {"type": "user_message", "message": "hello"}}),
        ];
        let name = format!(".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{}.jsonl", id(number));
        world.write(name, &(records.each_ref().map(Value::to_string).join("\n") + "\n"));
    }
    let pane = world.agent("codex -- resume --last");
    assert_eq!(world.conversation(&pane), id(1));
}
