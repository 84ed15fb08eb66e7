//! `up`, its dry run, and `export`.

use serde_json::{Value, json};

use crate::world::World;

const NESTED: &str = r#"
[[session]]
name = "api"
[[session.window]]
name = "one"
panes = [
  { name = "left", agent = "claude", account = "b", args = ["--model", "x"], worktree = "task", size = "25%" },
  { cwd = "src", env = { WHERE = "~/there" }, panes = [
    { name = "top", command = "echo $WHERE; cat", size = 75 },
    { split = "right", panes = [{ agent = "codex", focus = true }, { command = ["sh", "-i"] }] },
  ] },
]
[[session.window]]
layout = "main-vertical"
panes = [{}, { command = ["sleep", "600"] }]
"#;

fn world() -> World {
    let world = World::with_accounts();
    world.repository("api");
    world.write("api/.orca-tui.toml", NESTED);
    world
}

fn shape(world: &World) -> Vec<Vec<Value>> {
    let fields = "/name /window /cols /rows /cwd /focused /agent/provider /agent/account /agent/keep /agent/branch";
    fields.split(' ').map(|field| world.column("panes", field)).collect()
}

#[test]
fn groups_nest_with_sizes_and_pass_on_their_folder_and_variables() {
    let world = world();
    world.ok("up -d ~/api/.orca-tui.toml");
    let sizes = |field| world.column("panes -t api:one", field);
    assert_eq!([sizes("/cols"), sizes("/rows")], [[20, 59, 29, 29], [22, 16, 5, 5]]);
    assert_eq!(sizes("/focused"), [false, false, true, false]);
    assert_eq!(world.pane("top")["cwd"], world.path("api/src").to_str().unwrap());
    world.shows("top", world.path("there").to_str().unwrap());
}

#[test]
fn an_export_makes_the_same_session_again() {
    let world = world();
    world.ok("up -d api/.orca-tui.toml");
    for line in ["resize -t left --right 7", "resize -t top --up 3", "rename -t left 'a \"name\"'", "focus -t %5"] {
        world.ok(line);
    }
    let before = shape(&world);
    let exported = world.ok("export -t api");
    world.ok("kill -t api");
    world.write("elsewhere/exported.toml", &exported);
    world.ok("up -d elsewhere/exported.toml");
    assert_eq!((shape(&world), world.ok("export -t api")), (before, exported));
}

#[test]
fn a_dry_run_tells_each_account_and_why_and_starts_nothing() {
    let world = world();
    world.configure("[[project]]\npath = '~/api/src'\ncodex = 'b'");
    world.ok("kill-server");
    let dry_run = "up --dry-run api/.orca-tui.toml";
    assert_eq!(world.column(dry_run, "/account")[..3], [json!("b"), Value::Null, json!("b")]);
    let table = world.ok(dry_run);
    let offline = world.json(dry_run);
    assert!(table.contains("the file names the account") && table.contains("a [[project]] covers"), "{table}");
    world.fails("status", 1, "no server");
    world.ok("start-server");
    assert!(world.json(dry_run) == offline && world.ok("panes").is_empty() && !world.path("api.worktrees").exists());
    world.ok("up -d api/.orca-tui.toml");
    assert_eq!(
        world.column("panes", "/agent/account"),
        offline.as_array().unwrap().iter().map(|row| row["account"].clone()).collect::<Vec<_>>()
    );
    assert_eq!(world.column(dry_run, "/starts"), [false; 6]);
}

#[test]
fn a_mistake_anywhere_in_the_file_starts_nothing() {
    let world = world();
    for (pane, complaint) in [
        ("{ agent = 'codex', account = 'c' }", "no codex account"),
        ("{ cwd = 'nowhere' }", "does not exist"),
        ("{ command = 'nonesuch' }", "not a program"),
        ("{ size = 70 }, { size = 40 }", "must fit in 100"),
        ("{ size = 0 }", "is no size"),
        ("{ agent = 'codex', panes = [{}] }", "a group"),
    ] {
        world.write(
            "api/.orca-tui.toml",
            &format!("{NESTED}[[session]]\nname = 'last'\n[[session.window]]\npanes = [{pane}]"),
        );
        world.fails("up -d api/.orca-tui.toml", 2, complaint);
        world.fails("up -d api/.orca-tui.toml", 2, ".orca-tui.toml:19:");
        world.fails("up --dry-run api/.orca-tui.toml", 2, complaint);
    }
    assert!(world.ok("panes").is_empty() && !world.path("api.worktrees").exists());
}

#[test]
fn a_config_behind_a_link_with_a_mark_and_crlf_reads_as_a_clean_one() {
    let world = World::new();
    let clean = "[[session]]\nname = 'a'\ncwd = '~/tmp'\n[[session.window]]\npanes = [{ agent = 'codex', prompt = '''one\ntwo''' }]\n";
    world.write("dotfiles/config", &format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    std::os::unix::fs::symlink("dotfiles/config", world.path("link.toml")).unwrap();
    world.ok("--config=~/link.toml up -d");
    world.wait("a", "done");
    assert!(
        world.logged("turn")[0]["prompt"] == "one\ntwo"
            && world.pane("a")["cwd"] == world.path("tmp").to_str().unwrap()
    );
}
