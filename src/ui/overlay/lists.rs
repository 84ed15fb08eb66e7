//! What each list holds.

use super::accounts;
use super::list::{Action, Content, Item, fuzzy};
use crate::accounts::KeepStatus;
use crate::agents::history::Past;
use crate::protocol::command::View;
use crate::protocol::{Code, Key, PaneId};
use crate::ui::canvas::Piece;
use crate::ui::look::Tone;
use crate::ui::status_line::{account_of, keep_of, state_of};
use crate::ui::{Args, FarAgent, FarHost, PaneView, ProcessState, Scene, args, words};

pub fn content(view: View, pane: PaneId, scene: &Scene<'_>) -> Content {
    match view {
        View::Sessions | View::Windows => tree(scene, pane, view == View::Windows),
        View::Menu => menu(scene, pane),
        View::Accounts => accounts::switcher(scene, pane),
        View::Move => accounts::destinations(scene, pane),
        View::Agents => agents(scene),
        View::History => history(scene),
        View::Messages => messages(scene),
        View::Help | View::Palette | View::Launcher | View::Numbers => help(scene),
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
    let (go, close) = (args(["focus", "-t", &item.id]), args(["kill", "--ask", "-t", &item.id]));
    item.runs(go).on(Key::ctrl('x'), Action::RunHere(close))
}

fn help(scene: &Scene<'_>) -> Content {
    let config = scene.config;
    let after_prefix =
        config.bindings.after_prefix.iter().map(|(key, binding)| (format!("{} {key}", config.prefix), binding));
    let bindings = after_prefix.chain(config.bindings.root.iter().map(|(key, binding)| (key.to_string(), binding)));
    let mut items: Vec<Item> = bindings
        .map(|(keys, binding)| {
            let command = Some(binding.0.join(" ")).filter(|command| *command != binding.description());
            Item::new(
                &keys,
                vec![(keys.clone(), Tone::Accent), plain(binding.description()), muted(command.unwrap_or_default())],
            )
            .runs(binding.0.clone())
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
        let about = muted(words::count(session.windows.len(), "window"));
        items.push(going_to(
            session.id,
            vec![(session.name.to_string(), Tone::Accent), about, muted(words::folder(&session.cwd, scene.home))],
        ));
        for window in session.windows.iter().filter(|_| whole) {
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

fn agents(scene: &Scene<'_>) -> Content {
    let mut views: Vec<_> = scene.agents().collect();
    views.sort_by_key(|view| view.attention().unwrap_or(u8::MAX));
    let item = |view: PaneView<'_>| {
        let (agent, (session, window)) = (view.agent.as_ref()?, scene.mux.window_of(view.id)?);
        let name = plain(format!("{}:{} {}", session.name, window.index, view.label));
        let (account, keep) = (format!("{} · {}", agent.provider, account_of(agent)), keep_of(agent, true));
        let place =
            agent.branch.map_or(muted(words::folder(view.cwd, scene.home)), |branch| plain(format!("git:{branch}")));
        let cells = [state(&view), name, plain(account), keep, place];
        let (item, id) = (agent_item(view.id, cells, scene.narrow, &[]), view.id.to_string());
        let item = item.runs(args(["focus", "-t", &id]));
        Some(if agent.was_cut_off {
            item.on(Key::ctrl('o'), Action::RunHere(args(["prompt", "-t", &id, "continue"])))
        } else {
            item
        })
    };
    let mut keys = vec![("Enter", "go"), ("C-s", "interrupt"), ("C-x", "close it")];
    keys.extend(
        views
            .iter()
            .any(|view| view.agent.as_ref().is_some_and(|agent| agent.was_cut_off))
            .then_some(("C-o", "continue")),
    );
    let items =
        views.into_iter().filter_map(item).chain(scene.hosts.iter().flat_map(|host| far_agents(host, scene))).collect();
    Content {
        title: "Agents".into(),
        items,
        searchable: true,
        when_empty: "No agent is open.",
        keys,
        ..Content::default()
    }
}

/// `remote` goes before each command. On a phone the account gets a row of its own, so that it is never cut.
fn agent_item(pane: PaneId, cells: [Piece; 5], narrow: bool, remote: &[String]) -> Item {
    let (pane, [state, name, account, keep, folder]) = (pane.to_string(), cells);
    let (id, action) = (remote.concat() + &pane, |command: Args| Action::RunHere([remote, &command].concat()));
    let item = match narrow {
        true => Item {
            details: vec![plain(format!("{} · {}", account.0, keep.0))],
            ..Item::new(id, vec![state, name, folder])
        },
        false => Item::new(id, vec![state, name, account, keep, folder]),
    };
    item.on(Key::ctrl('s'), action(args(["send-keys", "-t", &pane, "Escape"])))
        .on(Key::ctrl('x'), action(args(["kill", "--ask", "-t", &pane])))
}

fn far_agents(FarHost { name, agents }: &FarHost, scene: &Scene<'_>) -> Vec<Item> {
    let remote = args(["--remote", name]);
    let item = |agent: &FarAgent| {
        let tone = if matches!(&*agent.state, "blocked" | "error" | "limited") { Tone::Warning } else { Tone::Plain };
        let last = if scene.can_hop { muted(&agent.cwd) } else { ("update to view".into(), Tone::Warning) };
        let cells = [
            (format!("» {}", agent.state), tone),
            plain(format!("{name} {}", agent.place)),
            plain(&agent.account),
            muted(&agent.keep),
            last,
        ];
        agent_item(agent.id, cells, scene.narrow, &remote)
            .runs([remote.clone(), args(["attach", "-t", &agent.id.to_string()])].concat())
    };
    match agents {
        None => vec![Item::new(name, vec![muted("… asking"), plain(name)])],
        Some(Err(why)) => vec![Item {
            details: vec![muted(why)],
            ..Item::new(name, vec![("✗ down".into(), Tone::Danger), plain(name)])
        }],
        Some(Ok(agents)) if agents.is_empty() => {
            vec![Item::new(name, vec![muted("» no agent"), plain(name)]).runs(remote)]
        }
        Some(Ok(agents)) => agents.iter().map(item).collect(),
    }
}

fn history(scene: &Scene<'_>) -> Content {
    let item = |past: &Past| {
        let (provider, id) = (past.conversation.provider, &past.conversation.id);
        let kept = scene.ledger.index().ok().and_then(|index| index.get(provider, id));
        let kept =
            kept.map(|kept| format!("kept on {}", scene.ledger.accounts.label(&kept.keep.account))).unwrap_or_default();
        let cells = vec![
            plain(&past.title),
            muted(provider),
            muted(words::folder(&past.cwd, scene.home)),
            muted(words::age(past.updated_at, scene.now)),
            (kept, Tone::Accent),
        ];
        let resume = args(["new-window", "--agent", provider.name(), "--resume", id]);
        let fork = resume.iter().cloned().chain(["--fork".into()]).collect();
        let read = Action::RunHere(args(["transcript", "--conversation", &past.conversation.to_string()]));
        Item::new(&past.conversation, cells).runs(resume).on(Key::ctrl('f'), Action::Run(fork)).on(Key::ctrl('t'), read)
    };
    let (items, keys) =
        (scene.history.iter().map(item).collect(), vec![("Enter", "resume"), ("C-f", "fork"), ("C-t", "read")]);
    Content {
        title: "History".into(),
        items,
        searchable: true,
        when_empty: "No conversation has been found.",
        keys,
        ..Content::default()
    }
}

/// The conversations that match a query, best first.
pub fn search_history(all: Vec<Past>, query: &str) -> Vec<Past> {
    let texts = all.iter().map(|past| format!("{} {} {}", past.title, past.conversation.provider, past.cwd.display()));
    fuzzy(query, texts).into_iter().map(|index| all[index].clone()).collect()
}

fn messages(scene: &Scene<'_>) -> Content {
    let item = |(time, text): &(jiff::Timestamp, String)| {
        Item::new(time, vec![muted(words::clock(*time, scene.now, &(scene.zone)())), plain(text)])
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
    let mut entries: Vec<(char, &str, &[&str])> = Vec::new();
    if let Some(agent) = &view.agent {
        entries.push(match agent.keep {
            KeepStatus::Follows => ('k', "Keep on this account", &["keep"]),
            _ => ('K', "Release the keep", &["release"]),
        });
        entries.push(('t', "Transcript", &["transcript"]));
        entries.push(('v', if agent.is_chat { "Turn into a terminal" } else { "Turn into a chat" }, &["convert"]));
        entries.extend(agent.was_cut_off.then_some(('C', "Tell it to continue", &["prompt", "continue"][..])));
        entries.push(('m', "Continue on another account", &["show", "move"]));
        entries.push(if view.process == ProcessState::Sleeping {
            ('s', "Wake", &["wake"])
        } else {
            ('s', "Sleep", &["sleep"])
        });
    }
    entries.extend([
        ('r', "Restart", &["restart"][..]),
        ('%', "Split right", &["split", "--right"]),
        ('"', "Split down", &["split", "--down"]),
        ('z', "Zoom", &["zoom"]),
        ('[', "Scroll and copy", &["copy-mode"]),
        (']', "Paste", &["paste"]),
        ('!', "Move to a new window", &["break"]),
        ('n', "Rename", &["rename"]),
        ('x', "Close", &["kill", "--ask"]),
    ]);
    let item = |(key, label, command): (char, &str, &[&str])| {
        let command = command.iter().map(|&word| word.into()).chain(["-t".into(), pane.to_string()]).collect();
        Item {
            shortcut: Some(Key::plain(Code::Char(key))),
            ..Item::new(key, vec![(key.into(), Tone::Accent), plain(label)]).runs(command)
        }
    };
    Content {
        title: format!("{pane} {}", view.label),
        items: entries.into_iter().map(item).collect(),
        ..Content::default()
    }
}
