//! Past conversations, read and searched in batches while someone has their list open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::accounts::Accounts;
use crate::agents::history::{self, Past};
use crate::agents::search::Words;
use crate::protocol::{Conversation, Env};
use crate::server::events::{Events, Jobs};
use crate::ui::SaidSearch;

/// The first batch is one screenful, and each later one is larger.
const FIRST_BATCH: usize = 40;
const MAX_BATCH: usize = 2000;
/// A search stops after this long, to show what it has found and to see whether it is still wanted.
const SEARCH_SLICE: Duration = Duration::from_millis(100);
/// Fewer letters are in nearly every conversation.
const MIN_QUERY_BYTES: usize = 3;

type Unread = Box<dyn Iterator<Item = Past> + Send>;
/// For each conversation, itself if the words were said in it.
type Unsearched = Box<dyn Iterator<Item = Option<Conversation>> + Send>;

pub struct HistoryList {
    pub found: Vec<Past>,
    pub said: SaidSearch,
    /// Only the latest scan counts.
    scan: u64,
    source: Option<(Arc<Accounts>, Arc<Env>)>,
    jobs: Jobs<HistoryBatch>,
    searches: Jobs<SearchBatch>,
}

struct HistoryBatch {
    scan: u64,
    found: Vec<Past>,
    unread: Unread,
}

struct SearchBatch {
    query: String,
    found: Vec<Conversation>,
    unsearched: Option<Unsearched>,
}

impl HistoryList {
    pub fn new(events: &Events) -> Self {
        let said = SaidSearch::default();
        Self { found: Vec::new(), said, scan: 0, source: None, jobs: Jobs::new(events), searches: Jobs::new(events) }
    }

    pub fn clear(&mut self) {
        self.found = Vec::new();
        self.said = SaidSearch::default();
        self.source = None;
        self.scan += 1;
    }

    pub fn scan(&mut self, accounts: Arc<Accounts>, env: Arc<Env>) {
        self.clear();
        self.source = Some((Arc::clone(&accounts), Arc::clone(&env)));
        let lazily = std::iter::once_with(move || history::list(&history::homes(&accounts, &env))).flatten();
        self.read(Box::new(lazily), FIRST_BATCH);
    }

    fn read(&self, mut unread: Unread, count: usize) {
        let scan = self.scan;
        self.jobs.begin(move || HistoryBatch { scan, found: unread.by_ref().take(count).collect(), unread });
    }

    /// Begins to look for a query in what was said, in place of the last one.
    pub fn search(&mut self, query: &str) {
        let Some((accounts, env)) = self.source.clone() else { return };
        if query == self.said.query {
            return;
        }
        let is_under_way = query.trim().len() >= MIN_QUERY_BYTES;
        self.said = SaidSearch { query: query.into(), is_under_way, ..SaidSearch::default() };
        if is_under_way {
            let words = Words::of(query);
            let lazily = std::iter::once_with(move || history::search(&history::homes(&accounts, &env), words));
            self.search_on(Box::new(lazily.flatten()));
        }
    }

    fn search_on(&self, mut unsearched: Unsearched) {
        let query = self.said.query.clone();
        self.searches.begin(move || {
            let began = Instant::now();
            let mut found = Vec::new();
            while began.elapsed() < SEARCH_SLICE {
                match unsearched.next() {
                    Some(Some(conversation)) => found.push(conversation),
                    Some(None) => {}
                    None => return SearchBatch { query, found, unsearched: None },
                }
            }
            SearchBatch { query, found, unsearched: Some(unsearched) }
        });
    }

    /// Returns whether there is anything new to show.
    pub fn take_done(&mut self) -> bool {
        let mut has_news = false;
        while let Some(batch) = self.jobs.take_done() {
            if batch.scan == self.scan && !batch.found.is_empty() {
                self.read(batch.unread, (batch.found.len() * 4).min(MAX_BATCH));
                self.found.extend(batch.found);
                has_news = true;
            }
        }
        while let Some(batch) = self.searches.take_done() {
            if batch.query != self.said.query {
                continue;
            }
            has_news |= !batch.found.is_empty() || batch.unsearched.is_none();
            self.said.found.extend(batch.found);
            match batch.unsearched {
                Some(unsearched) => self.search_on(unsearched),
                None => self.said.is_under_way = false,
            }
        }
        has_news
    }
}
