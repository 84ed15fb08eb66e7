//! Other hosts, for an attached client: their agents in its list, and `--remote` from a key.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::host::ssh;
use crate::protocol::command::{Command, Invocation, View};
use crate::protocol::message::{self, FromServer};
use crate::protocol::{Failure, HostName, OrFail, PaneId, WindowId};
use crate::server::commands::{Call, Outcome, Reply};
use crate::server::events::Timer;
use crate::server::{ConnectionId, Server};
use crate::terminal::printable;
use crate::ui::{FarAgent, FarHost};

const ASK_EVERY: Duration = Duration::from_secs(5);
const COMMAND_PATIENCE: Duration = Duration::from_secs(15);
const MAX_LINKS: usize = 64;

#[derive(Default)]
pub struct Hosts {
    /// Only while someone has the list of agents open.
    pub listed: Vec<FarHost>,
    being_asked: Vec<HostName>,
    /// The window that each `--remote` of another host showed when its link ended.
    links: VecDeque<(String, WindowId)>,
}

fn far_agent(pane: &Value) -> Option<FarAgent> {
    let (agent, text) = (&pane["agent"], |value: &Value| value.as_str().map(printable));
    let provider = text(&agent["provider"])?;
    Some(FarAgent {
        id: pane["id"].as_str()?.parse().ok()?,
        place: format!(
            "{}:{} {}",
            text(&pane["session"])?,
            pane["window"].as_u64()?,
            text(&pane["name"]).unwrap_or(provider.clone())
        ),
        state: text(if pane["process"] == "running" { &agent["state"] } else { &pane["process"] })?,
        account: format!("{provider} · {}", text(&agent["account"]).unwrap_or("unknown account".into())),
        keep: text(&agent["keep"]).unwrap_or_default(),
        cwd: text(&agent["branch"]).map(|branch| format!("git:{branch}")).or(text(&pane["cwd"])).unwrap_or_default(),
    })
}

impl Server {
    /// Asks with the environment of a client that is looking, for the sake of its SSH agent.
    pub(in crate::server) fn ask_hosts(&mut self) {
        let is_looking =
            |client: &&super::Client| client.viewer.overlay.as_ref().is_some_and(|overlay| overlay.shows(View::Agents));
        let Some(env) = self.clients.attached.values().find(is_looking).map(|client| Arc::clone(&client.env)) else {
            return self.clients.hosts.listed.clear();
        };
        let hosts = &mut self.clients.hosts;
        hosts.listed.retain(|listed| self.config.hosts.contains(&listed.name));
        for name in self.config.hosts.iter().cloned() {
            if hosts.listed.iter().all(|listed| listed.name != name) {
                hosts.listed.push(FarHost { name: name.clone(), agents: None });
            }
            self.timers.set(Timer::Hosts, ASK_EVERY);
            if hosts.being_asked.contains(&name) {
                continue;
            }
            hosts.being_asked.push(name.clone());
            let (asked, env) = (name.clone(), Arc::clone(&env));
            self.events.offload_aside(
                move || ssh::panes(&asked, &env),
                move |server, panes| {
                    let hosts = &mut server.clients.hosts;
                    hosts.being_asked.retain(|asked| *asked != name);
                    if let Some(listed) = hosts.listed.iter_mut().find(|listed| listed.name == name) {
                        let agents = panes.map(|panes| panes.iter().filter_map(far_agent).collect());
                        listed.agents = Some(agents.map_err(|why| printable(&format!("{why:#}"))));
                        server.changed = true;
                    }
                },
            );
        }
    }

    pub(in crate::server) fn run_on_host(&mut self, call: &Call, host: HostName, args: &[String]) -> Reply {
        if self.is_read_only(call) {
            return Err(Failure::refused("this client is read-only; attach without -r to reach other hosts"));
        }
        let known = Invocation::from_args(args).ok();
        if known.as_ref().is_some_and(Invocation::attaches) {
            self.connections.send(call.connection, &FromServer::Hop { host: host.clone(), args: args.into() });
            self.send_away(call.connection, &format!("went to {host}"));
            return Ok(Outcome::Later);
        }
        if let (Some(Command::Kill(kill)), false) = (known.and_then(|known| known.command), call.confirmed)
            && kill.ask
        {
            return Ok(Outcome::Ask(format!("Close {} on {host}?", kill.on.target.unwrap_or_default())));
        }
        let args: Vec<String> =
            call.confirmed.then(|| "--yes".into()).into_iter().chain(args.iter().cloned()).collect();
        let (env, call) = (Arc::clone(&call.env), Arc::clone(call));
        let run = move || ssh::ask(&host, &args, &env, COMMAND_PATIENCE).or_fail(&host);
        self.events.offload(run, move |server, said| {
            server.answer(&call, said.map(Outcome::Print));
            server.ask_hosts();
        });
        Ok(Outcome::Later)
    }

    pub(super) fn remember_link(&mut self, gone: &super::Client) {
        let links = &mut self.clients.hosts.links;
        if let Some(link) = gone.env.get(message::LINK) {
            links.retain(|(known, _)| known != link);
            links.push_front((link.clone(), gone.viewer.window));
            links.truncate(MAX_LINKS);
        }
    }

    /// Where a `--remote` that is coming back was. Its old client, whose cut may not have been noticed here, is let go.
    pub(super) fn pane_of_link(&mut self, call: &Call) -> Option<PaneId> {
        let link = call.env.get(message::LINK).filter(|_| !call.by_key)?;
        let is_stale = |(_, client): &(&ConnectionId, &super::Client)| client.env.get(message::LINK) == Some(link);
        if let Some((&stale, _)) = self.clients.attached.iter().find(is_stale) {
            self.send_away(stale, "its link has come back");
        }
        let (_, window) = self.clients.hosts.links.iter().find(|(known, _)| known == link)?;
        self.mux.window(*window).map(|(_, window)| window.focus)
    }
}
