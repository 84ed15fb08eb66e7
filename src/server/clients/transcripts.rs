//! The transcripts that clients have open, each read again whenever its file changes.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::agents::store;
use crate::agents::transcript::{Page, TranscriptSource};
use crate::host::file_watch;
use crate::protocol::{Failure, PaneId};
use crate::server::events::{ConnectionId, Event, Events, Jobs, Pending, Watched};
use crate::supervisor::Fleet;

/// How soon after a change a transcript is read, so that one read serves many.
pub const READ_DELAY: Duration = Duration::from_millis(50);
/// For a file that cannot be watched, or that a turn is about to make.
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub struct Transcripts {
    /// The number of each client's latest view, and that view unless it is away being read.
    open: BTreeMap<ConnectionId, (u64, Option<Following>)>,
    opened: u64,
    /// Clients whose view was asked for again while it was away.
    outdated: BTreeSet<ConnectionId>,
    /// Made for the first view, and kept, since closing one is slow.
    watch: Option<(Watched<OwnedFd>, Arc<OwnedFd>)>,
    events: Events,
    jobs: Jobs<(ConnectionId, Following, Option<Page>)>,
}

/// What a look at a client's transcript found.
pub struct TranscriptRead {
    pub client: ConnectionId,
    /// `None` if nothing has changed.
    pub page: Option<Page>,
    /// `None` if the next change will be told of.
    pub look_again_after: Option<Duration>,
}

struct Following {
    number: u64,
    pane: Option<PaneId>,
    source: TranscriptSource,
    /// The file, its length, when it changed, and the number of messages that were asked for.
    last_read: Option<(PathBuf, u64, Option<jiff::Timestamp>, usize)>,
    /// No word would come of its next change.
    must_be_polled: bool,
}

impl Following {
    /// `None` if nothing has changed.
    fn read(&mut self, wanted: usize, watch: Option<&OwnedFd>) -> Result<Option<Page>, Failure> {
        let before = self.last_read.take();
        let file = self.source.file()?;
        self.must_be_polled = watch.is_none_or(|watch| file_watch::add_once(watch, &file).is_err());
        self.source.hint = Some(file.clone());
        let changed_at = store::of(self.source.conversation.provider).changed_at(&file);
        let now = Some((file.clone(), file.metadata().map_or(0, |file| file.len()), changed_at, wanted));
        let page = if now == before { None } else { Some(Page::of(self.source.messages(&file)?, wanted)) };
        self.last_read = now;
        Ok(page)
    }
}

impl Transcripts {
    pub fn new(events: &Events) -> Self {
        Self {
            open: BTreeMap::new(),
            opened: 0,
            outdated: BTreeSet::new(),
            watch: None,
            events: events.clone(),
            jobs: Jobs::new(events),
        }
    }

    pub fn follow(&mut self, client: ConnectionId, pane: Option<PaneId>, source: TranscriptSource) {
        self.opened += 1;
        if self.watch.is_none() {
            // With none, the files are polled.
            self.watch = self.make_watch().ok();
        }
        let following = Following { number: self.opened, pane, source, last_read: None, must_be_polled: false };
        self.open.insert(client, (self.opened, Some(following)));
    }

    fn make_watch(&self) -> io::Result<(Watched<OwnedFd>, Arc<OwnedFd>)> {
        let watch = file_watch::create()?;
        Ok((self.events.watch(watch.try_clone()?, Event::Viewed)?, Arc::new(watch)))
    }

    /// The clients that have a view.
    pub fn readers(&self) -> impl Iterator<Item = ConnectionId> {
        self.open.keys().copied()
    }

    /// Returns whether any file has changed since the last call.
    pub fn take_changes(&mut self) -> bool {
        self.watch.as_ref().is_some_and(|(watch, _)| watch.discard_input() == Pending::Some)
    }

    pub fn forget(&mut self, client: ConnectionId) {
        self.open.remove(&client);
        self.outdated.remove(&client);
    }

    /// Begins to read the last `wanted` messages.
    pub fn read(&mut self, client: ConnectionId, wanted: usize, fleet: &Fleet) {
        let Some(mut following) = self.open.get_mut(&client).and_then(|(_, following)| following.take()) else {
            self.outdated.insert(client);
            return;
        };
        following.must_be_polled =
            following.pane.and_then(|pane| fleet.live_agent(pane)).is_some_and(|agent| agent.turn.is_in_turn());
        let watch = self.watch.as_ref().map(|(_, watch)| Arc::clone(watch));
        // `/clear` and a rewind give the pane another conversation or file.
        if let Some(record) = following.pane.and_then(|pane| fleet.ledger.record(pane))
            && let Some(conversation) = record.full_conversation()
        {
            following.source.conversation = conversation;
            following.source.hint = record.transcript.clone().or(following.source.hint);
        }
        self.jobs.begin(move || {
            let page = following
                .read(wanted, watch.as_deref())
                .unwrap_or_else(|why| Some(Page { note: why.message, ..Page::default() }));
            (client, following, page)
        });
    }

    pub fn take_done(&mut self) -> Option<TranscriptRead> {
        loop {
            let (client, following, page) = self.jobs.take_done()?;
            if let Some((latest, place)) = self.open.get_mut(&client)
                && *latest == following.number
            {
                let look_again_after = if self.outdated.remove(&client) {
                    Some(READ_DELAY)
                } else {
                    following.must_be_polled.then_some(LOOK_EVERY)
                };
                *place = Some(following);
                return Some(TranscriptRead { client, page, look_again_after });
            }
        }
    }
}
