//! Images from the user's own machine, through a real `sshd`.

use std::fs;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::Signal;
use serde_json::json;

use super::remote::host;
use super::sshd::Sshd;
use super::{PROVIDERS, Real};
use crate::images::{give_desktop, png, png_of, stored};
use crate::world::{World, signal, until, until_eq};

fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// Has the connection for an image run this first.
fn before_upload(here: &World, line: &str) {
    let ssh = "exec /usr/bin/ssh -F \"$HOME/ssh_config\" \"$@\"";
    here.script("ssh", &format!("case $* in *--receive-images*) {line};; esac; {ssh}"));
}

#[test]
#[ignore = "needs the real claude, codex and sshd; .ci/run runs it"]
fn an_image_sent_through_remote_reaches_the_model_of_both_clis() {
    let mut here = World::new();
    give_desktop(&mut here);
    let there = Real::new("");
    let sshd = Sshd::start(&there);
    sshd.introduce("there", &there, &here);
    fs::write(here.path("my shot.png"), png()).unwrap();
    fs::write(here.path("clipboard"), png()).unwrap();
    for provider in PROVIDERS {
        let pane = there.start(provider, "");
        let images_of_turns = || {
            let requests = there.requests(provider);
            let turns = requests.as_array().unwrap().iter().filter(|request| request["kind"] == "turn");
            turns.map(|turn| turn["images"].as_array().unwrap().len()).collect::<Vec<_>>()
        };
        let prompt = format!("--remote there prompt -t {pane} --wait --timeout 40 --image 'my shot.png'");
        let ran = here.run_with_input(&format!("{prompt} --image clipboard -"), "what differs?");
        assert_eq!(ran.status, 0, "{ran:?}");
        there.shows(&pane, "what differs?");
        here.ok(&prompt);
        assert_eq!(images_of_turns(), [2, 1], "{provider}");

        let terminal = here.terminal(&format!("--remote there attach -t {pane}"), 120, 40);
        terminal.shows("what differs?");
        let labels = || terminal.screen().matches("[Image #").count();
        let before = labels();
        terminal.chord("I");
        until_eq(labels, before + 1);
        terminal.send(pasted(&format!("'{}' ", here.path("my shot.png").display())));
        until_eq(labels, before + 2);
        terminal.send(pasted("and these?") + "\r");
        until_eq(images_of_turns, [2, 1, 2]);
    }
    assert!(stored(&here).is_empty());
}

#[test]
#[ignore = "needs sshd; .ci/run runs it"]
fn a_drop_goes_to_the_pane_that_had_the_focus_while_typing_goes_on_and_a_failure_is_shown() {
    let here = World::new();
    let (there, sshd) = host();
    sshd.introduce("there", &there, &here);
    let image = png_of(20 << 20);
    fs::write(here.path("a b.png"), &image).unwrap();
    fs::write(here.path("large.png"), png_of((20 << 20) + 1)).unwrap();
    fs::write(there.path("theirs.png"), png()).unwrap();
    here.write("text.png", "not pixels, though named so");
    here.fails("--remote there prompt --image theirs.png look", 1, "cannot attach theirs.png");
    here.fails("--remote there prompt --image theirs.png --newer-flag look", 2, "--newer-flag");
    let drop_of = |name: &str| pasted(&format!("file://{}/{name}", here.home.display()));
    there.ok("new -d -s far -- probe first");
    let terminal = here.terminal("--remote there attach", 200, 24);
    terminal.shows("ready");

    before_upload(&here, "until [ -e ~/go ]; do sleep 0.05; done");
    terminal.send(drop_of("a%20b.png"));
    terminal.shows("Sending the image");
    there.ok("split -t far -- probe second");
    until_eq(|| terminal.screen().matches("ready").count(), 2);
    terminal.send("typed");
    until_eq(|| there.read("second"), "typed");
    here.write("go", "");
    terminal.shows("Pasted the image");
    let path = stored(&there).remove(0);
    until_eq(|| there.read("first"), path.to_str().unwrap());
    assert!(fs::read(path).unwrap() == image);

    terminal.send(drop_of("large.png"));
    terminal.shows("limit of 20 MB");
    terminal.chord("I");
    terminal.shows("install wl-clipboard");
    before_upload(&here, "echo Password: > /dev/tty; echo Permission denied >&2; exit 255");
    terminal.send(drop_of("a%20b.png"));
    assert!(terminal.shows("a second connection to there failed").contains("denied"));
    assert!(!terminal.received().contains("Password:"));
    terminal.send(drop_of("text.png") + &drop_of("missing.png"));
    until_eq(|| there.read("second"), format!("typedfile://{0}/text.pngfile://{0}/missing.png", here.home.display()));
    assert_eq!(stored(&there).len(), 1);

    terminal.resize(100, 30);
    until(|| terminal.screen(), |screen| screen.lines().nth(29).is_some_and(|bar| bar.contains("far")));
    signal(&terminal.pid(), Signal::TERM);
    terminal.exit_status();
    assert!(terminal.is_cooked());
    until_eq(|| there.column("ls", "/attached"), [json!(0)]);
}

#[test]
#[ignore = "needs sshd; .ci/run runs it"]
fn only_this_machines_key_reads_its_clipboard_and_not_for_an_onlooker() {
    let mut here = World::new();
    give_desktop(&mut here);
    here.configure("[keys]\nI = ''\nP = 'paste-image'");
    fs::write(here.path("clipboard"), png()).unwrap();
    let (there, sshd) = host();
    sshd.introduce("there", &there, &here);
    there.ok("new -d -s far -- probe log");
    let onlooker = here.terminal("--remote there attach -r", 160, 24);
    onlooker.shows("ready");
    onlooker.chord("P");
    onlooker.chord("I");
    onlooker.shows("attach without -r");
    let terminal = here.terminal("--remote there attach", 160, 24);
    terminal.shows("ready");
    terminal.chord("I");
    terminal.shows("chooses the key that reads the clipboard: C-b P");
    assert_eq!(here.read("looks"), "");

    // A new server says again that it takes images.
    there.crash_server();
    terminal.hides("chooses the key");
    terminal.chord("P");
    terminal.shows("Pasted the image");
    terminal.send("x");
    until_eq(|| there.read("log"), format!("{}x", stored(&there)[0].display()));
}

#[test]
#[ignore = "needs sshd; .ci/run runs it"]
fn a_host_cannot_ask_for_an_image_or_have_the_terminal_ask() {
    let mut here = World::new();
    give_desktop(&mut here);
    let (there, sshd) = host();
    sshd.introduce("there", &there, &here);
    let private = here.path("private.png").display().to_string();
    fs::write(&private, png()).unwrap();
    let copy = format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(&private));
    let queries = "\x1b[21t\x1b]52;c;?\x07\x1b]5522;type=read;Lg==\x1b\\\x1bP$q\x02I\x1b\\";
    there.write("output", &format!("\x1b[?1049h\x1b]7510;ready\x07\x02I{}{copy}{queries}over", pasted(&private)));
    there.script("orca-tui", "cat output; read line");
    let terminal = here.terminal("--remote there attach", 160, 24);
    terminal.shows("over");
    assert_eq!(terminal.received(), format!("\x1b[?1049hI{private}over"));
    terminal.send("\r");
    assert!(terminal.exit_status() == 0 && terminal.is_cooked() && here.read("looks").is_empty());
}
