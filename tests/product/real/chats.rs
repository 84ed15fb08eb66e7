//! Each real CLI as a chat.

use serde_json::json;

use super::{PROVIDERS, Real};
use crate::world::{until, until_eq};

/// What a chat shows between a prompt and its composer.
fn after_prompt<'a>(screen: &'a str, prompt: &str) -> &'a str {
    let after = screen.split_once(&format!("› {prompt}")).map_or("", |(_, after)| after);
    after.split_once("──").map_or(after, |(messages, _)| messages)
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_chat_runs_a_turn_an_approval_a_denial_an_interrupt_a_limit_and_a_resume() {
    let real = Real::new("");
    for (provider, asks) in [("claude", "mock:bash touch"), ("codex", "mock:ask touch")] {
        let pane = real.start(provider, "--chat");
        let host = real.terminal(&format!("attach -t {pane}"), 100, 40);
        host.shows("Enter send");
        host.send("up\x1b[13;2udown");
        host.shows("down");
        real.fails(&format!("prompt -t {pane} more"), 3, "draft");
        host.send("\r");
        real.wait(&pane, "done");
        assert_eq!(real.turns(provider), ["a: up\ndown"]);

        // Neither Enter alone nor the start of a prompt is an answer.
        for (file, keys) in [("denied", "\ryou\r\x15n\r"), ("allowed", "\x1b[B\r")] {
            real.ok(&format!("prompt -t {pane} '{asks} {provider}-{file}'"));
            real.wait(&pane, "blocked");
            host.shows(&format!("touch {provider}-{file}"));
            host.send(keys);
            real.wait(&pane, "done");
            assert_eq!(real.path(&format!("a project/{provider}-{file}")).exists(), file == "allowed");
        }

        real.ok(&format!("prompt -t {pane} 'mock:slow 30'"));
        until(|| host.screen(), |screen| after_prompt(screen, "mock:slow 30").contains(['k', 'y']));
        host.send("\x1b[27u");
        real.wait(&pane, "idle");
        host.send("mock:slow 61\r\x1b[27u");
        until(|| host.screen(), |screen| after_prompt(screen, "mock:slow 61").contains("interrupted"));
        real.fails(&format!("prompt -t {pane} --wait mock:limit"), 1, "limit");
        real.wait(&pane, "limited");

        let conversation = real.conversation(&pane);
        real.select_both("b");
        real.ok("kill-server");
        assert!(real.run("start-server").stderr.contains("cut off"));
        real.shows(&pane, "mock:limit");
        let resumed = real.turn(provider, &pane, "again");
        assert!(resumed.starts_with("a: up\ndown, ") && resumed.ends_with("again"), "{resumed}");
        assert!(real.conversation(&pane) == conversation && real.pane(&pane)["agent"]["mode"] == "chat");
        real.select_both("a");
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_chat_outlives_a_crash_and_after_a_power_cut_offers_to_continue_and_sends_nothing() {
    let real = Real::new("[agents]\nopen_as = 'chat'");
    let panes = PROVIDERS.map(|provider| real.start(provider, ""));
    let turns =
        panes.each_ref().map(|pane| real.command(&format!("prompt -t {pane} --wait 'mock:slow 6'")).spawn().unwrap());
    for pane in &panes {
        real.wait(pane, "working");
    }
    real.crash_server();
    real.ok("upgrade");
    assert!(turns.into_iter().all(|turn| turn.wait_with_output().unwrap().status.success()));

    for (provider, pane) in PROVIDERS.iter().zip(&panes) {
        real.ok(&format!("prompt -t {pane} 'mock:slow 60'"));
        until_eq(|| real.turns(provider).len(), 2);
    }
    real.ok("rename -t %0 saved");
    real.power_cut();
    real.configure(&real.read(".config/orca-tui/config.toml").replace("'chat'", "'terminal'"));
    assert!(real.run("start-server").stderr.contains("2 agents cut off in mid-turn: %0, %1"));
    for (provider, pane) in PROVIDERS.iter().zip(&panes) {
        real.wait(pane, "idle");
        assert!(real.turns(provider).len() == 2 && real.pane(pane)["agent"]["cut_off"] == true);
        let host = real.terminal(&format!("attach -t {pane}"), 100, 30);
        host.shows("C-b C Continue");
        host.chord("C");
        real.wait(pane, "done");
        assert!(real.turns(provider)[2].ends_with("continue") && real.pane(pane)["agent"]["cut_off"] == false);
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn one_conversation_goes_from_terminal_to_chat_and_back_through_a_compaction_and_a_fork() {
    let real = Real::new("");
    for provider in PROVIDERS {
        let pane = real.start(provider, "");
        real.prompt(&pane, "one");
        let conversation = real.conversation(&pane);
        real.ok(&format!("account select {provider} b"));
        for (mode, history) in [("chat", "a: one, chat"), ("terminal", "a: one, chat, terminal")] {
            real.ok(&format!("convert -t {pane} --yes"));
            assert_eq!(real.turn(provider, &pane, mode), history);
            assert!(real.pane(&pane)["agent"]["mode"] == mode && real.conversation(&pane) == conversation);
        }
        let fork = real.start(provider, &format!("--chat --resume {conversation} --fork"));
        real.shows(&fork, "› terminal");
        assert_eq!(real.turn(provider, &fork, "fork"), "b: one, chat, terminal, fork");
        real.prompt(&fork, "/compact");
        real.prompt(&fork, "last");
        until(
            || real.column(&format!("transcript -t {fork}"), "/text"),
            |texts| {
                texts[0] == "one"
                    && texts.contains(&json!("The conversation was compacted."))
                    && texts.contains(&json!("last"))
            },
        );
        let forked = real.conversation(&fork);
        real.prompt(&fork, "/clear");
        assert_eq!(real.turn(provider, &fork, "anew"), "b: anew");
        assert!(forked != conversation && real.conversation(&fork) != forked);
    }
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_refused_turn_is_sent_once_more_on_another_account_only_if_that_is_asked_for() {
    for provider in PROVIDERS {
        let real = Real::new("[balance]\nmove = 'auto'");
        let stays = real.start(provider, "--chat");
        let kept = real.start(provider, "--chat --keep");
        let retries = real.start(provider, "--chat");
        real.prompt(&retries, "one");
        real.put_at_limit("a");
        real.fails(&format!("prompt -t {stays} --wait stays"), 1, "limit");
        real.terminal(&format!("attach -t {stays}"), 100, 30).shows("Continue on b");
        real.ok(&format!("kill -t {stays}"));

        real.configure(&real.read(".config/orca-tui/config.toml").replace("move = 'auto'", "retry_on_limit = true"));
        real.ok("config reload");
        real.fails(&format!("prompt -t {kept} --wait kept"), 1, "limit");
        assert_eq!(real.turn(provider, &retries, "two"), "b: one, two, two");
        assert_eq!(real.column("panes", "/agent/account"), ["a", "b"]);
    }
}

#[test]
#[ignore = "needs the real codex; .ci/run runs it"]
fn a_turn_that_is_refused_again_is_not_sent_a_third_time() {
    let real = Real::new("[balance]\nretry_on_limit = true");
    real.ok(&format!("account add codex c -- --experimental_issuer http://127.0.0.1:{}/login/c", real.codex_port));
    let pane = real.start("codex", "--chat");
    real.fails(&format!("prompt -t {pane} --wait mock:limit"), 1, "limit");
    real.ok("usage");
    assert!(real.turns("codex").len() == 2 && real.pane(&pane)["agent"]["account"] == "b");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn a_question_is_answered_in_place_and_the_model_is_inherited_chosen_and_remembered() {
    let real = Real::new("");
    let config = real.read(".config/orca-tui/config.toml");
    real.configure(&config.replace("[agents.claude]", "[agents.claude]\nmodel = 'haiku'"));
    let pane = real.start("claude", "--chat");
    let model = || {
        real.prompt(&pane, "which");
        let requests = Real::http(&real.claude_port, "/_mock/requests", &json!({}));
        requests.as_array().unwrap().iter().rfind(|request| request["kind"] == "turn").unwrap()["model"].to_string()
    };
    assert!(model().contains("haiku"));
    real.prompt(&pane, "/model sonnet");
    real.shows(&pane, "─ sonnet ─");
    assert!(model().contains("sonnet"));
    real.ok(&format!("restart -t {pane}"));
    assert!(model().contains("sonnet"));

    real.ok(&format!("prompt -t {pane} mock:ask"));
    real.shows(&pane, "2 Blue");
    real.type_line(&pane, "2");
    until(|| real.ok(&format!("transcript -t {pane}")), |text| text.contains(r#""Which colour?"="Blue""#));

    let pane = real.start("codex", "--chat");
    real.ok(&format!("prompt -t {pane} 'mock:patch .codex/note'"));
    real.wait(&pane, "blocked");
    real.shows(&pane, "+hello");
    real.type_line(&pane, "y");
    until(|| real.column(&format!("transcript -t {pane}"), "/text"), |texts| texts.contains(&json!("+hello")));
}
