use super::*;
use crate::agents::registry;

fn parse(text: &str) -> Result<Config, Failure> {
    Config::parse(&ConfigSource::new("/etc/config.toml".as_ref(), text), "/home/user".as_ref(), &registry::built_in())
}

#[test]
fn the_default_config_says_what_the_defaults_are() {
    assert_eq!(Config { theme: None, ..parse(DEFAULT_CONFIG).unwrap() }, Config::default());
}

#[test]
fn what_the_default_config_leaves_commented_out_loads_too() {
    let is_setting =
        |line: &&str| line.starts_with('[') || line.split_once(" = ").is_some_and(|(name, _)| !name.contains(' '));
    let uncommented: Vec<&str> =
        DEFAULT_CONFIG.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line)).collect();
    let config = parse(&uncommented.join("\n")).unwrap();
    assert_eq!((config.projects[0].path.to_str(), config.sessions.len()), (Some("/home/user/work/api"), 1));
}

#[test]
fn the_example_dotfile_loads_with_paths_from_its_own_folder() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("config");
    let sessions =
        load_dotfile(&folder.join("example.orca-tui.toml"), "/home/user".as_ref(), &registry::built_in()).unwrap();
    assert_eq!(sessions[0].windows[0].panes[0].get_ref().cwd, Some(folder));
}

#[test]
fn the_manual_page_has_every_key() {
    let page = include_str!("../../man/orca-tui-config.5");
    let tables = [
        "",
        "[bar]",
        "[styles]",
        "[main_pane]",
        "[agents.claude]",
        "[balance]",
        "[limits]",
        "[hooks]",
        "[[project]]\npath = '/'",
        "[[session]]",
        "[[session]]\n[[session.window]]",
        "[[session]]\n[[session.window]]\n[[session.window.panes]]",
    ];
    let mistakes = tables.map(|table| format!("{table}\nzzz = 'z'"));
    for mistake in mistakes.iter().map(String::as_str).chain(["[agents]\nsleep = 1"]) {
        let complaint = parse(mistake).unwrap_err().message;
        for key in
            complaint.split_once("The choices here are: ").expect(&complaint).1.lines().next().unwrap().split(", ")
        {
            let names_it =
                |line: &str| line.starts_with('.') && line.split([' ', '[', ']', '.']).any(|word| word == key);
            assert!(page.lines().any(names_it), "{key}");
        }
    }
}

#[test]
fn every_theme_file_is_built_in_and_sets_every_colour() {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("themes")).unwrap();
    assert_eq!(files.count(), theme::BUILT_IN.len());
    for (name, _) in theme::BUILT_IN {
        assert!(!format!("{:?}", theme::built_in(name).unwrap()).contains("Reset"), "{name}");
        assert!(DEFAULT_CONFIG.contains(name));
    }
}

#[test]
fn every_default_binding_is_a_command_on_a_key_of_its_own() {
    let bindings = Bindings::default();
    for (key, binding) in bindings.of(&KeyTable::AfterPrefix) {
        let words = shlex::split(&binding.line).unwrap();
        let parsed = crate::protocol::command::Invocation::from_args(&words).unwrap();
        assert_eq!(parsed.command.as_ref(), binding.order.command());
        assert_eq!(bindings.look_up(&KeyTable::AfterPrefix, *key), Some(binding));
    }
    let required = "d c n p l 0 9 % \" x z o ; { } [ ] , $ & ! q s w Space : ? Up C-Left M-Down k K a e g b m r h";
    assert!(required.split(' ').all(|key| bindings.look_up(&KeyTable::AfterPrefix, key.parse().unwrap()).is_some()));
}

#[test]
fn keys_can_be_bound_and_unbound() {
    let config =
        parse("prefix = 'C-a'\n[keys]\n'|' = 'split --right'\n'%' = ''\n[root_keys]\nM-d = 'detach'\nM-u = 'usage'")
            .unwrap();
    assert_eq!(["split --right", "usage", "kept"].map(|line| config.keys_for(line)), ["C-a |", "M-u", "orca-tui kept"]);
}

#[test]
fn a_mistake_names_the_file_the_line_and_the_fix() {
    let mistakes = [
        ("\nscrolback = 5", ":2: unknown key \"scrolback\"; did you mean \"scrollback\"?"),
        ("[agents]\n\non_switch = 'restrt'", ":3: unknown value \"restrt\"; did you mean \"restart\"?"),
        ("theme = 'ligth'", ":1: unknown theme \"ligth\"; did you mean \"light\"?"),
        ("prefix = 'Ctrl+a'", ":1: \"Ctrl+a\" is not a key"),
        ("[keys]\nx = 'splt --right'", "'split'"),
        ("[balance]\nline = 900", ":2: 900 is out of range; use a number from 1 to 100"),
        ("[[session]]\nname = 'a'\n[[session]]\nname = 'a'", ":4: two sessions have this name"),
        (
            "[[session]]\nname = 'a'\n[[session.window]]\npanes = [\n{ account = 'work' }]",
            ":5: account, keep, args and prompt need agent",
        ),
        ("[[session]]\nname = 'a:b'", ":2: a name cannot hold"),
        ("mouse = yes", ":1:"),
    ];
    for (text, complaint) in mistakes {
        let failure = parse(text).unwrap_err();
        assert!(failure.message.starts_with("/etc/config.toml:") && failure.message.contains(complaint), "{failure}");
        assert_eq!(failure.status, crate::protocol::FailureKind::Usage);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = "\u{feff}prefix = 'C-a'\r\n[limits]\r\nmax_panes = 3\r\n";
    assert_eq!(parse(text).unwrap(), parse(&text.replace(['\u{feff}', '\r'], "")).unwrap());
}

#[test]
fn every_config_example_in_the_docs_loads() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md")]);
    let texts: Vec<String> = pages
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"))
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    let examples: Vec<&str> = texts
        .iter()
        .flat_map(|text| text.split("```toml\n").skip(1))
        .filter_map(|rest| rest.split("```").next())
        .collect();
    assert!(examples.len() >= 3);
    for example in examples {
        parse(example).unwrap();
    }
}

#[test]
fn setting_always_restart_keeps_the_files_comment_and_mode_and_leaves_a_read_only_one() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    let file = ConfigFile {
        path: path.clone(),
        named: true,
        home: folder.path().into(),
        last_good: None,
        built_in: registry::built_in(),
    };
    std::fs::write(&path, "[agents]\non_switch = 'ask' # why\n").unwrap();
    for (mode, value) in [(0o444, "'ask'"), (0o664, "\"restart\"")] {
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(mode)).unwrap();
        assert_eq!(file.set_always_restart().is_ok(), mode == 0o664);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), format!("[agents]\non_switch = {value} # why\n"));
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}
