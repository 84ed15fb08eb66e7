//! The account switcher, and the choice of an account to continue on.

use super::list::{Action, Content, Item};
use super::question::{NamePrompt, Naming};
use crate::accounts::{AccountKey, Sharing, balance};
use crate::agents::registry;
use crate::protocol::command::{AccountCommand, Command, MoveArgs, NamedAccount, On, Order, View};
use crate::protocol::{Key, PaneId};
use crate::ui::appearance::Tone;
use crate::ui::{PaneView, Scene, words};

fn order(command: AccountCommand) -> Order {
    Command::Account(command).into()
}

/// An account's row, with the details of its usage for when it is chosen. `marked` says whether it is the present choice.
fn describe(scene: &Scene<'_>, key: &AccountKey, marked: bool) -> Item {
    let accounts = &scene.ledger.accounts;
    let saved = accounts.get(&key.id);
    let login = accounts.logins.get(key);
    let gateway = saved.and_then(|account| account.gateway.as_ref());
    let who = match gateway {
        Some(gateway) => (format!("gateway {}", gateway.host()), Tone::Plain),
        None => {
            (words::login(login), if login.is_some_and(|login| login.signed_in) { Tone::Plain } else { Tone::Muted })
        }
    };
    let (agents, kept) = scene.agents_on(key);
    let name = format!("{} {} · {}", if marked { '●' } else { '○' }, key.provider, accounts.label(&key.id));
    let usage = scene.usage.of(key);
    let line = scene.config.balance.line;
    let toned = |(text, at_line): (String, bool)| (text, if at_line { Tone::Warning } else { Tone::Muted });
    let brief = toned(words::usage_in_brief(usage, line, scene.now).unwrap_or_default());
    let name = (name, if marked { Tone::Accent } else { Tone::Plain });
    let mut details = Vec::new();
    let mut footnotes = Vec::new();
    let cells = if scene.narrow {
        details.push((format!("{} · {}", who.0, words::agents(agents, kept)), Tone::Muted));
        vec![name, brief]
    } else {
        vec![name, who, brief, (words::agents(agents, kept), Tone::Muted)]
    };
    match saved.map(|account| account.sharing) {
        Some(Sharing::Separate) => footnotes.push(("separate: shares no conversations".into(), Tone::Muted)),
        Some(Sharing::Adopted) => footnotes.push(("adopted folder: shares nothing".into(), Tone::Muted)),
        Some(Sharing::Shared) | None => {}
    }
    if let Some((_, owner)) = accounts.stranger_on(key) {
        let email = owner.email.as_deref().unwrap_or_default();
        details.push((format!("! it was {email}; y accepts the new login"), Tone::Warning));
    }
    if let Some(twin) = accounts.same_login_as(key) {
        details.push((format!("! the same login as {}", accounts.label(&twin.id)), Tone::Warning));
    }
    if usage.reading.is_some() || (gateway.is_none() && login.is_some_and(|login| login.signed_in && !login.api_key)) {
        footnotes.extend(words::usage(usage, line, scene.now).into_iter().map(toned));
    }
    Item { details, footnotes, ..Item::new(String::from(key.clone()), cells) }
}

