//! What was accepted goes on when the server changes.

use rustix::process::Signal;

use super::{
    HANG, Hung, SETTINGS, SlowToEnd, Stalled, add_slow_gateway, answer, logins, prompts, upgrade, write_dotfile,
};
use crate::world::{World, signal, until, until_eq};

/// Makes two tests of each function: one that gives it an upgrade, and one a crash.
macro_rules! through_an_upgrade_and_a_crash {
    ($($scenario:ident,)*) => {$(
        mod $scenario {
            #[test]
            fn through_an_upgrade() {
                super::$scenario(super::upgrade);
            }

            #[test]
            fn through_a_crash() {
                super::$scenario(super::World::crash_server);
            }
        }
    )*};
}

through_an_upgrade_and_a_crash! {
    a_move_goes_on,
    a_kept_agents_move_goes_on_with_its_keep,
    a_move_that_the_cli_refuses_goes_back,
    an_automatic_move_goes_on_and_continues_once,
    a_restart_goes_on,
    a_restart_that_waits_for_a_turn_goes_on,
    a_sleep_goes_on,
    a_convert_goes_on,
    a_start_that_hangs_goes_on,
    queued_prompts_are_sent_once_and_in_order,
    a_prompt_behind_a_move_is_sent_once,
    a_prompt_that_is_typed_and_not_yet_read_is_never_typed_again,
    a_dotfiles_prompt_is_sent_once,
    a_wait_goes_on_and_sees_a_short_state,
    a_wait_still_times_out,
    keys_for_a_dialog_or_after_the_prefix_never_reach_the_pane,
}

fn a_move_goes_on(change_server: fn(&World)) {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    change_server(&agent.world);
    agent.let_it_end();
    moving.ok();
    assert_eq!(agent.answering_login(), "b");
    assert_eq!(logins(&agent.world, "start"), ["a", "b"]);
}

fn a_kept_agents_move_goes_on_with_its_keep(change_server: fn(&World)) {
    let agent = SlowToEnd::new("");
    agent.begin("keep").ok();
    let moving = agent.begin_ending("move --account b");
    change_server(&agent.world);
    agent.let_it_end();
    moving.ok();
    agent.world.power_cut();
    assert_eq!(agent.answering_login(), "b");
    assert_eq!(agent.world.column("kept", "/account"), ["b"]);
}

fn a_move_that_the_cli_refuses_goes_back(change_server: fn(&World)) {
    let agent = SlowToEnd::new("");
    agent.world.write(agent.world.home_of("claude", "b").join("refuses"), "");
    let moving = agent.begin_ending("move --account b");
    change_server(&agent.world);
    agent.let_it_end();
    let moved = moving.finish();
    assert!(moved.status == 3 && moved.stderr.contains("cannot be resumed here"), "{moved:?}");
    assert_eq!(agent.answering_login(), "a");
    assert_eq!(logins(&agent.world, "start"), ["a", "b", "a"]);
}

fn an_automatic_move_goes_on_and_continues_once(change_server: fn(&World)) {
    let agent = SlowToEnd::moving_by_itself();
    change_server(&agent.world);
    agent.let_it_end();
    until_eq(|| prompts(&agent.world).len(), 3);
    assert_eq!(agent.answering_login(), "b");
    assert_eq!(prompts(&agent.world), ["one", "two", "continue", "who"]);
    assert_eq!(logins(&agent.world, "start"), ["a", "b"]);
}

fn a_restart_goes_on(change_server: fn(&World)) {
    let agent = SlowToEnd::new("");
    let restarting = agent.begin_ending("restart");
    change_server(&agent.world);
    agent.let_it_end();
    restarting.ok();
    assert_eq!(agent.answering_login(), "a");
    assert_eq!(logins(&agent.world, "start"), ["a", "a"]);
}

fn a_restart_that_waits_for_a_turn_goes_on(change_server: fn(&World)) {
    let world = World::with_accounts();
    let pane = world.agent("claude");
    world.ok(&format!("prompt -t {pane} slow"));
    world.ok("account select claude b --restart");
    change_server(&world);
    assert_eq!(logins(&world, "start"), ["a"]);
    world.write("go", "");
    until_eq(|| logins(&world, "start"), ["a", "b"]);
}

fn a_sleep_goes_on(change_server: fn(&World)) {
    let agent = SlowToEnd::new("");
    let sleeping = agent.begin_ending("sleep");
    change_server(&agent.world);
    agent.let_it_end();
    sleeping.ok();
    assert_eq!(agent.process(), "sleeping");
    assert_eq!(agent.answering_login(), "a");
}

