//! The text of the config that an import has come to.

use std::collections::BTreeSet;

use toml::Value;

use super::{Import, Verdict};
use crate::config::options::KNOWN_OPTIONS;
use crate::config::{Bindings, Config, KeyTable};
use crate::protocol::Key;

pub fn text_of(import: &Import<'_>) -> String {
    let mut text = settings(&import.config, import.needs_pretence);
    let defaults = Bindings::default();
    for table in import.config.bindings.tables() {
        text += &keys(import, table, &defaults);
    }
    let sections = [
        (Verdict::Plugin, "These lines are for plugins, of which there are none here."),
        (Verdict::Needless, "These lines are not needed here."),
        (Verdict::Caveat, "These lines were carried over, with something to know."),
        (Verdict::LeftOut, "These lines could not be carried over."),
    ];
    for (verdict, heading) in sections {
        let mut remarks = import.remarks.iter().filter(|remark| remark.verdict == verdict).peekable();
        if remarks.peek().is_some() {
            text += &format!("\n# {heading}\n");
        }
        for remark in remarks {
            text += &comment(&format!("{}: {}", remark.place, remark.text));
            text += &comment(&format!("  {}", remark.why));
        }
    }
    text
}

fn comment(text: &str) -> String {
    format!("# {}\n", text.replace("\\\n", "").replace(char::is_control, " "))
}

/// Those that differ from the defaults, each under its table.
fn settings(config: &Config, needs_pretence: bool) -> String {
    let usual = Config::default();
    let mut text = String::new();
    if needs_pretence {
        text += "pretend_tmux = true    # so that vim can hand the focus on\n";
    }
    for table in ["", "bar", "styles", "main_pane"] {
        let mut entries = String::new();
        for option in KNOWN_OPTIONS {
            let (own_table, key) = option.key.split_once('.').unwrap_or(("", option.key));
            if own_table == table
                && let Some(value) = (option.get)(config)
                && (option.get)(&usual).as_ref() != Some(&value)
            {
                entries += &format!("{key} = {value}\n");
            }
        }
        text += &under(table, &entries);
    }
    text
}

fn under(table: &str, entries: &str) -> String {
    if table.is_empty() || entries.is_empty() { entries.into() } else { format!("\n[{table}]\n{entries}") }
}

fn keys(import: &Import<'_>, table: &KeyTable, defaults: &Bindings) -> String {
    let bindings = &import.config.bindings;
    let all: BTreeSet<Key> = [bindings, defaults].iter().flat_map(|all| all.of(table)).map(|(key, _)| *key).collect();
    let mut entries = String::new();
    for key in all {
        let binding = bindings.look_up(table, key);
        let default = defaults.look_up(table, key);
        if binding.map(|own| (&own.line, own.repeats)) == default.map(|usual| (&usual.line, usual.repeats)) {
            continue;
        }
        let written = import.lines.get(&(table.clone(), key));
        let run = match (binding, written.map(Vec::as_slice)) {
            (None, _) => Value::from(""),
            (Some(_), Some([line])) => Value::from(line.as_str()),
            (Some(_), Some(lines)) => Value::from(lines.to_vec()),
            (Some(rehoused), None) => Value::from(rehoused.line.as_str()),
        };
        let name = Value::from(key.to_string());
        if binding.is_some_and(|binding| binding.repeats) {
            entries += &format!("{name} = {{ run = {run}, repeat = true }}");
        } else {
            entries += &format!("{name} = {run}");
        }
        if let (Some(default), Some(binding)) = (default, binding)
            && default.line != binding.line
        {
            entries += &format!("    # in place of: {}", default.description());
            if let Some(other) = bindings.key_for(table, &default.line) {
                entries += &format!(", which is on {other}");
            }
        }
        entries.push('\n');
    }
    match table {
        KeyTable::AfterPrefix => under("keys", &entries),
        KeyTable::Root => under("root_keys", &entries),
        KeyTable::CopyMode => under("copy_bindings", &entries),
        KeyTable::Named(name) => under(&format!("tables.{}", toml_edit::Key::new(name).display_repr()), &entries),
    }
}
