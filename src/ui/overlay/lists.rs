//! What each list holds.

use std::collections::HashSet;

use super::accounts;
use super::list::{Action, Content, Item, fuzzy, with_others};
use crate::accounts::KeepStatus;
use crate::agents::abilities::{Ability, can};
use crate::agents::history::Past;
use crate::config::KeyTable;
use crate::protocol::command::{Command, LaunchArgs, NewWindowArgs, On, Order, Scope, Side, Subject, View};
use crate::protocol::{AgentState, Conversation, Key, PaneId};
use crate::ui::appearance::Tone;
use crate::ui::canvas::Piece;
use crate::ui::paths::Folders;
use crate::ui::status_line::{account_of, state_of};
use crate::ui::{PaneView, ProcessState, Scene, words};

const NARROW_FOLDER_COLUMNS: u16 = 17;

/// What a view's list holds just now, for a user who is in `pane`.
pub fn content(view: View, pane: PaneId, scene: &Scene<'_>) -> Content {
    match view {
        View::Sessions | View::Windows => tree(scene, pane, view == View::Windows),
        View::Menu => menu(scene, pane),
        View::Accounts => accounts::switcher(scene, pane),
        View::Move => accounts::destinations(scene, pane),
        View::MoveAll => accounts::destinations_for_all(scene, pane),
        View::History => history(scene),
        View::Messages => messages(scene),
        View::Help | View::Palette | View::Launcher | View::Numbers | View::Agents | View::Answer => help(scene),
    }
}

fn plain(text: impl ToString) -> Piece {
    (text.to_string(), Tone::Plain)
}

fn muted(text: impl ToString) -> Piece {
    (text.to_string(), Tone::Muted)
}

fn state(view: &PaneView<'_>) -> Piece {
    let (sign, word, tone) = state_of(view);
    (format!("{sign} {word}"), tone)
}

fn going_to(id: impl ToString, cells: Vec<Piece>) -> Item {
    let item = Item::new(id, cells);
    let on = On::id(&item.id);
    item.runs(Command::focus(on.clone())).on(Key::ctrl('x'), Action::RunHere(Command::close(on, Scope::PANE).into()))
}

fn help(scene: &Scene<'_>) -> Content {
    let config = scene.config;
    let of_table = |table: &KeyTable| {
        let before = match table {
            KeyTable::AfterPrefix => format!("{} ", config.prefix),
            KeyTable::Root => String::new(),
            KeyTable::CopyMode => "copy: ".into(),
            KeyTable::Named(name) => format!("{name}: "),
        };
        config.bindings.of(table).iter().map(move |(key, binding)| (format!("{before}{key}"), binding))
    };
    let bindings = config.bindings.tables().flat_map(of_table);
    let mut items: Vec<Item> = bindings
        .map(|(keys, binding)| {
            let line = if binding.line == binding.description() { "" } else { &binding.line };
            let cells = vec![(keys.clone(), Tone::Accent), plain(binding.description()), muted(line)];
            Item::new(&keys, cells).runs(Order::clone(&binding.order))
        })
        .collect();
    items.push(Item::new(
        "prefix",
        vec![(format!("{0} {0}", config.prefix), Tone::Accent), plain("send the prefix to the pane")],
    ));
    Content { title: "Keys".into(), items, searchable: true, keys: vec![("Enter", "run")], ..Content::default() }
}

fn tree(scene: &Scene<'_>, here: PaneId, whole: bool) -> Content {
    let mut items = Vec::new();
    for session in &scene.mux.sessions {
        let windows = words::count(session.windows.len(), "window");
        let about = match scene.count_waiting(session.windows.iter().flat_map(|window| window.layout.panes())) {
            0 => muted(windows),
            waiting => (format!("{}, {windows}", words::waiting(waiting)), Tone::Warning),
        };
        items.push(going_to(
            session.id,
            vec![(session.name.to_string(), Tone::Accent), about, muted(words::folder(&session.cwd, scene.home))],
        ));
        if !whole {
            continue;
        }
        for window in &session.windows {
            let name = format!("{}:{} {}", session.name, window.index, scene.panes.window_label(window));
            let panes = window.layout.panes();
            if window.is_split() {
                items.push(going_to(
                    window.id,
                    vec![plain(format!("  {name}")), muted(words::count(panes.len(), "pane"))],
                ));
            }
            for view in panes.into_iter().filter_map(|pane| scene.panes.view(pane)) {
                let name =
                    if window.is_split() { format!("    {} {}", view.id, view.label) } else { format!("  {name}") };
                let name = match view.agent.as_ref().and_then(|agent| agent.task) {
                    Some(task) => format!("{name}: {task}"),
                    None => name,
                };
                let (state, tone) = state(&view);
                let about =
                    view.agent.as_ref().map_or(muted(""), |agent| (format!("{state} · {}", account_of(agent)), tone));
                items.push(going_to(view.id, vec![plain(name), about, muted(words::folder(view.cwd, scene.home))]));
            }
        }
    }
    let own_session = scene.mux.window_of(here).map(|(session, _)| session.id.to_string()).unwrap_or_default();
    let (title, initial) = if whole { ("Windows and panes", here.to_string()) } else { ("Sessions", own_session) };
    Content {
        title: title.into(),
        items,
        searchable: true,
        initial,
        keys: vec![("Enter", "go"), ("C-x", "close it")],
        ..Content::default()
    }
}

