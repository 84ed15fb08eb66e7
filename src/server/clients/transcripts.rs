//! The transcripts that clients have open, each read again whenever its file changes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crate::accounts::Ledger;
use crate::agents::transcript::{Page, TranscriptSource};
use crate::protocol::{Failure, PaneId};
use crate::server::events::{ConnectionId, Events, Jobs};

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// With no file yet, each look searches the stores.
const SEARCH_EVERY: Duration = Duration::from_secs(1);

pub struct Transcripts {
    /// The number of each client's latest view, and that view unless it is away being read.
    open: BTreeMap<ConnectionId, (u64, Option<Following>)>,
    opened: u64,
    jobs: Jobs<(ConnectionId, Following, Option<Page>)>,
}

/// What a look at a client's transcript found.
pub struct TranscriptRead {
    pub client: ConnectionId,
    /// `None` if nothing has changed.
    pub page: Option<Page>,
    pub look_again_after: Duration,
}

struct Following {
    number: u64,
    pane: Option<PaneId>,
    source: TranscriptSource,
    /// The file, its length, and the number of messages that were asked for.
    last_read: Option<(PathBuf, u64, usize)>,
}

impl Following {
    /// `None` if nothing has changed.
    fn read(&mut self, wanted: usize) -> Result<Option<Page>, Failure> {
        let before = self.last_read.take();
        let file = self.source.file()?;
        self.source.hint = Some(file.clone());
        let now = Some((file.clone(), file.metadata().map_or(0, |file| file.len()), wanted));
        let page = if now == before { None } else { Some(Page::of(self.source.messages(&file)?, wanted)) };
        self.last_read = now;
        Ok(page)
    }
}

impl Transcripts {
    pub fn new(events: &Events) -> Self {
        Self { open: BTreeMap::new(), opened: 0, jobs: Jobs::new(events) }
    }

    pub fn follow(&mut self, client: ConnectionId, pane: Option<PaneId>, source: TranscriptSource) {
        self.opened += 1;
        let following = Following { number: self.opened, pane, source, last_read: None };
        self.open.insert(client, (self.opened, Some(following)));
    }

    pub fn forget(&mut self, client: ConnectionId) {
        self.open.remove(&client);
    }

    /// Begins to read the last `wanted` messages.
    pub fn read(&mut self, client: ConnectionId, wanted: usize, ledger: &Ledger) {
        let Some(mut following) = self.open.get_mut(&client).and_then(|(_, following)| following.take()) else {
            return;
        };
        // `/clear` and a rewind give the pane another conversation or file.
        if let Some(record) = following.pane.and_then(|pane| ledger.record(pane))
            && let Some(conversation) = record.full_conversation()
        {
            following.source.conversation = conversation;
            following.source.hint = record.transcript.clone().or(following.source.hint);
        }
        self.jobs.begin(move || {
            let page = following.read(wanted).unwrap_or_else(|why| Some(Page { note: why.message, ..Page::default() }));
            (client, following, page)
        });
    }

    pub fn take_done(&mut self) -> Option<TranscriptRead> {
        loop {
            let (client, following, page) = self.jobs.take_done()?;
            if let Some((latest, place)) = self.open.get_mut(&client)
                && *latest == following.number
            {
                let look_again_after = if following.last_read.is_some() { LOOK_EVERY } else { SEARCH_EVERY };
                *place = Some(following);
                return Some(TranscriptRead { client, page, look_again_after });
            }
        }
    }
}
