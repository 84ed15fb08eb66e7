//! Targets for what the CLIs and the user write.

use tempfile::NamedTempFile;

use crate::agents::chat_protocol::{ChatPlan, Decision, Talk, TalkEffect};
use crate::agents::registry;
use crate::agents::{read_hook, store};
use crate::config::{self, ConfigFile, dotfile};
use crate::protocol::RunId;
use crate::store::Paths;

const KEY: &str = "sk-made-up";

fn file_of(data: &[u8], suffix: &str) -> NamedTempFile {
    let file = NamedTempFile::with_suffix(suffix).unwrap();
    std::fs::write(&file, data).unwrap();
    file
}

/// Both CLIs' readers get the same file. If it begins as a zstd frame does, it is named as one.
pub fn transcript(data: &[u8]) {
    let file = file_of(data, if data.starts_with(b"\x28\xb5") { ".jsonl.zst" } else { ".jsonl" });
    for store in registry::built_in().into_iter().map(store::of) {
        store.summarize(file.path());
        store.last_turn_at(file.path());
        store.limits_of_last_turn(file.path());
        for message in store.messages_backwards(file.path()).into_iter().flatten() {
            assert!(message.markdown().ends_with("\n\n"));
        }
    }
}

/// Each line goes to a chat with either CLI, and is read as a hook's payload. Every question is answered.
pub fn stream(data: &[u8]) {
    let lines = data.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let lines: Vec<serde_json::Value> = lines.collect();
    for provider in registry::built_in() {
        let Some(mut talk) = Talk::new(&ChatPlan::blank(provider), Some(KEY.into())) else { continue };
        for (index, line) in lines.iter().enumerate() {
            read_hook(provider, RunId(1), line);
            talk.hear(line);
            match index % 5 {
                0 if !talk.is_in_turn() => talk.prompt("go"),
                1 => talk.answer(Decision::Allow),
                2 => talk.answer(Decision::Deny("no".into())),
                3 => talk.answer(Decision::Chosen(vec![vec!["this".into()]])),
                _ => {}
            }
            for effect in talk.take_effects() {
                if let TalkEffect::Show(message) = effect {
                    assert!(!message.text.contains(KEY) && !message.text.contains('\x1b'));
                }
            }
        }
    }
}

/// Whatever the importer prints must be a config that loads.
pub fn tmux_config(data: &[u8]) {
    let paths = Paths { state: "/".into(), data: "/".into(), default_config: "/".into(), home: "/".into() };
    let Ok(imported) =
        config::import_tmux(Some(file_of(data, ".conf").path()), "/".as_ref(), &paths, &Default::default())
    else {
        return;
    };
    let file = file_of(imported.as_bytes(), ".toml");
    if let Err(mistake) = ConfigFile::new(&paths, Some(file.path().into()), registry::built_in()).load() {
        panic!("{mistake}\n{imported}");
    }
}

pub fn dotfile(data: &[u8]) {
    match dotfile::load_dotfile(file_of(data, ".toml").path(), "/".as_ref(), &registry::all()) {
        Ok(sessions) => {
            for session in sessions {
                assert!(session.panes().count() > 0);
                assert!(session.panes().all(|pane| pane.cwd.as_ref().is_some_and(|cwd| cwd.is_absolute())));
            }
        }
        Err(mistake) => assert!(mistake.message.contains(".toml"), "{mistake}"),
    }
}