/// A convert that was carried out twice would turn the agent back.
fn a_convert_goes_on(change_server: fn(&World)) {
    let agent = SlowToEnd::new("");
    let converting = agent.begin_ending("convert --yes");
    change_server(&agent.world);
    agent.let_it_end();
    converting.ok();
    assert_eq!(agent.answering_login(), "a");
    assert_eq!(agent.agent("mode"), "chat");
}

fn a_start_that_hangs_goes_on(change_server: fn(&World)) {
    let world = World::with_accounts();
    let hung = Hung::new(&world, SETTINGS);
    let starting = world.spawn("new -d -c project --agent claude");
    hung.await_reader();
    // A server that is frozen fails here, and not by outlasting the lease.
    world.spawn("status").ok();
    change_server(&world);
    hung.release();
    let pane = starting.ok();
    assert_eq!(world.prompt(&pane, "one"), "a to: one");
    assert_eq!(world.column("panes", "/id"), [pane]);
    assert_eq!(logins(&world, "start"), ["a"]);
}

fn queued_prompts_are_sent_once_and_in_order(change_server: fn(&World)) {
    let world = World::new();
    let pane = world.agent("claude");
    world.ok(&format!("prompt -t {pane} slow"));
    let second = world.begin(&format!("prompt -t {pane} --wait second"));
    let third = world.begin(&format!("prompt -t {pane} --wait third"));
    change_server(&world);
    world.write("go", "");
    assert_eq!(second.ok(), "own to: second");
    assert_eq!(third.ok(), "own to: third");
    assert_eq!(prompts(&world), ["slow", "second", "third"]);
}

fn a_prompt_behind_a_move_is_sent_once(change_server: fn(&World)) {
    let agent = SlowToEnd::new("");
    let moving = agent.begin_ending("move --account b");
    let prompting = agent.begin("prompt --wait two");
    change_server(&agent.world);
    agent.let_it_end();
    moving.ok();
    assert_eq!(prompting.ok(), "b to: two");
    assert_eq!(prompts(&agent.world), ["one", "two"]);
}

fn a_prompt_that_is_typed_and_not_yet_read_is_never_typed_again(change_server: fn(&World)) {
    let world = World::new();
    let pane = world.agent("claude");
    let pid = world.pane(&pane)["pid"].clone();
    signal(&pid, Signal::STOP);
    let prompting = world.begin(&format!("prompt -t {pane} --wait one"));
    until(|| unread_input(&pid), |&bytes| bytes > 0);
    change_server(&world);
    signal(&pid, Signal::CONT);
    let prompted = answer(prompting);
    if prompted.status == 0 {
        assert_eq!(prompted.stdout, "own to: one\n");
    } else {
        // The paste may have gone without its Enter.
        world.ok(&format!("send-keys -t {pane} C-c"));
    }
    world.prompt(&pane, "two");
    let turns = prompts(&world);
    assert!(turns == ["one", "two"] || (prompted.status != 0 && turns == ["two"]), "{turns:?} {prompted:?}");
}

/// How many bytes wait in a process's terminal.
fn unread_input(pid: &serde_json::Value) -> u64 {
    use rustix::fs::{Mode, OFlags};
    let terminal = rustix::fs::open(format!("/proc/{pid}/fd/0"), OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty());
    rustix::io::ioctl_fionread(terminal.unwrap()).unwrap()
}

/// The start is held where it fetches a gateway's key, by which time its pane exists.
fn a_dotfiles_prompt_is_sent_once(change_server: fn(&World)) {
    let world = World::new();
    add_slow_gateway(&world);
    write_dotfile(&world, "{ name = 'task', agent = 'claude', account = 'gw', prompt = 'from the file' }");
    let stalled = Stalled::new(&world);
    let up = world.spawn("up -d task.toml");
    stalled.await_script();
    change_server(&world);
    stalled.release();
    up.ok();
    world.wait("task", "done");
    world.prompt("task", "two");
    assert_eq!(prompts(&world), ["from the file", "two"]);
}

fn a_wait_goes_on_and_sees_a_short_state(change_server: fn(&World)) {
    let world = World::new();
    let pane = world.agent("codex");
    world.ok(&format!("prompt -t {pane} slow"));
    let queued = world.begin(&format!("prompt -t {pane} fail"));
    let waiting = world.begin(&format!("wait -t {pane} --until done"));
    // The only `done` comes and goes before the command can connect again.
    waiting.signal(Signal::STOP);
    change_server(&world);
    world.write("go", "");
    queued.ok();
    world.wait(&pane, "error");
    waiting.signal(Signal::CONT);
    assert_eq!(waiting.ok(), "done");
}

