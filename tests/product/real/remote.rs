//! Other hosts, each behind a real `sshd`.

use serde_json::json;

use super::Real;
use super::sshd::Sshd;
use crate::world::{World, until_eq};

pub fn host() -> (World, Sshd) {
    let mut there = World::new();
    there.set("PATH", format!("{}:/usr/bin", there.env["PATH"]));
    let sshd = Sshd::start(&there);
    (there, sshd)
}

#[test]
#[ignore = "needs sshd; .ci/run runs it"]
fn remote_passes_arguments_unchanged_and_comes_back_where_it_was_with_no_key_replayed() {
    let here = World::new();
    let (there, sshd) = host();
    sshd.introduce("there", &there, &here);
    here.fails("--remote -oProxyCommand=x ls", 2, "is not a host");
    here.fails("--json --remote there ls", 2, "before every other");
    here.fails("--remote there kill -t nothing", 1, "nothing");
    there.ok("new -d -s far -- cat");
    let host = here.terminal("--remote there new -s first", 80, 24);
    host.shows("first");
    host.chord(")");
    here.ok(r#"--remote there send-keys -t far -l "it's \$HOME; \\ * é""#);
    host.shows(r"it's $HOME; \ * é");

    sshd.cut_links();
    host.shows("reconnecting");
    host.send("unwanted\r");
    host.shows("unwanted");
    there.ok("new -d -s later");
    sshd.resume();
    host.shows("$HOME");
    host.send("back");
    assert!(!there.shows("far", "back").contains("unwanted"));
    host.chord("d");
    assert!(host.exit_status() == 0 && host.is_cooked() && there.column("panes", "/id").len() == 3);
    here.fails("status", 1, "no server");
    std::fs::remove_file(there.path("bin/orca-tui")).unwrap();
    here.fails("--remote there ls", 1, "has no orca-tui; install");
}

#[test]
#[ignore = "needs the real claude, codex and sshd; .ci/run runs it"]
fn two_hosts_agents_are_listed_and_a_client_recovers_from_a_link_cut_in_mid_turn() {
    let here = World::new();
    let one = Real::new("");
    let (two, second) = host();
    let first = Sshd::start(&one);
    first.introduce("one", &one, &here);
    second.introduce("two", &two, &here);
    here.configure("hosts = ['one', 'two']");
    let chat = one.start("codex", "--chat --name builder");
    two.agent("claude --name reviewer");
    here.agent("codex --name local");
    let listed = || {
        let mut rows = here.json("panes --all-hosts").as_array().unwrap().clone();
        rows.sort_by_key(|row| row["host"].to_string());
        rows.iter().map(|row| json!([row["host"], row["name"], row["down"].is_string()])).collect::<Vec<_>>()
    };
    assert_eq!(
        listed(),
        [json!(["one", "builder", false]), json!(["two", "reviewer", false]), json!([null, "local", false])]
    );

    let host = here.attach(120, 30);
    host.chord("b");
    for row in ["one » builder", "two » reviewer"] {
        host.shows(row);
    }
    host.send("builder\r");
    host.shows("codex · a · stays");
    host.send("mock:ask echo made > file\r");
    host.shows("Allow this tool call?");
    first.cut_links();
    host.shows("reconnecting to one");
    assert_eq!(listed()[..2], [json!(["one", null, true]), json!(["two", "reviewer", false])]);
    first.resume();
    host.shows("Allow this tool call?");
    host.send("y\r");
    host.shows("reply from a to: mock:ask");
    assert!(one.read("a project/file") == "made\n" && one.column("ls", "/attached") == [1]);
    assert!(one.pane(&chat)["agent"]["account"] == "a" && here.files_holding("refresh-a").is_empty());

    // Detaching there comes back here, where a host that is down is marked and the other can be acted on.
    host.chord("d");
    host.shows("System default");
    drop(first);
    host.chord("b");
    host.shows("✗ down");
    host.shows("reviewer");
    host.send("reviewer\x18");
    host.shows("on two?");
    host.send("y");
    until_eq(|| two.column("panes", "/id").len(), 0);
}

#[test]
#[ignore = "needs sshd and tcsh; .ci/run runs it"]
fn any_argument_and_any_paste_arrive_whatever_the_hosts_entry_and_login_shell() {
    let here = World::new();
    let (there, sshd) = host();
    sshd.introduce("there", &there, &here);
    let entry = "RemoteCommand tmux attach\nRequestTTY force\nSessionType none\nStdinNull yes\nEscapeChar ~\n";
    here.write("ssh_config", &(here.read("ssh_config") + entry));
    let login = there.read("login");
    for shell in ["tcsh", "fish", "zsh", "sh"] {
        there.write("login", &login.replace(" sh -c", &format!(" /usr/bin/{shell} -c")));
        let word = "it's 100% a!b \\ \\\\ \"$x\" `é`\ntwo lines\n";
        let mut start = here.command("--remote there new -d -- sh -c 'printf %s \"$1\" > \"$0\"'");
        assert!(start.args([shell, word]).output().unwrap().status.success(), "{shell}");
        until_eq(|| there.read(shell), word);
    }
    there.ok("new -d -s far -- sh -c 'cat > pasted'");
    let host = here.terminal("--remote there attach -t far", 80, 24);
    host.shows("far");
    host.send("\r~~~\r~.\r");
    until_eq(|| there.read("pasted"), "\n~~~\n~.\n");
}
