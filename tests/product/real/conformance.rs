//! The promise, as one test that every CLI must pass. The mock says which login each turn had.

use super::Real;
use super::others::{Other, PROJECT};
use crate::world::{World, until};

/// `turn` sends a prompt to a pane, and returns `LOGIN: PROMPT, PROMPT...` with every prompt that its request carried.
fn conform(world: &World, provider: &str, turn: impl Fn(&str, &str) -> String) {
    let pane = world.agent(&format!("{provider} -c '{PROJECT}'"));
    assert_eq!(turn(&pane, "one"), "a: one");
    let conversation = world.conversation(&pane);
    world.ok(&format!("keep -t {pane}"));
    world.ok(&format!("account select {provider} b"));

    world.power_cut();
    world.ok("start-server");
    world.wait(&pane, "idle,done");
    assert_eq!(turn(&pane, "two"), "a: one, two");

    world.ok(&format!("release -t {pane}"));
    let listed = world.json("agents");
    let cli = listed.as_array().unwrap().iter().find(|cli| cli["name"] == provider).unwrap();
    if cli["abilities"].as_array().unwrap().contains(&"move".into()) {
        world.ok(&format!("move -t {pane} --account b"));
        assert_eq!(turn(&pane, "three"), "b: one, two, three");
    } else {
        world.fails(&format!("move -t {pane} --account b"), 3, cli["lacks"]["move"].as_str().unwrap());
        world.ok(&format!("restart -t {pane}"));
        assert_eq!(turn(&pane, "three"), "a: one, two, three");
    }
    assert_eq!(world.conversation(&pane), conversation);

    let shell = world.ok(&format!("new -d -c '{PROJECT}' -- bash"));
    world.type_line(&shell, provider);
    until(|| world.pane(&shell)["agent"]["state"].clone(), |state| state == "idle");
    assert_eq!(turn(&shell, "typed"), "b: typed");
}

fn conform_with_own_mock(provider: &str) {
    let real = Real::new("");
    conform(&real, provider, |pane, prompt| real.turn(provider, pane, prompt));
}

fn conform_with_common_mock(provider: &'static str) {
    let other = Other::new(provider);
    conform(&other, provider, |pane, prompt| other.turn(pane, prompt));
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude() {
    conform_with_own_mock("claude");
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex() {
    conform_with_own_mock("codex");
}

#[test]
#[ignore = "needs the real CLIs"]
fn opencode() {
    conform_with_common_mock("opencode");
}

#[test]
#[ignore = "needs the real CLIs"]
fn copilot() {
    conform_with_common_mock("copilot");
}

#[test]
#[ignore = "needs the real CLIs"]
fn gemini() {
    conform_with_common_mock("gemini");
}

#[test]
#[ignore = "needs the real CLIs"]
fn pi_through_the_config_alone() {
    conform_with_common_mock("pi");
}
