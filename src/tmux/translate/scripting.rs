//! tmux's commands that type, ask, branch, and change options and keys.

use super::{ANY, Rule, Translated, at, checked_format, ours, required};
use crate::tmux::{Assignment, Flags, Level, Meaning, Test, Words, commands_in, commands_of, is_copy_action};

pub const RULES: &[Rule] = &[
    ("send-keys", "HlRXN:t:", ANY, send_keys),
    ("send-prefix", "2t:", 0, |flags| {
        ours("send-prefix").on(flags, Level::Pane).and_if(flags.has('2'), "--second").done()
    }),
    ("copy-mode", "qut:", 0, copy_mode),
    ("run-shell", "bt:", 1, |flags| {
        let line = checked_format(required(flags, "the command")?)?;
        at(flags, Level::Pane, Meaning::Shell { line, is_background: flags.has('b') })
    }),
    ("if-shell", "bFt:", 3, if_shell),
    ("command-prompt", "bI:p:T:", 1, command_prompt),
    ("confirm-before", "bp:", 1, confirm_before),
    ("display-menu", "T:x:y:", ANY, display_menu),
    ("source-file", "q", 1, |flags| {
        at(flags, Level::Pane, Meaning::Source { file: required(flags, "the file")?.into(), is_quiet: flags.has('q') })
    }),
    ("set-option", "agpqsuwt:", 2, |flags| set_option(flags, level_of(flags, Level::Session))),
    ("set-window-option", "agqut:", 2, |flags| set_option(flags, level_of(flags, Level::Window))),
    ("show-options", "Agpqsvwt:", 1, |flags| show_options(flags, level_of(flags, Level::Session))),
    ("show-window-options", "gvt:", 1, |flags| show_options(flags, level_of(flags, Level::Window))),
    ("bind-key", "nrN:T:", ANY, bind_key),
    ("unbind-key", "anqT:", 1, |flags| {
        let key = if flags.has('a') { None } else { Some(required(flags, "the key")?.into()) };
        at(flags, Level::Pane, Meaning::Unbind { table: table_of(flags), key })
    }),
    ("set-environment", "grut:", 2, set_environment),
    ("show-environment", "gt:", 1, |flags| {
        at(flags, Level::Session, Meaning::ShowVariable(flags.argument(0).map(String::from)))
    }),
];

const MAX_TIMES: u32 = 1000;

fn send_keys(flags: &Flags<'_>) -> Translated {
    if flags.has('R') {
        if "HlXN".chars().any(|letter| flags.has(letter)) {
            return Err("-R takes no flag but -t here".into());
        }
        return at(flags, Level::Pane, Meaning::Reset { keys: flags.rest.into() });
    }
    let times = flags.value('N').unwrap_or("1").parse().ok().filter(|times| (1..=MAX_TIMES).contains(times));
    let times = times.ok_or("-N takes a number from 1 to 1000")?;
    if flags.has('X') {
        let action = required(flags, "the action")?;
        if !is_copy_action(action) || flags.rest.len() > 2 {
            return Err(format!("-X {} has no meaning here", flags.rest.join(" ")));
        }
        checked_format(flags.argument(1).unwrap_or_default())?;
        return at(flags, Level::Pane, Meaning::Copy { action: flags.rest.into(), times });
    }
    let spelled = |key: &String| {
        let digits = if flags.has('H') { Some(key.trim_start_matches("0x")) } else { key.strip_prefix("0x") };
        let numbered = digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?));
        match (numbered, key.as_bytes()) {
            _ if flags.has('l') => key.clone(),
            (Some(character), _) => character.into(),
            (None, [b'^', letter]) => format!("C-{}", char::from(*letter)),
            (None, [b'c' | b'm', b'-', _]) => key[..1].to_uppercase() + &key[1..],
            (None, b"enter" | b"escape" | b"space" | b"tab" | b"up" | b"down" | b"left" | b"right") => {
                key[..1].to_uppercase() + &key[1..]
            }
            (None, _) => key.clone(),
        }
    };
    let keys: Words = flags.rest.iter().map(spelled).collect();
    if keys.is_empty() {
        return at(flags, Level::Pane, Meaning::Nothing);
    }
    let line = ours("send-keys").on(flags, Level::Pane).and_if(flags.has('l'), "-l");
    line.ending_in(std::iter::repeat_n(keys, times as usize).flatten()).done()
}

fn copy_mode(flags: &Flags<'_>) -> Translated {
    if flags.has('q') {
        return at(flags, Level::Pane, Meaning::Copy { action: vec!["cancel".into()], times: 1 });
    }
    ours("copy-mode").on(flags, Level::Pane).and_if(flags.has('u'), "--page-up").done()
}

fn if_shell(flags: &Flags<'_>) -> Translated {
    let test = checked_format(required(flags, "the condition")?)?;
    let test =
        if flags.has('F') { Test::Format(test) } else { Test::Shell { line: test, is_background: flags.has('b') } };
    let then = flags.argument(1).ok_or("the command is missing")?.into();
    at(flags, Level::Pane, Meaning::If { test, then, otherwise: flags.argument(2).unwrap_or_default().into() })
}

