//! Other hosts, for an attached client: their agents in its list, and where their links to this one were.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::agents::gist;
use crate::agents::transcript::revealed_question;
use crate::host::ssh;
use crate::protocol::question::Question;
use crate::protocol::{Env, HostName, WindowId};
use crate::server::events::{Event, Events, Jobs, Pending, Watched};
use crate::terminal::printable;
use crate::ui::{FarAgent, FarHost};

/// So that one question serves many changes.
const ASK_DELAY: Duration = Duration::from_millis(500);
/// For a host that is down, or has no server.
const RETRY: Duration = Duration::from_secs(5);
const MAX_LINKS: usize = 64;

pub struct Hosts {
    /// Only while someone has the list of agents open.
    pub listed: Vec<FarHost>,
    contacts: Vec<(HostName, Contact)>,
    /// The window that each `--remote` of another host showed when its link ended.
    links: VecDeque<(String, WindowId)>,
    events: Events,
    jobs: Jobs<(FarHost, Option<(ssh::Stream, OwnedFd)>)>,
}

/// That host may run any version, so a field that is missing only leaves a gap.
fn far_agent(pane: &Value) -> Option<FarAgent> {
    let text = |value: &Value| value.as_str().map(printable);
    let agent = &pane["agent"];
    let provider = text(&agent["provider"])?;
    let state = text(if pane["process"] == "running" { &agent["state"] } else { &pane["process"] })?;
    Some(FarAgent {
        id: pane["id"].as_str()?.parse().ok()?,
        place: format!("{}:{}", text(&pane["session"])?, pane["window"].as_u64()?),
        name: text(&pane["name"]),
        provider,
        account: text(&agent["account"]).unwrap_or("unknown account".into()),
        keep: text(&agent["keep"]).unwrap_or_default(),
        cwd: text(&pane["cwd"]).unwrap_or_default(),
        branch: text(&agent["branch"]),
        task: text(&agent["task"]),
        doing: text(&agent["doing"]),
        question: far_question(&agent["question"]),
        since: agent["since"].as_str().and_then(|since| since.parse().ok()),
        waits: agent["waits"].as_bool().unwrap_or(matches!(&*state, "blocked" | "done" | "error" | "limited")),
        is_cut_off: agent["cut_off"] == true,
        context_percent: agent["context_percent"].as_f64().map(gist::percent),
        counts: serde_json::from_value(agent["changes"].clone()).ok(),
        state,
    })
}

/// Nothing that another host says is trusted to be fit to show.
fn far_question(told: &Value) -> Option<Arc<Question>> {
    let question: Question = serde_json::from_value(told.clone()).ok()?;
    Some(Arc::new(revealed_question(question.id.clone(), &question, &[])))
}

fn ask_one(name: HostName, env: &Env) -> FarHost {
    let agents = match ssh::panes(&name, env) {
        Ok(panes) => Ok(panes.iter().filter_map(far_agent).collect()),
        Err(why) => Err(printable(&format!("{why:#}"))),
    };
    FarHost { name, agents: Some(agents) }
}

/// A host's `events`, each of which says that its list is out of date.
struct News {
    _link: ssh::Stream,
    lines: Watched<OwnedFd>,
}

/// What is known of one host besides its list.
#[derive(Default)]
struct Contact {
    news: Option<News>,
    is_being_asked: bool,
    /// Its list has been asked for since its last news.
    is_current: bool,
}

impl Hosts {
    pub fn new(events: &Events) -> Self {
        Self {
            listed: Vec::new(),
            contacts: Vec::new(),
            links: VecDeque::new(),
            events: events.clone(),
            jobs: Jobs::new(events),
        }
    }

    /// Asks those whose lists may be out of date.
    pub fn ask(&mut self, names: &[HostName], env: &Arc<Env>) {
        self.listed.retain(|listed| names.contains(&listed.name));
        self.contacts.retain(|(name, _)| names.contains(name));
        for name in names {
            if self.listed.iter().all(|listed| listed.name != *name) {
                self.listed.push(FarHost { name: name.clone(), agents: None });
                self.contacts.push((name.clone(), Contact::default()));
            }
        }
        for (name, contact) in &mut self.contacts {
            if contact.is_being_asked || (contact.is_current && contact.news.is_some()) {
                continue;
            }
            contact.is_being_asked = true;
            contact.is_current = true;
            let needs_news = contact.news.is_none();
            let name = name.clone();
            let env = Arc::clone(env);
            self.jobs.begin(move || {
                let host = ask_one(name, &env);
                let is_up = matches!(host.agents, Some(Ok(_)));
                // Without its news, it is asked again after a while.
                let stream = if needs_news && is_up { ssh::Stream::of_events(&host.name, &env).ok() } else { None };
                (host, stream)
            });
        }
    }

    /// For when nobody has the list open.
    pub fn forget(&mut self) {
        self.listed.clear();
        self.contacts.clear();
    }

    /// Returns whether any has answered.
    pub fn take_done(&mut self) -> bool {
        let mut has_answer = false;
        while let Some((answer, stream)) = self.jobs.take_done() {
            let Some((_, contact)) = self.contacts.iter_mut().find(|(name, _)| *name == answer.name) else { continue };
            contact.is_being_asked = false;
            if let Some((link, lines)) = stream {
                // As above: a host whose news cannot be heard is asked again.
                contact.news = self.events.watch(lines, Event::Viewed).ok().map(|lines| News { _link: link, lines });
            }
            if let Some(listed) = self.listed.iter_mut().find(|listed| listed.name == answer.name) {
                *listed = answer;
                has_answer = true;
            }
        }
        has_answer
    }

    pub fn take_news(&mut self) {
        for (_, contact) in &mut self.contacts {
            match contact.news.as_ref().map(|news| news.lines.discard_input()) {
                Some(Pending::Some) => contact.is_current = false,
                Some(Pending::End) => contact.news = None,
                Some(Pending::Nothing) | None => {}
            }
        }
    }

    /// How soon to [`Self::ask`] again. `None` if every change will be told of.
    pub fn next_ask(&self) -> Option<Duration> {
        let waits = self.contacts.iter().filter(|(_, contact)| !contact.is_being_asked).filter_map(|(_, contact)| {
            if !contact.is_current { Some(ASK_DELAY) } else { contact.news.is_none().then_some(RETRY) }
        });
        waits.min()
    }

    pub fn remember_link(&mut self, link: &str, window: WindowId) {
        self.links.retain(|(known, _)| known != link);
        self.links.push_front((link.into(), window));
        self.links.truncate(MAX_LINKS);
    }

    pub fn window_of_link(&self, link: &str) -> Option<WindowId> {
        self.links.iter().find(|(known, _)| known == link).map(|(_, window)| *window)
    }
}
