//! The manual page, made from the commands' and the keys' own definitions.

use roff::{Roff, bold, italic, roman};

use crate::config::Config;
use crate::protocol::VERSION;
use crate::protocol::command::Invocation;

const TARGETS: &str = "A target is a pane id (%3), a session (api), a window (api:1, api:tests) or a pane's name. kill and \
    rename act on just what is named; elsewhere a session or a window stands for its focused pane. Inside a pane, the default \
    target is that pane.";
const STATUSES: [(&str, &str); 5] = [
    ("0", "Done."),
    ("1", "Failed."),
    ("2", "Bad usage or config."),
    ("3", "Refused, by a rule about accounts or by a limit."),
    ("4", "Timed out."),
];
const FILES: [(&str, &str); 4] = [
    ("$XDG_CONFIG_HOME/orca-tui/config.toml", "The config. \"orca-tui config default\" prints every setting."),
    (".orca-tui.toml", "A project's sessions, for \"orca-tui up\"."),
    (
        "$XDG_STATE_HOME/orca-tui/",
        "Saved sessions, launch records, the kept index, usage readings, logs and the socket.",
    ),
    ("$XDG_DATA_HOME/orca-tui/", "The accounts, and a home for each."),
];

/// The page, in roff.
pub fn page() -> String {
    let root = Invocation::catalogue();
    let mut page = Roff::new();
    page.control("TH", ["ORCA-TUI", "1", "2026-12-26", &format!("orca-tui {VERSION}")]);
    page.control("SH", ["NAME"])
        .text([roman("orca-tui - a terminal multiplexer for coding agents on several accounts")]);
    page.control("SH", ["SYNOPSIS"]).text([
        bold("orca-tui"),
        roman(" ["),
        italic("options"),
        roman("] ["),
        italic("command"),
        roman("]"),
    ]);
    page.control("SH", ["DESCRIPTION"]);
    paragraphs(&mut page, &format!("{}\n\n{TARGETS}", root.get_long_about().unwrap_or_default()));
    page.control("SH", ["OPTIONS"]);
    arguments(&mut page, &root);
    page.control("SH", ["COMMANDS"]);
    for command in root.get_subcommands() {
        describe(&mut page, command, "");
    }

    let config = Config::default();
    page.control("SH", ["KEYS"]);
    paragraphs(
        &mut page,
        &format!("Each follows the prefix, {}. The prefix twice sends it to the pane.", config.prefix),
    );
    for (key, binding) in config.bindings.of(&crate::config::KeyTable::AfterPrefix) {
        entry(&mut page, &key.to_string(), &binding.line);
    }
    for (title, entries) in [("FILES", &FILES[..]), ("EXIT STATUS", &STATUSES)] {
        page.control("SH", [title]);
        for (term, meaning) in entries {
            entry(&mut page, term, meaning);
        }
    }
    page.control("SH", ["SEE ALSO"]).text([bold("orca-tui-config"), roman("(5)")]);
    page.to_roff()
}

fn paragraphs(page: &mut Roff, text: &str) {
    for (index, paragraph) in text.split("\n\n").enumerate() {
        if index > 0 {
            page.control("PP", []);
        }
        // Short lines are what roff's own tools expect.
        let mut line = String::new();
        for word in paragraph.split_whitespace() {
            if !line.is_empty() && line.len() + word.len() > 66 {
                page.text([roman(std::mem::take(&mut line))]);
            }
            if !line.is_empty() {
                line.push(' ');
            }
            line.push_str(word);
        }
        page.text([roman(line)]);
    }
}

fn entry(page: &mut Roff, term: &str, meaning: &str) {
    page.control("TP", []).text([bold(term)]);
    paragraphs(page, meaning);
}

fn describe(page: &mut Roff, command: &clap::Command, parent: &str) {
    let name = format!("{parent}{}", command.get_name());
    if command.has_subcommands() {
        for inner in command.get_subcommands() {
            describe(page, inner, &format!("{name} "));
        }
        return;
    }
    page.control("SS", [name.as_str()]);
    paragraphs(page, &format!("{}.", command.get_about().unwrap_or_default()));
    arguments(page, command);
}

fn arguments(page: &mut Roff, command: &clap::Command) {
    for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
        entry(page, &usage_of(arg), &help_of(arg));
    }
}

/// Such as `-t, --target TARGET`.
fn usage_of(arg: &clap::Arg) -> String {
    let mut flags = Vec::new();
    if let Some(short) = arg.get_short() {
        flags.push(format!("-{short}"));
    }
    if let Some(long) = arg.get_long() {
        flags.push(format!("--{long}"));
    }
    let value = match arg.get_value_names() {
        _ if !arg.get_action().takes_values() => String::new(),
        Some([name, ..]) => name.to_string(),
        _ => arg.get_id().as_str().to_uppercase(),
    };
    let dashes = if arg.is_last_set() { "--" } else { "" };
    format!("{dashes}{} {value}", flags.join(", ")).trim().into()
}

fn help_of(arg: &clap::Arg) -> String {
    let help = arg.get_help().map(|help| format!("{help}.")).unwrap_or_default();
    let choices = arg.get_possible_values();
    if choices.is_empty() || !arg.get_action().takes_values() {
        return help;
    }
    let names: Vec<&str> = choices.iter().map(clap::builder::PossibleValue::get_name).collect();
    format!("{help} One of: {}.", names.join(", "))
}