/// Every account, to select, add, sign in to, rename or remove.
pub fn switcher(scene: &Scene<'_>, pane: PaneId) -> Content {
    let accounts = &scene.ledger.accounts;
    let item = |key: &AccountKey| {
        let provider = key.provider;
        let name = accounts.name(&key.id).unwrap_or_default();
        let account = || NamedAccount { provider, name: name.into() };
        let add = NamePrompt::new(&format!("Name of the new {provider} account"), "", Naming::NewAccount(provider));
        let mut item = describe(scene, key, accounts.selected(provider) == key.id);
        let is_on_it =
            |view: &PaneView<'_>| view.agent.as_ref().is_some_and(|agent| agent.account.as_ref() == Some(key));
        if let Some(view) = scene.agents().find(is_on_it) {
            item = item.on(Key::char('m'), Action::Run(Command::show(On::id(view.id), View::MoveAll).into()));
        }
        item.runs(order(AccountCommand::Select { account: account(), restart: false }))
            .on(Key::char('a'), Action::Ask(add))
            .on(Key::char('l'), Action::RunHere(order(AccountCommand::Login { account: account(), args: Vec::new() })))
            .on(Key::char('y'), Action::RunHere(order(AccountCommand::Accept(account()))))
            .on(Key::char('r'), Action::Ask(NamePrompt::new("New name", name, Naming::Account(account()))))
            .on(Key::char('d'), Action::RunHere(order(AccountCommand::Remove(account()))))
    };
    let keys = vec![
        ("Enter", "select"),
        ("a", "add"),
        ("l", "sign in"),
        ("r", "rename"),
        ("d", "remove"),
        ("m", "move its agents"),
    ];
    let mut providers = registry::with_accounts(accounts);
    let offered = scene.offered_clis();
    providers.retain(|provider| offered.contains(provider) || accounts.of(*provider).next().is_some());
    let provider = scene.ledger.record(pane).map_or(offered[0], |record| record.provider);
    let initial = AccountKey { provider, id: accounts.selected(provider) }.into();
    Content {
        title: "Accounts".into(),
        items: accounts.keys_of(&providers).iter().map(item).collect(),
        keys,
        initial,
        ..Content::default()
    }
}

/// The accounts on which a pane's agent could continue.
pub fn destinations(scene: &Scene<'_>, pane: PaneId) -> Content {
    let to = |account| Command::Move(MoveArgs { on: On::id(pane), account: Some(account), from: None });
    Content { title: "Continue on".into(), keys: vec![("Enter", "move")], ..choices(scene, pane, true, to) }
}

/// The accounts on which all agents of the account of a pane's agent could continue.
pub fn destinations_for_all(scene: &Scene<'_>, pane: PaneId) -> Content {
    let accounts = &scene.ledger.accounts;
    let Some(own) = scene.panes.view(pane).and_then(|view| view.agent?.account) else {
        return destinations(scene, pane);
    };
    let from = format!("{}:{}", own.provider, accounts.name(&own.id).unwrap_or_default());
    let to = |account| Command::Move(MoveArgs { on: On::HERE, account: Some(account), from: Some(from.clone()) });
    let title = format!("Move all from {} to", accounts.label(&own.id));
    Content { title, keys: vec![("Enter", "move and continue")], ..choices(scene, pane, false, to) }
}

/// The cursor begins on the account with the most room in the pool of the pane's own, which is listed too `with_own`.
fn choices(scene: &Scene<'_>, pane: PaneId, with_own: bool, command: impl Fn(String) -> Command) -> Content {
    let accounts = &scene.ledger.accounts;
    let policy = &scene.config.balance;
    let Some(agent) = scene.panes.view(pane).and_then(|view| view.agent) else {
        return Content { when_empty: "This pane has no agent.", ..Content::default() };
    };
    let provider = agent.provider;
    let from = agent.account.clone().unwrap_or(AccountKey { provider, id: accounts.selected(provider) });
    let is_here = |key: &AccountKey| agent.account.as_ref() == Some(key);
    let is_in_pool = |key: &AccountKey| balance::share_a_pool(policy, accounts, &from, &key.id);
    let mut keys = registry::account_keys(accounts);
    keys.retain(|key| key.provider == provider && (with_own || !is_here(key)));
    let item = |key: &AccountKey| {
        let mut item = describe(scene, key, is_here(key));
        if !is_in_pool(key) {
            item.details.push(("! not in its pool".into(), Tone::Warning));
        }
        item.runs(command(accounts.name(&key.id).unwrap_or_default().into()))
    };
    let candidates =
        balance::candidates(scene.ledger, scene.usage, policy, &from, std::slice::from_ref(&from.id), |_| 0);
    let roomiest = balance::with_runway(&candidates, policy, scene.now);
    let rank = |key: &&AccountKey| {
        let is_signed_in = accounts.logins.get(key).is_some_and(|login| login.signed_in);
        let is_spent = scene.usage.of(key).is_at(100.0, scene.now);
        (is_here(key), !is_in_pool(key), Some(&key.id) != roomiest, !is_signed_in, is_spent)
    };
    let initial = keys.iter().min_by_key(rank).cloned().map(String::from).unwrap_or_default();
    let when_empty = "It has no other account.";
    Content { items: keys.iter().map(item).collect(), initial, when_empty, ..Content::default() }
}
