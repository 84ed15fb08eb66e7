//! Each test runs with both CLIs, and believes the mock about which login was used.

use serde_json::json;

use super::{PROVIDERS, Real};
use crate::world::{until, until_eq};

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_conversation_moves_there_and_back_whole_and_no_login_is_copied() {
    let real = Real::new("");
    let login_files = || {
        ["made-up-refresh-a", "mock-refresh-a"]
            .map(|token| real.files_holding(token).iter().map(|file| real.read(file)).collect::<Vec<_>>())
    };
    let before = login_files();
    for provider in PROVIDERS {
        let pane = real.start(provider, "");
        real.prompt(&pane, "one");
        real.ok(&format!("move -t {pane} --account b"));
        assert_eq!(real.turn(provider, &pane, "two"), "b: one, two");
        real.ok(&format!("move -t {pane} --account a"));
        assert_eq!(real.turn(provider, &pane, "three"), "a: one, two, three");

        let id = real.conversation(&pane);
        let fork = real.start(provider, &format!("--resume {id} --fork"));
        assert_eq!(real.turn(provider, &fork, "fork"), "a: one, two, three, fork");
        assert!(real.conversation(&fork) != id && real.column("history", "/conversation").contains(&json!(id)));
    }
    until(
        || real.column("usage", "/windows/0/used_percent"),
        |used| used.iter().filter(|used| **used == 10.0).count() == 4,
    );
    assert!(before.iter().all(|files| files.len() == 1) && login_files() == before);
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn state_is_right_through_a_new_line_an_interrupt_a_denial_a_failure_and_a_clear() {
    let real = Real::new("");
    for (provider, asks, fails) in
        [("claude", "mock:bash", "mock:error 400"), ("codex", "mock:ask ls", "mock:fail 400")]
    {
        let pane = real.start(provider, "--keep");
        let host = real.terminal(&format!("attach -t {pane}"), 100, 40);
        host.shows("idle");
        host.send("\x1b[200~up\x1b[201~\x1b[13;2u\x1b[200~down\x1b[201~");
        host.shows("down");
        real.fails(&format!("prompt -t {pane} more"), 3, "draft");
        host.send("\r");
        real.wait(&pane, "done");
        assert_eq!(real.turns(provider), ["a: up\ndown"]);
        for (prompt, state) in [("mock:slow 60", "working"), (asks, "blocked")] {
            real.ok(&format!("prompt -t {pane} '{prompt}'"));
            until(|| (real.pane(&pane)["agent"]["state"].clone(), host.screen()), |(now, _)| now == state);
            if state == "working" {
                until(|| host.screen(), |screen| screen.contains("tick") || screen.contains("Working"));
            }
            host.send("\x1b[27u");
            real.wait(&pane, "idle");
        }
        real.fails(&format!("prompt -t {pane} --wait '{fails}'"), 1, "the turn failed");
        let roles = || real.column(&format!("transcript -t {pane}"), "/role");
        until(roles, |roles| {
            roles.starts_with(&[json!("user"), json!("agent")]) && roles.ends_with(&[json!("user"), json!("notice")])
        });
        let first = real.conversation(&pane);
        host.send("\x1b[200~/clear\x1b[201~\r");
        host.hides(fails);
        real.prompt(&pane, "cleared");
        real.ok(&format!("account select {provider} b"));
        real.ok(&format!("restart -t {pane}"));
        assert!(real.turn(provider, &pane, "again") == "a: cleared, again" && real.conversation(&pane) != first);
    }
}

#[test]
#[ignore = "needs the real claude; .ci/run runs it"]
fn a_trust_dialog_is_not_idle_and_takes_no_prompt_and_the_users_status_line_shows() {
    let real = Real::new("");
    real.write(".claude/settings.json", r#"{"statusLine": {"type": "command", "command": "echo my own line"}}"#);
    let untrusted = real.ok("new -d -c tmp --agent claude");
    real.wait(&untrusted, "blocked");
    real.fails(&format!("prompt -t {untrusted} hello"), 3, "blocked");
    real.shows(&real.start("claude", ""), "my own line");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_turn_goes_on_through_a_crash_and_an_upgrade() {
    let real = Real::new("");
    let panes = PROVIDERS.map(|provider| real.start(provider, ""));
    let turns =
        panes.each_ref().map(|pane| real.command(&format!("prompt -t {pane} --wait 'mock:slow 8'")).spawn().unwrap());
    for pane in &panes {
        real.wait(pane, "working");
    }
    let pids = real.column("panes", "/pid");
    real.crash_server();
    real.ok("upgrade");
    let replies = turns.map(|turn| String::from_utf8(turn.wait_with_output().unwrap().stdout).unwrap());
    assert!(replies[0].contains("via a") && replies[1].contains("reply from a"), "{replies:?}");
    assert_eq!((real.column("panes", "/pid"), real.column("panes", "/agent/state")), (pids, vec![json!("done"); 2]));
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn at_the_limit_an_agent_continues_on_another_account_and_kept_and_drafting_ones_stay() {
    for provider in PROVIDERS {
        let real = Real::new("[balance]\nmove = 'auto'\nidle_seconds = 0");
        // An idle agent moves only to an account with a reading, and without a network Claude gives one only in a turn.
        let scout = real.start(provider, "--account b");
        real.prompt(&scout, "scout");
        until_eq(|| real.column("usage", "/read_at").iter().any(|time| time.is_string()), true);
        real.ok(&format!("kill -t {scout}"));
        let free = real.start(provider, "");
        let kept = real.start(provider, "--keep");
        let drafting = real.start(provider, "");
        for pane in [&free, &kept, &drafting] {
            real.prompt(pane, "one");
        }
        real.ok(&format!("send-keys -t {drafting} draft"));
        real.shows(&drafting, "draft");
        let pids = real.column("panes", "/pid");

        real.put_at_limit("a");
        real.fails(&format!("prompt -t {kept} --wait kept"), 1, "limit");
        real.wait(&kept, "limited");
        // The idle agent goes as soon as its account is known to be full. It is brought back to meet the limit itself.
        until_eq(|| real.pane(&free)["agent"]["account"].clone(), "b");
        real.ok(&format!("keep -t {free} --account a"));
        real.ok(&format!("restart -t {free}"));
        real.fails(&format!("prompt -t {free} --wait two"), 1, "limit");
        real.ok(&format!("release -t {free}"));
        real.wait(&free, "done");
        assert_eq!(
            real.turns(provider).iter().filter(|turn| turn.starts_with("b: ")).collect::<Vec<_>>(),
            ["b: scout", "b: one, two, continue"]
        );
        assert!(
            real.column("panes", "/pid")[1..] == pids[1..]
                && real.ok(&format!("capture -t {drafting}")).contains("draft")
        );

        real.put_at_limit("b");
        real.fails(&format!("prompt -t {free} --wait three"), 1, "limit");
        real.wait(&free, "limited");
        real.ok("usage");
        assert_eq!(real.column("panes", "/agent/account"), ["b", "a", "a"]);
        assert!(real.turns(provider).pop().unwrap().ends_with("continue, three"));
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn an_agent_that_meets_the_limit_in_its_turn_continues_past_any_dialog_with_one_continue() {
    for provider in PROVIDERS {
        let real = Real::new("[balance]\nmove = 'auto'");
        let pane = real.start(provider, "");
        real.prompt(&pane, "one");
        real.put_at_limit("a");
        real.fails(&format!("prompt -t {pane} --wait two"), 1, "limit");
        real.wait(&pane, "done");
        assert_eq!(real.turns(provider), ["a: one", "a: one, two", "b: one, two, continue"]);
        assert!(real.column("usage", "/windows/0/used_percent").contains(&json!(100.0)));
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn typed_agents_use_the_account_and_outlive_its_removal() {
    let real = Real::new("");
    for provider in PROVIDERS {
        let pane = real.ok("new -d -c 'a project' -- bash");
        real.type_line(&pane, &format!("{provider} typed"));
        until_eq(|| real.pane(&pane)["agent"]["state"].clone(), "done");
        assert_eq!(real.turns(provider), ["a: typed"]);
        real.ok(&format!("account remove {provider} a --yes"));
        real.ok(&format!("account select {provider} b"));
        assert_eq!(real.turn(provider, &pane, "woken"), "b: typed, woken");
    }
    assert!(real.files_holding("refresh-a").is_empty());
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_fork_has_the_earlier_turns_and_tool_calls_in_its_transcript() {
    let real = Real::new("");
    for (provider, runs, asks) in [
        ("claude", "mock:bash echo $((6 * 7)) | tee made", "Do you want"),
        ("codex", "mock:ask echo $((6 * 7))", "May I run"),
    ] {
        let pane = real.start(provider, "");
        real.ok(&format!("prompt -t {pane} '{runs}'"));
        real.shows(&pane, asks);
        // Both ignore a key that comes just as their question does.
        let state_after_enter = || {
            real.ok(&format!("send-keys -t {pane} Enter"));
            real.pane(&pane)["agent"]["state"].clone()
        };
        until(state_after_enter, |state| state == "done" || state == "idle");
        let fork = real.start(provider, &format!("--resume {} --fork", real.conversation(&pane)));
        real.prompt(&fork, "two");
        let column = |field| real.column(&format!("transcript -t {fork}"), field);
        until_eq(|| column("/role"), ["user", "tool", "agent", "user", "agent"]);
        assert!(
            column("/text")[1] == "42" && column("/title")[1].as_str().unwrap().contains("echo"),
            "{:?}",
            column("")
        );
    }
}
