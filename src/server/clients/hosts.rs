//! Other hosts, for an attached client: their agents in its list, and where their links to this one were.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::host::ssh;
use crate::protocol::{Env, HostName, WindowId};
use crate::server::events::{Events, Jobs};
use crate::terminal::printable;
use crate::ui::{FarAgent, FarHost};

pub const ASK_EVERY: Duration = Duration::from_secs(5);
const MAX_LINKS: usize = 64;

pub struct Hosts {
    /// Only while someone has the list of agents open.
    pub listed: Vec<FarHost>,
    being_asked: Vec<HostName>,
    /// The window that each `--remote` of another host showed when its link ended.
    links: VecDeque<(String, WindowId)>,
    jobs: Jobs<FarHost>,
}

/// That host may run any version, so a field that is missing only leaves a gap.
fn far_agent(pane: &Value) -> Option<FarAgent> {
    let text = |value: &Value| value.as_str().map(printable);
    let agent = &pane["agent"];
    let provider = text(&agent["provider"])?;
    let name = text(&pane["name"]).unwrap_or(provider.clone());
    Some(FarAgent {
        id: pane["id"].as_str()?.parse().ok()?,
        place: format!("{}:{} {name}", text(&pane["session"])?, pane["window"].as_u64()?),
        state: text(if pane["process"] == "running" { &agent["state"] } else { &pane["process"] })?,
        account: format!("{provider} · {}", text(&agent["account"]).unwrap_or("unknown account".into())),
        keep: text(&agent["keep"]).unwrap_or_default(),
        cwd: text(&agent["branch"]).map(|branch| format!("git:{branch}")).or(text(&pane["cwd"])).unwrap_or_default(),
    })
}

fn ask_one(name: HostName, env: &Env) -> FarHost {
    let agents = match ssh::panes(&name, env) {
        Ok(panes) => Ok(panes.iter().filter_map(far_agent).collect()),
        Err(why) => Err(printable(&format!("{why:#}"))),
    };
    FarHost { name, agents: Some(agents) }
}

impl Hosts {
    pub fn new(events: &Events) -> Self {
        Self { listed: Vec::new(), being_asked: Vec::new(), links: VecDeque::new(), jobs: Jobs::new(events) }
    }

    pub fn ask(&mut self, names: &[HostName], env: &Arc<Env>) {
        self.listed.retain(|listed| names.contains(&listed.name));
        for name in names {
            if self.listed.iter().all(|listed| listed.name != *name) {
                self.listed.push(FarHost { name: name.clone(), agents: None });
            }
            if !self.being_asked.contains(name) {
                self.being_asked.push(name.clone());
                let name = name.clone();
                let env = Arc::clone(env);
                self.jobs.begin(move || ask_one(name, &env));
            }
        }
    }

    /// Returns whether any has answered.
    pub fn take_done(&mut self) -> bool {
        let mut has_answer = false;
        while let Some(answer) = self.jobs.take_done() {
            self.being_asked.retain(|asked| *asked != answer.name);
            if let Some(listed) = self.listed.iter_mut().find(|listed| listed.name == answer.name) {
                *listed = answer;
                has_answer = true;
            }
        }
        has_answer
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
