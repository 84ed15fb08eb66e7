//! The manual page, made from the commands' and the keys' own definitions.

use clap::CommandFactory;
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

pub fn page() -> String {
    let root = Invocation::command();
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
    root.get_subcommands().for_each(|command| describe(&mut page, command, ""));

    let config = Config::default();
    page.control("SH", ["KEYS"]);
    paragraphs(
        &mut page,
        &format!("Each follows the prefix, {}. The prefix twice sends it to the pane.", config.prefix),
    );
    for (key, binding) in &config.bindings.after_prefix {
        entry(&mut page, &key.to_string(), &binding.line);
    }
    for (title, entries) in [("FILES", &FILES[..]), ("EXIT STATUS", &STATUSES)] {
        page.control("SH", [title]);
        entries.iter().for_each(|(term, meaning)| entry(&mut page, term, meaning));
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
            line.extend([if line.is_empty() { "" } else { " " }, word]);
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
        return command.get_subcommands().for_each(|inner| describe(page, inner, &format!("{name} ")));
    }
    page.control("SS", [name.as_str()]);
    paragraphs(page, &format!("{}.", command.get_about().unwrap_or_default()));
    arguments(page, command);
}

fn arguments(page: &mut Roff, command: &clap::Command) {
    for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
        let flags: Vec<String> =
            [arg.get_short().map(|short| format!("-{short}")), arg.get_long().map(|long| format!("--{long}"))]
                .into_iter()
                .flatten()
                .collect();
        let value = arg
            .get_value_names()
            .and_then(|names| names.first())
            .map_or(arg.get_id().as_str().to_uppercase(), ToString::to_string);
        let term = format!(
            "{}{} {}",
            if arg.is_last_set() { "--" } else { "" },
            flags.join(", "),
            if arg.get_action().takes_values() { &value } else { "" }
        );
        let choices: Vec<String> = arg
            .get_possible_values()
            .iter()
            .filter(|_| arg.get_action().takes_values())
            .map(|value| value.get_name().into())
            .collect();
        let help = arg.get_help().map(|help| format!("{help}.")).unwrap_or_default();
        entry(
            page,
            term.trim(),
            &if choices.is_empty() { help } else { format!("{help} One of: {}.", choices.join(", ")) },
        );
    }
}
