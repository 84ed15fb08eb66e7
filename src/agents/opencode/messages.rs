//! A conversation in OpenCode's database, as messages. Each of its own messages has parts, which hold JSON.

use rusqlite::Connection;
use serde_json::Value;

use crate::agents::calls::title_of;
use crate::agents::transcript::{Backwards, COMPACTED, Message, Role, records};

/// One row of the `message` table.
struct Turn {
    number: i64,
    id: String,
    is_users: bool,
    error: Option<String>,
}

pub fn first_prompt(database: &Connection, session: &str) -> rusqlite::Result<String> {
    let query = "SELECT data ->> 'text' FROM part WHERE session_id = ?1 AND data ->> 'type' = 'text' \
        AND data ->> 'synthetic' IS NOT 1 ORDER BY id LIMIT 1";
    database.query_row(query, [session], |row| row.get(0))
}

/// A message's parts are read only when the iterator reaches it. What the user has undone is left out.
pub fn backwards(database: Connection, session: &str) -> rusqlite::Result<Backwards> {
    let query = "SELECT rowid, id, data ->> 'role' IS 'user', data ->> '$.error.data.message' FROM message \
        WHERE session_id = ?1 AND json_valid(data) AND time_created < coalesce((SELECT time_created FROM message \
        WHERE id = (SELECT revert ->> 'messageID' FROM session WHERE id = ?1)), 1e18) \
        ORDER BY time_created DESC, id DESC";
    let turn_in = |row: &rusqlite::Row<'_>| {
        Ok(Turn { number: row.get(0)?, id: row.get(1)?, is_users: row.get(2)?, error: row.get(3)? })
    };
    let turns: Vec<Turn> = database.prepare(query)?.query_map([session], turn_in)?.collect::<Result<_, _>>()?;
    Ok(Box::new(turns.into_iter().flat_map(move |turn| messages_of(&database, &turn))))
}

fn messages_of(database: &Connection, turn: &Turn) -> Vec<Message> {
    // Those of parts are even.
    let own_id = turn.number.unsigned_abs() * 2 + 1;
    let Ok(parts) = parts_of(database, &turn.id) else {
        return vec![Message::new(own_id, Role::Notice, "A record here is damaged.")];
    };
    let mut messages = Vec::new();
    if let Some(error) = &turn.error {
        messages.push(Message::new(own_id, Role::Notice, error));
    }
    let role = if turn.is_users { Role::User } else { Role::Agent };
    for (number, part) in parts {
        if let Some(message) = records::parse(part.as_bytes()).and_then(|part| read_part(number, role, &part)) {
            messages.push(message);
        }
    }
    messages
}

fn parts_of(database: &Connection, message: &str) -> rusqlite::Result<Vec<(i64, String)>> {
    let mut query = database.prepare("SELECT rowid, data FROM part WHERE message_id = ?1 ORDER BY id DESC")?;
    query.query_map([message], |row| row.try_into())?.collect()
}

fn read_part(number: i64, role: Role, part: &Value) -> Option<Message> {
    let id = number.unsigned_abs() * 2;
    match part["type"].as_str()? {
        "text" if part["synthetic"] != true => {
            Some(Message::new(id, role, part["text"].as_str().filter(|text| !text.trim().is_empty())?))
        }
        "file" => Some(Message::new(id, Role::Notice, format!("Attached: {}", part["filename"].as_str()?))),
        "compaction" => Some(Message::new(id, Role::Notice, COMPACTED)),
        "tool" => {
            let state = &part["state"];
            let result = [&state["error"], &state["metadata"]["diff"], &state["output"]];
            let text = result.into_iter().find_map(Value::as_str).unwrap_or_default();
            Some(Message::tool(id, title_of(part["tool"].as_str()?, &state["input"]), text.into()))
        }
        _ => None,
    }
}