fn a_wait_still_times_out(change_server: fn(&World)) {
    let world = World::new();
    let pane = world.agent("codex");
    let waiting = world.begin(&format!("wait -t {pane} --until blocked --timeout 3"));
    change_server(&world);
    let waited = waiting.finish();
    assert!(waited.status == 4 && waited.stderr.contains("is idle"), "{waited:?}");
}

#[test]
fn hooks_that_wait_for_their_turn_run_once_after_an_upgrade() {
    let world = World::new();
    world.configure(&format!(
        "[limits]\nmax_panes = 1\n[hooks]\nrefused = '{HANG}; echo ${{ORCA_CWD##*/}} >> ~/hooked'"
    ));
    let stalled = Stalled::new(&world);
    world.ok("new -d -- cat");
    let folders: Vec<String> = (10..22).map(|number| number.to_string()).collect();
    for folder in &folders {
        world.write(format!("{folder}/file"), "");
        world.fails(&format!("new -d -c {folder} -- cat"), 3, "max_panes");
    }
    upgrade(&world);
    stalled.release();
    let hooked = until(|| world.read("hooked"), |hooked| hooked.lines().count() >= folders.len());
    let mut hooked: Vec<&str> = hooked.lines().collect();
    hooked.sort_unstable();
    assert_eq!(hooked, folders);
}

fn keys_for_a_dialog_or_after_the_prefix_never_reach_the_pane(change_server: fn(&World)) {
    let world = World::with_accounts();
    let pane = world.agent("claude");
    let host = world.attach(100, 30);
    host.send("\x02,");
    host.shows("confirm");
    change_server(&world);
    host.shows("has closed");
    host.send("my window\r\x1b[27u");
    host.hides("has closed");

    host.send("\x02");
    host.shows("detach");
    change_server(&world);
    host.send("k");
    until_eq(|| world.pane(&pane)["agent"]["keep"].clone(), "kept");
    host.send("one\r");
    assert_eq!(until(|| prompts(&world), |turns| !turns.is_empty()), ["one"]);
}

#[test]
fn a_removal_refuses_keeps_and_prompts_and_is_finished_after_a_crash() {
    let world = World::with_accounts();
    let pane = world.agent("claude");
    world.write("stand-in/.keep", "");
    std::fs::rename(world.path("bin/claude"), world.path("stand-in/claude")).unwrap();
    world.script("claude", &format!("if [ \"$2\" = logout ]; then {HANG}; fi; exec ~/stand-in/claude \"$@\""));
    let stalled = Stalled::new(&world);
    let removal = world.spawn("account remove claude a --yes");
    stalled.await_script();
    world.fails(&format!("keep -t {pane}"), 3, "being removed");
    world.fails(&format!("prompt -t {pane} one"), 3, "being removed");
    world.crash_server();
    stalled.release();
    removal.ok();
    assert_eq!(world.pane(&pane)["process"], "sleeping");
    assert_eq!(world.column("account list", "/name"), ["default", "b", "default", "a", "b"]);
}

#[test]
fn an_agent_that_was_ended_while_the_memo_could_not_be_written_comes_back_after_a_crash() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let agent = SlowToEnd::new("");
    let server = Pid::from_raw(agent.world.json("status")["pid"].as_i64().unwrap() as i32);
    prlimit(server, Resource::Fsize, Rlimit { current: Some(1), maximum: Some(1) }).unwrap();
    let _restart = agent.begin_ending("restart");
    agent.world.crash_server();
    agent.let_it_end();
    assert_eq!(agent.answering_login(), "a");
}

#[test]
fn a_turn_that_passes_while_the_server_stalls_is_one_turn() {
    let world = World::new();
    let pane = world.agent("claude");
    let agent = world.pane(&pane)["pid"].clone();
    let server = world.json("status")["pid"].clone();
    signal(&agent, Signal::STOP);
    let prompting = world.begin(&format!("prompt -t {pane} --wait one"));
    until(|| unread_input(&agent), |&bytes| bytes > "\x1b[200~one\x1b[201~".len() as u64);
    signal(&server, Signal::STOP);
    signal(&agent, Signal::CONT);
    until(|| world.logged("rested").len(), |&turns| turns == 1);
    signal(&server, Signal::CONT);
    assert_eq!(prompting.ok(), "own to: one");
}
