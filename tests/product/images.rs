//! Images for agents: `prompt --image`, and the key that reads a clipboard.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::host::Host;
use crate::world::{World, until, until_eq};

/// One pixel.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const LIMIT: usize = 20 << 20;
const QUERY: &str = "\x1b]5522;type=read:id=";

pub fn png() -> Vec<u8> {
    BASE64_STANDARD.decode(PNG).unwrap()
}

pub fn png_of(bytes: usize) -> Vec<u8> {
    let mut image = png();
    image.resize(bytes, 7);
    image
}

pub fn stored(world: &World) -> Vec<PathBuf> {
    fs::read_dir(world.state("images")).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// The clipboard is the file `clipboard`, and each look at it is logged in `looks`.
pub fn give_desktop(world: &mut World) {
    world.set("WAYLAND_DISPLAY", "made-up");
    world.script(
        "wl-paste",
        r#"echo "$*" >> ~/looks; [ -e ~/clipboard ] || { echo "Nothing is copied" >&2; exit 1; }
        if [ "$1" = --list-types ]; then echo text/html; echo image/png; else cat ~/clipboard; fi"#,
    );
}

fn logged(world: &World, event: &str, field: &str) -> Vec<Value> {
    world.logged(event).iter().map(|entry| entry[field].clone()).collect()
}

/// Puts a file in the store that takes no room on the disk.
fn plant(world: &World, number: u64, bytes: u64, hours_old: u64) -> PathBuf {
    fs::create_dir_all(world.state("images")).unwrap();
    let path = world.state(&format!("images/{number:016x}.png"));
    let file = File::create(&path).unwrap();
    file.set_len(bytes).unwrap();
    make_old(&path, hours_old);
    path
}

fn make_old(path: &PathBuf, hours: u64) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
}

#[test]
fn images_are_stored_privately_and_attached_in_order_before_the_text() {
    let mut world = World::new();
    world.set("XDG_STATE_HOME", world.path("it's a state"));
    let pane = world.agent("claude");
    fs::write(world.path("my $(shot).txt"), png_of(LIMIT)).unwrap();
    world.write("b", "GIF89a and its pixels");
    let reply = world.ok(&format!("prompt -t {pane} --wait --image 'my $(shot).txt' --image b 'what is wrong?'"));
    assert_eq!(reply, "own to: [Image #1] [Image #2] what is wrong?");
    assert_eq!(logged(&world, "image", "bytes"), [LIMIT, 21]);
    for path in logged(&world, "image", "path") {
        let path = PathBuf::from(path.as_str().unwrap());
        let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!(path.parent().unwrap(), world.path("it's a state/orca-tui/images"));
        assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
    }
    assert_eq!(world.ok(&format!("prompt -t {pane} --wait --image b")), "own to: [Image #1]");
    let piped = world.run_with_input(&format!("prompt -t {pane} --wait --image b -"), "piped");
    assert_eq!(piped.stdout, "own to: [Image #1] piped\n");
}

#[test]
fn what_is_no_image_is_refused_and_nothing_is_stored_or_typed() {
    let world = World::new();
    let pane = world.agent("codex");
    fs::write(world.path("good.png"), png()).unwrap();
    fs::write(world.path("large.png"), png_of(LIMIT + 1)).unwrap();
    world.write("text.png", "not pixels");
    world.write("empty.png", "");
    assert!(world.program("/usr/bin/mkfifo").arg("fifo.png").status().unwrap().success());
    for (file, complaint) in [
        ("missing.png", "cannot attach missing.png: No such file"),
        ("bin", "it is a folder"),
        ("fifo.png", "not a regular file"),
        ("/dev/zero", "not a regular file"),
        ("text.png", "not a PNG, JPEG, GIF or WebP"),
        ("empty.png", "not a PNG, JPEG, GIF or WebP"),
        ("large.png", "limit of 20 MB"),
    ] {
        world.fails(&format!("prompt -t {pane} --image good.png --image {file} look"), 1, complaint);
    }
    world.fails(&format!("prompt -t {pane} {} look", "--image good.png ".repeat(11)), 2, "at most 10");
    world.fails(&format!("prompt -t {pane}"), 2, "required");
    assert_eq!(world.prompt(&pane, "plain"), "own to: plain");
    assert!(!world.state("images").exists());

    let chat = world.agent("claude --chat");
    world.fails(&format!("prompt -t {chat} --image good.png look"), 3, "is a chat");
}

