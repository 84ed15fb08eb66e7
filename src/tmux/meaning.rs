//! What one of tmux's commands comes to here. Most are one of our own commands.

use super::Words;

#[derive(Clone, Debug, PartialEq)]
pub struct Translation {
    /// Its `-t`. Formats are expanded for that pane, and with none, for the caller's.
    pub aim: Option<Aim>,
    pub meaning: Meaning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Session,
    Window,
    Pane,
}

/// A target as tmux writes it, and what it is to name.
#[derive(Clone, Debug, PartialEq)]
pub struct Aim {
    pub level: Level,
    pub text: String,
}

/// One word of one of our commands, which may be known only when that runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Text(String),
    Format(String),
    /// A format for a folder. If it is empty, the usual folder is taken.
    Folder(String),
    /// A format for a shell.
    Shell(String),
    /// The id of what this names.
    Id(Aim),
    /// A session, and a number in it that no window need have.
    Slot(String),
}

/// What follows one of our commands.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Sequel {
    /// What it printed is printed.
    #[default]
    Print,
    /// It has made or moved a pane, for which `report` is printed. That may become current, as far up as `selects` says.
    Made { report: Option<String>, selects: Option<Level> },
    /// It has printed rows, of which those between these are wanted. The screen's first is 0.
    Captured { first: Option<i64>, last: Option<i64>, to_buffer: Option<Option<String>> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    Ours(Vec<Word>, Sequel),
    /// Its target must exist, and that is all.
    Nothing,
    /// Makes its target current in its window, or in its session. No client leaves its session for it.
    Select(Level),
    /// The next window that has a mark, or the one before.
    SelectMarked {
        forward: bool,
    },
    /// Makes its target the marked pane, or clears the mark if it is that already.
    ToggleMark,
    ClearMark,
    /// Ends the others of its target's window, or of its session.
    KillOthers(Level),
    Rearrange(Rearrangement),
    Respawn {
        kills: bool,
        folder: Option<String>,
        words: Words,
    },
    /// Prints a format for each of these, unless the filter is false for it.
    Report {
        each: Listed,
        format: String,
        filter: Option<String>,
    },
    Message(String),
    Shell {
        line: String,
        is_background: bool,
    },
    /// The branches are texts of commands, as are the templates and the commands below.
    If {
        test: Test,
        then: String,
        otherwise: String,
    },
    /// Each prompt comes with what is typed already. The answers stand for `%%`, `%1` and `%2` in the template.
    Ask {
        prompts: Vec<(String, String)>,
        template: String,
        asked_by: Words,
    },
    Confirm {
        question: String,
        command: String,
    },
    /// Each entry has a label, a key and a command.
    Menu {
        title: String,
        entries: Vec<[String; 3]>,
    },
    Source {
        file: String,
        is_quiet: bool,
    },
    /// One of copy mode's actions, with its argument, and how often.
    Copy {
        action: Words,
        times: u32,
    },
    Set(Assignment),
    /// With no name, all options.
    Show {
        is_global: bool,
        name: Option<String>,
        is_bare: bool,
        is_quiet: bool,
    },
    Bind {
        table: String,
        key: String,
        repeats: bool,
        commands: Vec<Words>,
    },
    /// With no key, all of the table.
    Unbind {
        table: String,
        key: Option<String>,
    },
    /// With no value, it is removed.
    SetVariable {
        name: String,
        value: Option<String>,
        is_global: bool,
    },
    ShowVariable(Option<String>),
    /// Those of a table, or of all.
    ListKeys(Option<String>),
    /// Resets the pane's terminal, and then types.
    Reset {
        keys: Words,
    },
    Redraw,
    Suspend,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rearrangement {
    Rotate {
        forward: bool,
    },
    /// The pane and its neighbours get the same size.
    Spread,
    /// As `#{window_layout}` writes it.
    Described(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Listed {
    Target,
    Sessions,
    Clients,
    /// In this much around the target, or with `None` in all sessions.
    Windows(Option<Level>),
    Panes(Option<Level>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Format(String),
    Shell { line: String, is_background: bool },
}

/// What `set-option` is to do.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// `None` is for all.
    pub level: Option<Level>,
    pub name: String,
    /// `None` turns a switch the other way.
    pub value: Option<String>,
    pub unsets: bool,
    pub appends: bool,
}

impl Aim {
    /// The text of a source that was not named: the marked pane, or else the current one.
    pub const MARKED_OR_HERE: &str = "{marked-or-here}";
}

impl Translation {
    /// Whether the answer to a prompt becomes a part of a shell's line, a format or a binding here.
    pub fn reads_answers_as_code(&self) -> bool {
        match &self.meaning {
            Meaning::Ours(words, _) => {
                let mut own_words = words.iter().skip_while(|word| **word != Word::Text("--".into()));
                own_words.any(|word| matches!(word, Word::Text(text) if text.contains('%')))
            }
            Meaning::Respawn { .. } | Meaning::Set(_) | Meaning::Bind { .. } => true,
            _ => false,
        }
    }

    /// The words of our own command, if that says all of it.
    pub fn as_ours(&self) -> Option<Words> {
        let Meaning::Ours(words, Sequel::Print | Sequel::Made { report: None, selects: None }) = &self.meaning else {
            return None;
        };
        let text = |word: &Word| match word {
            Word::Text(text) => Some(text.clone()),
            Word::Format(text) | Word::Folder(text) if !text.contains('#') => Some(text.clone()),
            _ => None,
        };
        words.iter().map(text).collect()
    }

    /// Whether it is of any use with no server running.
    pub fn starts_server(&self) -> bool {
        let Meaning::Ours(words, _) = &self.meaning else { return false };
        matches!(words.first(), Some(Word::Text(name)) if matches!(name.as_str(), "new" | "attach" | "start-server"))
    }
}