fn history(scene: &Scene<'_>) -> Content {
    let item = |past: &Past| {
        let provider = past.conversation.provider;
        let id = &past.conversation.id;
        let kept = scene.ledger.index().ok().and_then(|index| index.get(provider, id));
        let kept =
            kept.map(|kept| format!("kept on {}", scene.ledger.accounts.label(&kept.keep.account))).unwrap_or_default();
        let cells = [
            plain(&past.title),
            muted(provider),
            muted(words::folder(&past.cwd, scene.home)),
            muted(words::age(past.updated_at, scene.now)),
            (kept, Tone::Accent),
        ];
        let open = |fork| {
            let launch = LaunchArgs { agent: Some(provider), resume: Some(id.clone()), fork, ..LaunchArgs::default() };
            Command::NewWindow(NewWindowArgs { launch, ..NewWindowArgs::default() })
        };
        let read = Command::Transcript(Subject { on: On::HERE, conversation: Some(past.conversation.clone()) });
        let item = if scene.narrow {
            let [title, (provider, _), (folder, _), (age, _), (kept, _)] = cells;
            let folder = Folders::default().fit(&folder, NARROW_FOLDER_COLUMNS);
            let about = [provider, age, folder, kept].into_iter().filter(|part| !part.is_empty());
            let details = vec![muted(about.collect::<Vec<_>>().join(" · "))];
            Item { details, ..Item::new(&past.conversation, vec![title]) }
        } else {
            Item::new(&past.conversation, cells.into())
        };
        Item { conversation: Some(past.conversation.clone()), ..item }
            .runs(open(false))
            .on(Key::ctrl('f'), Action::Run(open(true).into()))
            .on(Key::ctrl('t'), Action::RunHere(read.into()))
    };
    let items = scene.history.iter().map(item).collect();
    let keys = vec![("Enter", "resume"), ("C-f", "fork"), ("C-t", "read")];
    Content {
        title: "History".into(),
        items,
        searchable: true,
        when_empty: "No conversation has been found.",
        first_column_leads: true,
        keys,
        ..Content::default()
    }
}

/// The conversations whose titles or folders match a query, best first, and then the others in which it was `said`.
pub fn search_history(all: Vec<Past>, query: &str, said: &HashSet<Conversation>) -> Vec<Past> {
    let texts = all.iter().map(|past| format!("{} {} {}", past.title, past.conversation.provider, past.cwd.display()));
    let found = with_others(fuzzy(query, texts), all.len(), |index| said.contains(&all[index].conversation));
    found.into_iter().map(|index| all[index].clone()).collect()
}

fn messages(scene: &Scene<'_>) -> Content {
    let item = |(time, text): &(jiff::Timestamp, String)| {
        Item::new(time, vec![muted(words::age(*time, scene.now)), plain(text)])
    };
    let items = scene.messages.iter().rev().map(item).collect();
    Content {
        title: "Messages".into(),
        items,
        wraps: true,
        when_empty: "There has been no message.",
        ..Content::default()
    }
}

fn menu(scene: &Scene<'_>, pane: PaneId) -> Content {
    let Some(view) = scene.panes.view(pane) else { return Content::default() };
    let on = || On::id(pane);
    let mut entries = Vec::new();
    if let Some(agent) = &view.agent {
        entries.push(match agent.keep {
            KeepStatus::Follows => ('k', "Keep on this account", Command::keep(on())),
            _ => ('K', "Release the keep", Command::Release(on().into())),
        });
        if agent.question.is_some() {
            entries.push(('a', "Read and answer its question", Command::show(on(), View::Answer)));
        }
        entries.push(('t', "Transcript", Command::Transcript(on().into())));
        entries.push(('G', "Review its changes", Command::changes(on())));
        let conversion = if agent.is_chat { "Turn into a terminal" } else { "Turn into a chat" };
        entries.push(('v', conversion, Command::convert(on())));
        if agent.was_cut_off {
            entries.push(('C', "Tell it to continue", Command::tell_to_continue(on())));
        }
        let can_move = can(agent.provider, Ability::Move);
        if can_move {
            entries.push(('m', "Continue on another account", Command::show(on(), View::Move)));
        }
        if can_move && agent.state == AgentState::Limited {
            entries.push(('O', "Move all off its account", Command::show(on(), View::MoveAll)));
        }
        entries.push(match view.process {
            ProcessState::Sleeping => ('s', "Wake", Command::Wake(on())),
            _ => ('s', "Sleep", Command::Sleep(on())),
        });
    }
    entries.extend([
        ('r', "Restart", Command::restart(on())),
        ('%', "Split right", Command::split(on(), Side::RIGHT)),
        ('"', "Split down", Command::split(on(), Side::DOWN)),
        ('z', "Zoom", Command::Zoom(on())),
        ('[', "Scroll and copy", Command::copy_mode(on())),
        (']', "Paste", Command::Paste(on().into())),
        ('!', "Move to a new window", Command::Break(on().into())),
        ('n', "Rename", Command::rename(on(), Scope::PANE)),
        ('x', "Close", Command::close(on(), Scope::PANE)),
    ]);
    let item = |(key, label, command): (char, &str, Command)| Item {
        shortcut: Some(Key::char(key)),
        ..Item::new(key, vec![(key.into(), Tone::Accent), plain(label)]).runs(command)
    };
    Content {
        title: format!("{pane} {}", view.label),
        items: entries.into_iter().map(item).collect(),
        ..Content::default()
    }
}