fn command_prompt(flags: &Flags<'_>) -> Translated {
    let Some(template) = flags.argument(0) else {
        if flags.has('I') {
            return Err("-I needs a command for the answer, such as \"new-window '%%'\"".into());
        }
        return ours("show palette").done();
    };
    let usual = template.split_whitespace().next().unwrap_or_default();
    let mut typed = flags.value('I').unwrap_or_default().split(',');
    let mut prompts = Vec::new();
    for prompt in flags.value('p').unwrap_or(usual).split(',') {
        prompts.push((checked_format(prompt)?, checked_format(typed.next().unwrap_or_default())?));
    }
    let prompt = flags.value('p').unwrap_or(usual);
    let asked_by = ["command-prompt", "-p", prompt, "-I", flags.value('I').unwrap_or_default(), "--", template];
    let asked_by = asked_by.map(String::from).into();
    at(flags, Level::Pane, Meaning::Ask { prompts, template: template.into(), asked_by })
}

fn confirm_before(flags: &Flags<'_>) -> Translated {
    let command = required(flags, "the command")?;
    let question = match flags.value('p') {
        Some(question) => checked_format(question.trim_end().trim_end_matches("(y/n)"))?,
        None => format!("Run {}?", command.replace('#', "##")),
    };
    at(flags, Level::Pane, Meaning::Confirm { question, command: command.into() })
}

/// A menu opens in the middle of the screen, wherever it asks to be.
fn display_menu(flags: &Flags<'_>) -> Translated {
    let mut entries = Vec::new();
    let mut rest = flags.rest;
    while !rest.is_empty() {
        rest = match rest {
            [rule, rest @ ..] if rule.is_empty() => rest,
            [label, key, command, rest @ ..] => {
                entries.push([checked_format(label)?, key.clone(), command.clone()]);
                rest
            }
            _ => return Err("each entry needs a name, a key and a command".into()),
        };
    }
    at(flags, Level::Pane, Meaning::Menu { title: checked_format(flags.value('T').unwrap_or("Menu"))?, entries })
}

fn level_of(flags: &Flags<'_>, usual: Level) -> Option<Level> {
    if flags.has('g') || flags.has('s') {
        None
    } else if flags.has('p') {
        Some(Level::Pane)
    } else if flags.has('w') {
        Some(Level::Window)
    } else {
        Some(usual)
    }
}

fn set_option(flags: &Flags<'_>, level: Option<Level>) -> Translated {
    let name = required(flags, "the option")?;
    if "synchronize-panes".starts_with(name) && name.starts_with("sy") {
        let toggle = if flags.has('u') { Some("off") } else { flags.argument(1) };
        return ours("sync").on(flags, Level::Window).with_text("", toggle).done();
    }
    // tmux knows which options are a window's, whatever the flags.
    let is_of_window = ["window-", "pane-", "main-pane-", "monitor-"].iter().any(|start| name.starts_with(start));
    let level = if is_of_window && level == Some(Level::Session) { Some(Level::Window) } else { level };
    let value = flags.argument(1).map(String::from);
    let assignment = Assignment { level, name: name.into(), value, unsets: flags.has('u'), appends: flags.has('a') };
    at(flags, level.unwrap_or(Level::Session), Meaning::Set(assignment))
}

fn show_options(flags: &Flags<'_>, level: Option<Level>) -> Translated {
    let name = flags.argument(0).map(String::from);
    at(
        flags,
        level.unwrap_or(Level::Session),
        Meaning::Show { is_global: level.is_none(), name, is_bare: flags.has('v'), is_quiet: flags.has('q') },
    )
}

fn table_of(flags: &Flags<'_>) -> String {
    flags.value('T').unwrap_or(if flags.has('n') { "root" } else { "prefix" }).into()
}

fn bind_key(flags: &Flags<'_>) -> Translated {
    let key = required(flags, "the key")?.into();
    let commands = match &flags.rest[1..] {
        [] => return Err("the command is missing".into()),
        [text] => commands_of(text, &|_| None)?,
        words => commands_in(words),
    };
    at(flags, Level::Pane, Meaning::Bind { table: table_of(flags), key, repeats: flags.has('r'), commands })
}

fn set_environment(flags: &Flags<'_>) -> Translated {
    let name = required(flags, "the variable")?;
    if name.is_empty() || name.contains('=') || flags.rest.concat().contains('\0') {
        return Err(format!("{name:?} cannot be set as a variable"));
    }
    let is_removed = flags.has('u') || flags.has('r');
    let value = if is_removed { None } else { Some(flags.argument(1).ok_or("the value is missing")?.into()) };
    at(flags, Level::Session, Meaning::SetVariable { name: name.into(), value, is_global: flags.has('g') })
}