#[test]
fn a_queued_prompt_keeps_its_image_through_a_sweep_and_a_crash_and_is_typed_once() {
    let world = World::new();
    let pane = world.agent("claude");
    fs::write(world.path("a.png"), png()).unwrap();
    world.ok(&format!("prompt -t {pane} slow"));
    let waiting = world.command(&format!("prompt -t {pane} --wait --image a.png look")).spawn().unwrap();
    let held = until(|| stored(&world), |paths| paths.iter().any(|path| fs::read(path).unwrap() == png())).remove(0);
    make_old(&held, 48);
    let left = plant(&world, 1, 1, 48);
    // This one is answered only once it has waited behind the first.
    world.fails(&format!("prompt -t {pane} --timeout 0.5 later"), 4, "not sent");
    world.crash_server();
    until_eq(|| left.exists(), false);
    assert!(held.exists());
    world.write("go", "");
    assert_eq!(waiting.wait_with_output().unwrap().stdout, b"own to: [Image #1] look\n");
    assert_eq!(logged(&world, "turn", "prompt"), ["slow", "[Image #1] look"]);
}

#[test]
fn enter_is_not_pressed_unless_the_agent_has_the_image_and_nobody_else_has_typed() {
    let world = World::new();
    let pane = world.agent("claude");
    fs::write(world.path("a.png"), png()).unwrap();
    world.write(".claude/blind", "");
    let waiting = world.command(&format!("prompt -t {pane} --image a.png look")).spawn().unwrap();
    world.shows(&pane, "/images/");
    world.ok(&format!("send-keys -t {pane} x"));
    let output = waiting.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("was used while"), "{output:?}");
    assert!(world.logged("turn").is_empty());
}

#[test]
fn the_store_is_bounded_but_no_recent_image_makes_way() {
    let world = World::new();
    let pane = world.agent("claude");
    fs::write(world.path("a.png"), png()).unwrap();
    let expired = plant(&world, 1, 1, 25);
    let older = plant(&world, 2, 300 << 20, 3);
    let newer = plant(&world, 3, 300 << 20, 2);
    world.ok(&format!("prompt -t {pane} --wait --image a.png look"));
    assert_eq!([expired, older, newer].map(|path| path.exists()), [false, false, true]);
    plant(&world, 4, 500 << 20, 0);
    world.fails(&format!("prompt -t {pane} --image a.png look"), 1, "is full");
}

#[test]
fn the_key_pastes_the_desktops_image_and_no_shell_or_onlooker_can() {
    let mut world = World::new();
    give_desktop(&mut world);
    let pane = world.agent("claude");
    let host = world.attach(120, 24);
    world.fails("paste-image", 2, "only at a key");
    let onlooker = world.terminal("attach -r", 120, 24);
    onlooker.shows("❯");
    onlooker.chord("I");
    onlooker.shows("attach without -r");
    assert_eq!(world.read("looks"), "");

    host.chord("I");
    host.shows("the clipboard holds no PNG");
    world.write("clipboard", "not pixels");
    host.chord("I");
    host.shows("it is not a PNG");
    fs::write(world.path("clipboard"), png()).unwrap();
    host.chord("I");
    world.shows(&pane, "[Image #1]");
    assert_eq!(fs::read(&stored(&world)[0]).unwrap(), png());
    assert!(!host.received().contains("5522"));
}

/// A terminal that offers its clipboard, on a login over SSH.
struct Kitty {
    host: Host,
    queries: usize,
}

impl Kitty {
    /// Waits for the next query, and returns its id.
    fn asked_for(&mut self, media_type: &str) -> String {
        self.queries += 1;
        let query = until(
            || self.host.received().split(QUERY).nth(self.queries).map(String::from),
            |query| query.as_ref().is_some_and(|query| query.contains("\x1b\\")),
        );
        let (id, rest) = query.as_ref().unwrap().split_once(';').unwrap();
        assert!(rest.starts_with(&BASE64_STANDARD.encode(media_type)), "{rest:?}");
        id.into()
    }

