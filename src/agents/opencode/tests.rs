use std::path::PathBuf;

use rusqlite::Connection;
use tempfile::TempDir;

use super::{FACTS, OpenCode, database, login_in};
use crate::accounts::SessionSettings;
use crate::agents::transcript::Role;
use crate::agents::trials::{Trial, rows};
use crate::agents::{OnScreen, Resume, Shown};

const OPENCODE: Trial = Trial(FACTS.provider);

fn composer(agent: &str) -> String {
    format!("  ┃\n  ┃\n  ┃\n  ┃  {agent} · m mock\n  ╹▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀")
}

/// A database with one turn of an agent, and that conversation's transcript.
fn one_turn_of(agent: &str) -> (TempDir, Connection, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("opencode.db");
    let database = Connection::open(&file).unwrap();
    let rows = format!(
        r#"CREATE TABLE session (id, revert);
        CREATE TABLE message (id, session_id, time_created, data);
        CREATE TABLE part (id, message_id, data);
        INSERT INTO session VALUES ('s', NULL);
        INSERT INTO message VALUES
            ('m1', 's', 1, '{{"role": "user", "agent": "{agent}"}}'), ('m2', 's', 2, '{{"role": "assistant"}}');
        INSERT INTO part VALUES
            ('p1', 'm1', '{{"type": "text", "text": "one"}}'),
            ('p2', 'm1', '{{"type": "text", "text": "a file", "synthetic": true}}'),
            ('p3', 'm2', '{{"type": "text", "text": "reply"}}');"#
    );
    database.execute_batch(&rows).unwrap();
    (folder, database, file.join("s"))
}

#[test]
fn it_comes_back_with_no_freer_agent_than_it_showed() {
    for (of_last_turn, shown, flags) in [
        ("build", "Build auto", "--agent=build --auto"),
        ("build", "Plan", "--agent=plan"),
        ("build", "CodeReview", "--agent=plan"),
        ("codeReview", "CodeReview auto", "--agent=codeReview --auto"),
    ] {
        let (_folder, _, transcript) = one_turn_of(of_last_turn);
        assert_eq!(OPENCODE.flags_after("--agent first -m a/b --auto", &composer(shown), Some(&transcript)), flags);
    }
    assert_eq!(OPENCODE.flags_after("--agent first -m a/b --yolo", &composer("First"), None), "--agent first -m a/b");
}

#[test]
fn it_comes_back_with_the_users_own_agent_that_it_showed() {
    let (_folder, _, transcript) = one_turn_of("code-writer");
    let mode_names = ["build", "code-writer", "readOnly", "Review", "review auto"].map(String::from).to_vec();
    for (shown, flags) in [
        ("ReadOnly", "--agent=readOnly"),
        ("Review auto", "--agent=Review --auto"),
        ("Review Auto", "--agent=review auto"),
    ] {
        let permission_mode = OPENCODE.mode_on(&composer(shown));
        let last_had =
            SessionSettings { permission_mode, mode_names: mode_names.clone(), ..SessionSettings::default() };
        assert_eq!(OPENCODE.flags_for("--auto", &last_had, Some(&transcript)), flags);
        assert_eq!(OPENCODE.flags_for("--auto", &last_had, None), flags);
    }
}

#[test]
fn its_state_is_read_from_the_foot_of_the_screen() {
    let state = |screen: &str| OpenCode.shown_state(&rows(screen), "");
    assert_eq!(state(&composer("Build")), Some(Shown::Ready));
    assert_eq!(state(&(composer("Build") + "\n   esc interrupt")), Some(Shown::Working));
    assert_eq!(state("  ┃  Allow once   Reject    enter confirm\n  ┃"), Some(Shown::Asking));
    assert_eq!(state("     enter confirm"), None);
}

#[test]
fn a_plain_word_is_its_folder() {
    let read = OPENCODE.arguments("../api -s ses_1 --fork --auto --prompt 'fix it'");
    assert_eq!(read.cwd, Some("../api".into()));
    assert_eq!(read.resume, Resume::Id("ses_1".parse().unwrap()));
    assert!(read.fork);
    assert_eq!(read.flags, ["--auto"]);
    assert!(OPENCODE.arguments("run hello").passes_through);
}

#[test]
fn a_transcript_leaves_out_what_was_undone() {
    let (_folder, database, transcript) = one_turn_of("build");
    assert_eq!(OPENCODE.messages(&transcript), [(Role::User, "one".into()), (Role::Agent, "reply".into())]);
    database.execute(r#"UPDATE session SET revert = '{"messageID": "m2"}'"#, []).unwrap();
    assert_eq!(OPENCODE.messages(&transcript), [(Role::User, "one".into())]);
}

#[test]
fn a_login_in_the_database_is_noticed() {
    let (_folder, connection, transcript) = one_turn_of("build");
    let has_login = || database::has_login(transcript.parent().unwrap()).unwrap();
    connection.execute("CREATE TABLE credential (value)", []).unwrap();
    assert!(!has_login());
    connection.execute("INSERT INTO credential VALUES ('made up')", []).unwrap();
    assert!(has_login());
}

#[test]
fn a_key_in_a_variable_is_no_login_of_the_home() {
    let list = "┌  Credentials\n└  0 credentials\n┌  Environment\n●  OpenAI \x1b[90mOPENAI_API_KEY\n└  1 variable";
    assert!(!login_in(list).unwrap().signed_in);
    assert!(login_in("┌  Credentials\n●  Anthropic \x1b[90moauth\n└  1 credentials").unwrap().signed_in);
}
