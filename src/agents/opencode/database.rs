//! OpenCode's conversations, which are all in one SQLite file. One's "transcript" is that file's path, and then its id.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use super::facts::{DATABASE, FACTS};
use super::{OpenCode, messages};
use crate::agents::gist::first_line;
use crate::agents::history::Summary;
use crate::agents::store::Store;
use crate::agents::transcript::Backwards;
use crate::protocol::ConversationId;

/// For as long as OpenCode has the file locked.
const PATIENCE: Duration = Duration::from_secs(5);
const LOGIN_TABLES: [&str; 3] = ["account", "control_account", "credential"];
/// What a conversation is called until the model has named it.
const UNNAMED: &str = "New session - ";

fn open(file: &Path) -> rusqlite::Result<Connection> {
    let database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.busy_timeout(PATIENCE)?;
    Ok(database)
}

/// The database that a transcript is in, and its conversation's id.
fn open_at(transcript: &Path) -> Option<(Connection, &str)> {
    Some((open(transcript.parent()?).ok()?, transcript.file_name()?.to_str()?))
}

/// Only whether there is a row is asked, and never what it holds.
pub fn has_login(file: &Path) -> rusqlite::Result<bool> {
    if !file.exists() {
        return Ok(false);
    }
    let database = open(file)?;
    for table in LOGIN_TABLES {
        if database.table_exists(None, table)? && database.prepare(&format!("SELECT 1 FROM {table}"))?.exists([])? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A sub-agent's conversation has a parent, and is not listed.
fn ids_in(file: &Path, only: Option<&str>) -> rusqlite::Result<Vec<String>> {
    let database = open(file)?;
    if !database.table_exists(None, "session")? {
        return Ok(Vec::new());
    }
    let mut query = match only {
        Some(_) => database.prepare("SELECT id FROM session WHERE id = ?1")?,
        None => database.prepare("SELECT id FROM session WHERE parent_id IS NULL")?,
    };
    query.query_map(rusqlite::params_from_iter(only), |row| row.get(0))?.collect()
}

/// Its title, if it has been given one, and its folder.
fn name_and_folder(transcript: &Path) -> Option<(Option<String>, String)> {
    let (database, id) = open_at(transcript)?;
    let query = "SELECT title, directory FROM session WHERE id = ?1";
    let (title, folder): (String, String) = database.query_row(query, [id], |row| row.try_into()).ok()?;
    Some((first_line(&title).filter(|title| !title.starts_with(UNNAMED)), folder))
}

/// The agent that a conversation's last prompt went to.
pub fn last_agent(transcript: &Path) -> Option<String> {
    let (database, id) = open_at(transcript)?;
    let query = "SELECT data ->> 'agent' FROM message WHERE session_id = ?1 AND json_valid(data) \
        AND data ->> 'role' = 'user' ORDER BY time_created DESC, id DESC LIMIT 1";
    database.query_row(query, [id], |row| row.get(0)).ok()
}

impl Store for OpenCode {
    fn changed_at(&self, transcript: &Path) -> Option<Timestamp> {
        let (database, id) = open_at(transcript)?;
        // The session's own time stands still during a turn.
        let query = "SELECT max(time_updated, coalesce((SELECT max(time_updated) FROM part WHERE message_id = \
            (SELECT id FROM message WHERE session_id = ?1 ORDER BY time_created DESC LIMIT 1)), 0)) \
            FROM session WHERE id = ?1";
        Timestamp::from_millisecond(database.query_row(query, [id], |row| row.get(0)).optional().ok()??).ok()
    }

    fn has_files(&self) -> bool {
        false
    }

    fn transcripts(&self, home: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
        let file = FACTS.inside(home).join(DATABASE);
        if !file.try_exists()? {
            return Ok(Vec::new());
        }
        let ids = ids_in(&file, only.map(|id| &**id)).map_err(io::Error::other)?;
        Ok(ids.iter().filter_map(|id| Some((id.parse().ok()?, file.join(id)))).collect())
    }

    fn summarize(&self, transcript: &Path) -> Option<Summary> {
        let (name, folder) = name_and_folder(transcript)?;
        let first_prompt = || {
            let (database, id) = open_at(transcript)?;
            first_line(&messages::first_prompt(&database, id).ok()?)
        };
        Some(Summary { title: name.or_else(first_prompt)?, cwd: folder.into(), is_scripted: false })
    }

    fn messages_backwards(&self, transcript: &Path) -> io::Result<Backwards> {
        let (database, id) = open_at(transcript).ok_or(io::ErrorKind::NotFound)?;
        messages::backwards(database, id).map_err(io::Error::other)
    }

    fn title(&self, _: &Path, _: &ConversationId, transcript: &Path) -> Option<String> {
        name_and_folder(transcript)?.0
    }
}