    fn status(&self, id: &str, status: &str) {
        self.host.send(format!("\x1b]5522;type=read:status={status}:id={id}\x1b\\"));
    }

    fn data(&self, id: &str, media_type: &str, bytes: &[u8], packet_bytes: usize) {
        let mime = BASE64_STANDARD.encode(media_type);
        for chunk in bytes.chunks(packet_bytes) {
            let payload = BASE64_STANDARD.encode(chunk);
            self.host.send(format!("\x1b]5522;type=read:status=DATA:id={id}:mime={mime};{payload}\x1b\\"));
        }
    }

    fn answer(&self, id: &str, media_type: &str, bytes: &[u8]) {
        self.status(id, "OK");
        self.data(id, media_type, bytes, 4096);
        self.status(id, "DONE");
    }

    fn press_and_list(&mut self, types: &str) {
        self.host.chord("I");
        let id = self.asked_for(".");
        self.answer(&id, ".", types.as_bytes());
    }
}

fn over_ssh() -> (World, Kitty) {
    let mut world = World::new();
    give_desktop(&mut world);
    world.set("SSH_TTY", "/dev/pts/made-up");
    world.ok(r"new -d -s first -- probe first '\x1b[?2004h'".replace(r"\x1b", "\x1b").as_str());
    world.shows("first", "ready");
    let host = world.attach(160, 24);
    (world, Kitty { host, queries: 0 })
}

#[test]
fn over_ssh_the_terminal_gives_its_image_to_the_pane_that_had_the_focus_while_typing_goes_on() {
    let (world, mut kitty) = over_ssh();
    let image = png_of(300_000);
    kitty.press_and_list("text/plain image/gif image/png\n");
    let id = kitty.asked_for("image/png");
    kitty.status(&id, "OK");
    kitty.data(&id, "image/png", &image[..200_000], 4096);
    kitty.host.shows("Receiving the image: 0.2 MB");
    world.ok("split -t first -- probe second");
    until_eq(|| kitty.host.screen().matches("ready").count(), 2);
    kitty.host.send("typed");
    until_eq(|| world.read("second"), "typed");
    kitty.data(&id, "image/png", &image[200_000..], 4096);
    kitty.status(&id, "DONE");
    kitty.host.shows("Pasted the image");
    let path = stored(&world).remove(0);
    until_eq(|| world.read("first"), format!("\x1b[200~{}\x1b[201~", path.display()));
    assert!(fs::read(path).unwrap() == image && world.read("looks").is_empty());
}

#[test]
fn a_terminals_image_that_is_unasked_refused_broken_or_too_large_reaches_no_pane() {
    let (world, mut kitty) = over_ssh();
    let asks = "\x1b]5522;type=read;Lg==\x1b\\\x1bPtmux;\x1b\x1b]5522;type=read;Lg==\x1b\x1b\\\x1b\\";
    world.ok(&format!("split -t first -- probe second '{asks}'"));
    until_eq(|| kitty.host.screen().matches("ready").count(), 2);
    assert!(!kitty.host.received().contains("5522"));
    kitty.answer("guessed", "image/png", &png_of(10_000));
    kitty.host.send("\x1b]7510;1;begun;\x07\x1b]7510;1;stored;0123456789abcdef.png\x07");

    kitty.press_and_list("text/plain");
    kitty.host.shows("the clipboard holds no PNG");
    kitty.press_and_list("image/png");
    let id = kitty.asked_for("image/png");
    kitty.answer("other", "image/png", &png());
    kitty.status(&id, "EPERM");
    kitty.host.shows("did not allow it");
    kitty.press_and_list("image/png");
    let id = kitty.asked_for("image/png");
    kitty.data(&id, "image/png", &png_of(200_000), 200_000);
    kitty.host.shows("could not give its clipboard");
    kitty.press_and_list("image/png");
    let id = kitty.asked_for("image/png");
    kitty.answer(&id, "image/png", &png_of(LIMIT + 10_000));
    kitty.host.shows("limit of 20 MB");
    kitty.host.chord("I");
    kitty.host.shows("does not offer its clipboard");

    kitty.host.send("end");
    until_eq(|| world.read("second"), "end");
    assert!(stored(&world).is_empty());
}
