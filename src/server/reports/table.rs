//! Rows as JSON for scripts, or as a table for people.

use serde::Serialize;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

/// Objects for `--json`, and which of their fields make the table.
pub struct Listing {
    pub rows: Vec<Value>,
    /// A field inside another is written `outer.inner`.
    pub columns: &'static [&'static str],
}

/// A path that is not UTF-8 cannot be JSON, and must not bring the server down.
fn to_json(row: impl Serialize) -> Value {
    serde_json::to_value(row).unwrap_or_else(|error| json!({"error": error.to_string()}))
}

/// JSON itself lets DEL and the C1 controls through, and a terminal acts on them.
fn json_text(value: &Value) -> String {
    let mut text = String::new();
    for c in format!("{value:#}\n").chars() {
        if c.is_control() && c != '\n' {
            text += &format!("\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    text
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        // A cell may be a command to run, so it is not cut short.
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(items) if items.is_empty() => "-".into(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

impl Listing {
    pub fn of(rows: impl IntoIterator<Item = impl Serialize>, columns: &'static [&'static str]) -> Self {
        Self { rows: rows.into_iter().map(to_json).collect(), columns }
    }

    pub fn render(self, as_json: bool) -> String {
        if as_json {
            return json_text(&Value::Array(self.rows));
        }
        if self.rows.is_empty() {
            return String::new();
        }
        let heading = |path: &&str| path.rsplit('.').next().unwrap_or(path).to_uppercase();
        let mut table: Vec<Vec<String>> = vec![self.columns.iter().map(heading).collect()];
        for row in &self.rows {
            let field = |path: &&str| cell(path.split('.').fold(row, |value, field| &value[field]));
            table.push(self.columns.iter().map(field).collect());
        }
        let width_of = |column: usize| table.iter().map(|row| row[column].width()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.columns.len()).map(width_of).collect();

        let mut text = String::new();
        for row in &table {
            let mut line = String::new();
            for (cell, width) in row.iter().zip(&widths) {
                line += cell;
                line += &" ".repeat(width + 2 - cell.width());
            }
            text += line.trim_end();
            text.push('\n');
        }
        text
    }
}

/// One object, as JSON or with a field on each line.
pub fn one(object: &impl Serialize, as_json: bool) -> String {
    match to_json(object) {
        Value::Object(fields) if !as_json => {
            fields.iter().map(|(name, value)| format!("{name:<14}{}\n", cell(value))).collect()
        }
        object => json_text(&object),
    }
}
