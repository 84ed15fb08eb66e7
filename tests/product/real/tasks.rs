//! A task with the real CLIs, from the launcher to its merge.

use serde_json::json;

use super::Real;
use crate::world::{until, until_eq};

const TASK: &str = "Greet the world";

fn task_lands_and_a_conflicting_one_changes_nothing(provider: &str, other: &str) {
    let real = Real::new("[[project]]\npath = '~/a project'\ncopy = ['.env']\nsetup = 'cat .env > ready'");
    real.write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n");
    real.write("a project/.gitignore", ".env\nready\n");
    real.write("a project/.env", "hello");
    real.write("a project/greeting", "first\nnothing\n");
    real.repository("a project");
    let trust = format!("[projects.{:?}]\ntrust_level = 'trusted'\n", real.path("a project"));
    real.write(".codex/config.toml", &(real.read(".codex/config.toml") + &trust));
    let runs =
        |provider, command: &str| format!("mock:{} {command}", if provider == "claude" { "bash" } else { "run" });
    let script = |provider, prompt: &str, command| {
        let (port, path) = match provider {
            "claude" => (&real.claude_port, "/_mock/script"),
            _ => (&real.codex_port, "/control/script"),
        };
        Real::http(port, path, &json!({prompt: runs(provider, command)}));
    };
    script(provider, TASK, r#"sed -i "s/nothing/$(cat ready) wrold/" greeting"#);
    script(other, TASK, "sed -i s/nothing/goodbye/ greeting");
    let allow_until_done = |pane: &str| {
        let settled = |state: &serde_json::Value| state == "done" || state == "blocked";
        while until(|| real.pane(pane)["agent"]["state"].clone(), settled) == "blocked" {
            real.question(pane);
            real.ok(&format!("answer -t {pane} --allow"));
        }
    };

    real.ok("new -d -c 'a project'");
    let host = real.attach(100, 30);
    host.chord("e");
    let choose_provider = if provider == "claude" { "" } else { "\x1b[C" };
    host.send(format!("{TASK}\x14\t{choose_provider}\t\t\t\t\t\x1b[C\x1b[C"));
    host.shows("edit without asking");
    host.shows("main at");
    host.send("\r");
    until_eq(|| real.column("panes", "/id").len(), 2);
    allow_until_done("%1");
    let leeway = if other == "claude" { "--permission-mode manual" } else { "-s workspace-write" };
    let rival =
        real.ok(&format!("new -d --agent {other} -c 'a project' --worktree rival --prompt '{TASK}' -- {leeway}"));
    allow_until_done(&rival);

    host.chord("G");
    host.shows("2 +hello wrold");
    let remark = runs(provider, "sed -i s/wrold/world/ greeting");
    host.send(format!("/wrold\rc{remark}\r"));
    host.shows("send 1");
    host.send("S");
    let sent = serde_json::to_string(&format!("greeting:2\n> hello wrold\n{remark}")).unwrap();
    until(|| real.requests(provider).to_string(), |heard| heard.contains(sent.trim_matches('"')));
    allow_until_done("%1");
    assert!(real.ok("changes -t %1 --turn").ends_with(" first\n-hello wrold\n+hello world"));

    let conversation = real.conversation("%1");
    real.ok("land -t %1 --squash --remove --yes -m 'Greet'");
    assert_eq!(real.read("a project/greeting"), "first\nhello world\n");
    assert_eq!(real.git("-C 'a project' log --format=%s"), "Greet\nfirst\n");
    assert_eq!(real.column("worktree list", "/branch"), ["rival"]);

    let before = real.state_of_checkout("a project");
    real.fails(&format!("land -t {rival} --squash --remove --yes"), 3, "conflicts with main in greeting");
    assert_eq!(real.state_of_checkout("a project"), before);
    assert_eq!(real.read("a project.worktrees/rival/greeting"), "first\ngoodbye\n");

    let resumed = real.ok(&format!("new -d --agent {provider} --resume {conversation}"));
    assert!(real.turn(provider, &resumed, "still there?").contains(TASK));
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn claudes_task_goes_from_the_launcher_through_a_review_to_its_merge() {
    task_lands_and_a_conflicting_one_changes_nothing("claude", "codex");
}

#[test]
#[ignore = "needs the real claude and codex; .ci/run runs it"]
fn codexs_task_goes_from_the_launcher_through_a_review_to_its_merge() {
    task_lands_and_a_conflicting_one_changes_nothing("codex", "claude");
}
