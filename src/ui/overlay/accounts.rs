//! The account switcher, and the choice of an account to continue on.

use super::list::{Action, Content, Item};
use super::question::{NamePrompt, Naming};
use crate::accounts::{AccountKey, Sharing};
use crate::protocol::command::{AccountCommand, Command, MoveArgs, NamedAccount, On, Order};
use crate::protocol::{Key, PaneId, Provider};
use crate::ui::appearance::Tone;
use crate::ui::{Scene, words};

fn order(command: AccountCommand) -> Order {
    Command::Account(command).into()
}

/// An account's row, with its usage below. `marked` says whether it is the present choice.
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
    let mut cells =
        vec![(name, if marked { Tone::Accent } else { Tone::Plain }), who, (words::agents(agents, kept), Tone::Muted)];
    let mut details = Vec::new();
    if scene.narrow {
        details.push((format!("{} · {}", cells[1].0, cells[2].0), Tone::Muted));
        cells.truncate(1);
    }
    match saved.map(|account| account.sharing) {
        Some(Sharing::Separate) => details.push(("separate: shares no conversations".into(), Tone::Muted)),
        Some(Sharing::Adopted) => details.push(("adopted folder: shares nothing".into(), Tone::Muted)),
        Some(Sharing::Shared) | None => {}
    }
    if let Some((_, owner)) = accounts.stranger_on(key) {
        let email = owner.email.as_deref().unwrap_or_default();
        details.push((format!("! it was {email}; y accepts the new login"), Tone::Warning));
    }
    if let Some(twin) = accounts.same_login_as(key) {
        details.push((format!("! the same login as {}", accounts.label(&twin.id)), Tone::Warning));
    }
    let usage = scene.usage.of(key);
    if usage.reading.is_some() || (gateway.is_none() && login.is_some_and(|login| login.signed_in && !login.api_key)) {
        let lines = words::usage(usage, scene.config.balance.line, scene.now, &(scene.zone)());
        details
            .extend(lines.into_iter().map(|(text, at_line)| (text, if at_line { Tone::Warning } else { Tone::Muted })));
    }
    Item { details, ..Item::new(String::from(key.clone()), cells) }
}

/// Every account, to select, add, sign in to, rename or remove.
pub fn switcher(scene: &Scene<'_>, pane: PaneId) -> Content {
    let accounts = &scene.ledger.accounts;
    let item = |key: &AccountKey| {
        let provider = key.provider;
        let name = accounts.name(&key.id).unwrap_or_default();
        let account = || NamedAccount { provider, name: name.into() };
        let add = NamePrompt::new(&format!("Name of the new {provider} account"), "", Naming::NewAccount(provider));
        describe(scene, key, accounts.selected(provider) == key.id)
            .runs(order(AccountCommand::Select { account: account(), restart: false }))
            .on(Key::char('a'), Action::Ask(add))
            .on(Key::char('l'), Action::RunHere(order(AccountCommand::Login { account: account(), args: Vec::new() })))
            .on(Key::char('y'), Action::RunHere(order(AccountCommand::Accept(account()))))
            .on(Key::char('r'), Action::Ask(NamePrompt::new("New name", name, Naming::Account(account()))))
            .on(Key::char('d'), Action::RunHere(order(AccountCommand::Remove(account()))))
    };
    let keys = vec![("Enter", "select"), ("a", "add"), ("l", "sign in"), ("r", "rename"), ("d", "remove")];
    let provider = scene.ledger.record(pane).map_or(Provider::Claude, |record| record.provider);
    let initial = AccountKey { provider, id: accounts.selected(provider) }.into();
    Content {
        title: "Accounts".into(),
        items: accounts.keys().iter().map(item).collect(),
        keys,
        initial,
        ..Content::default()
    }
}

/// The accounts on which a pane's agent could continue.
pub fn destinations(scene: &Scene<'_>, pane: PaneId) -> Content {
    let accounts = &scene.ledger.accounts;
    let agent = scene.panes.view(pane).and_then(|view| view.agent);
    let Some(agent) = agent else { return Content { when_empty: "This pane has no agent.", ..Content::default() } };
    let keys: Vec<AccountKey> = accounts.keys().into_iter().filter(|key| key.provider == agent.provider).collect();
    let is_here = |key: &AccountKey| agent.account.as_ref() == Some(key);
    let item = |key: &AccountKey| {
        let account = Some(accounts.name(&key.id).unwrap_or_default().into());
        describe(scene, key, is_here(key)).runs(Command::Move(MoveArgs { on: On::id(pane), account }))
    };
    let others = || keys.iter().filter(|key| !is_here(key));
    let signed_in = others().find(|key| accounts.logins.get(key).is_some_and(|login| login.signed_in));
    let initial = signed_in.or(others().next_back()).cloned().map(String::from).unwrap_or_default();
    Content {
        title: "Continue on".into(),
        items: keys.iter().map(item).collect(),
        initial,
        keys: vec![("Enter", "move")],
        ..Content::default()
    }
}
