//! The messages of a Claude Code transcript, in the order of its file, less those that a rewind took back.
//!
//! Each record names its parent, but that chain is not the conversation. It forks at calls made side by side, and it
//! often names a record that was never written. So it is asked only what came before a prompt.

mod content;
mod queue;

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::path::Path;

use memchr::memmem;
use serde_json::Value;

use crate::agents::transcript::records::{self, LinesBackwards, RecordLine};
use crate::agents::transcript::{Backwards, Message, Role};
use content::Results;
pub use content::{title_in, tool_call};
use queue::Queue;

pub fn backwards(path: &Path) -> io::Result<Backwards> {
    Ok(Box::new(ChainWalk {
        lines: LinesBackwards::new(path, u64::MAX)?,
        scout: Scout { lines: LinesBackwards::new(path, u64::MAX)?, places: HashMap::new() },
        parent: None,
        may_follow_rewind: false,
        gap: Vec::new(),
        seen: HashSet::new(),
        results: Results::new(),
        queue: Queue::default(),
        ready: VecDeque::new(),
        is_done: false,
    }))
}

struct ChainWalk {
    lines: LinesBackwards,
    scout: Scout,
    /// That of the earliest record taken so far.
    parent: Option<String>,
    /// Whether that record is a prompt or leads to one, so that what lies between it and its parent may be rewound.
    may_follow_rewind: bool,
    /// What has been read between the two, last first.
    gap: Vec<Entry>,
    /// A compaction or a resume can write a record a second time.
    seen: HashSet<String>,
    results: Results,
    queue: Queue,
    /// Newest first.
    ready: VecDeque<Message>,
    is_done: bool,
}

/// A record, or something that is shown along with the record before it.
struct Entry {
    link: Option<Link>,
    messages: Vec<Message>,
}

/// A record's place in the chain.
struct Link {
    uuid: String,
    parent: Option<String>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A prompt or a command.
    Input,
    Compaction,
    /// A reply, or a tool's result.
    Work,
    Other,
}

impl Iterator for ChainWalk {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        while self.ready.is_empty() && !self.is_done {
            match self.lines.next() {
                Some(line) => self.read_line(&line),
                None => self.finish(),
            }
        }
        self.ready.pop_front()
    }
}

impl ChainWalk {
    fn read_line(&mut self, line: &RecordLine) {
        if line.looks_whole() && !line.holds("\"parentUuid\"") && !line.holds("\"queue-operation\"") {
            return;
        }
        if let Some(record) = records::parse(&line.bytes) {
            self.read_record(line.at, &record);
            return;
        }
        if let Some(record) = line.record_after_damage() {
            self.read_record(line.at + 1, &record);
        }
        self.add_unlinked(Message::unreadable(line));
    }

    fn read_record(&mut self, at: u64, record: &Value) {
        if record["type"] == "queue-operation" {
            if let Some(prompt) = self.queue.prompt_recorded_only_in(record) {
                self.add_unlinked(Message::new(at, Role::User, prompt));
            }
            return;
        }
        let Some(link) = Link::of(record) else { return };
        let mut messages = content::messages(at, record, &mut self.results);
        self.queue.note_prompts(&messages);
        if !self.seen.insert(link.uuid.clone()) {
            messages.clear();
        }
        if self.is_in_gap(at, &link) {
            self.gap.push(Entry { link: Some(link), messages });
            return;
        }
        self.close_gap();
        self.ready.extend(messages.into_iter().rev());
        match link.kind {
            Kind::Input | Kind::Compaction => self.may_follow_rewind = true,
            Kind::Work => self.may_follow_rewind = false,
            Kind::Other => {}
        }
        // All that comes before a chain's first prompt was rewound.
        self.is_done = link.kind == Kind::Input && link.parent.is_none() && self.parent == Some(link.uuid);
        self.parent = link.parent;
    }

    fn add_unlinked(&mut self, message: Message) {
        if self.gap.is_empty() {
            self.ready.push_back(message);
        } else {
            self.gap.push(Entry { link: None, messages: vec![message] });
        }
    }

    fn is_in_gap(&mut self, at: u64, link: &Link) -> bool {
        let Some(parent) = &self.parent else { return false };
        self.may_follow_rewind && *parent != link.uuid && self.scout.finds_before(at, parent)
    }

    /// A prompt that is off the chain was rewound, with all that came of it. The rest of the gap did happen.
    fn close_gap(&mut self) {
        let mut rewound = HashSet::new();
        let mut is_rewound = false;
        let mut kept = Vec::new();
        for Entry { link, messages } in self.gap.drain(..).rev() {
            if let Some(link) = link {
                is_rewound = link.kind == Kind::Input || link.parent.is_some_and(|parent| rewound.contains(&parent));
                if is_rewound {
                    rewound.insert(link.uuid);
                }
            }
            if !is_rewound {
                kept.extend(messages);
            }
        }
        self.ready.extend(kept.into_iter().rev());
    }

    fn finish(&mut self) {
        self.close_gap();
        if self.parent.is_some() {
            self.ready.push_back(Message::new(
                u64::MAX / 2,
                Role::Notice,
                "Earlier messages are missing from the file.",
            ));
        }
        self.is_done = true;
    }
}

impl Link {
    /// `None` for a sub-agent's record, and for one that is no part of the chain.
    fn of(record: &Value) -> Option<Self> {
        if record["isSidechain"] == true {
            return None;
        }
        let uuid = record["uuid"].as_str()?.into();
        // A compaction begins a new chain, and names the record that it follows.
        let parent = record.get("parentUuid")?.as_str().or(record["logicalParentUuid"].as_str()).map(String::from);
        let is_result = record["message"]["content"][0]["type"] == "tool_result";
        let kind = match (record["type"].as_str(), record["subtype"].as_str()) {
            (Some("assistant"), _) => Kind::Work,
            (Some("user"), _) if is_result => Kind::Work,
            (Some("user"), _) if content::is_hidden(record) => Kind::Other,
            (Some("user"), _) | (_, Some("local_command")) => Kind::Input,
            (_, Some("compact_boundary")) => Kind::Compaction,
            _ => Kind::Other,
        };
        Some(Self { uuid, parent, kind })
    }
}

/// Runs ahead of the walk to see whether a record exists. It parses nothing, and reads no line twice.
struct Scout {
    lines: LinesBackwards,
    /// The earliest line so far with each id.
    places: HashMap<String, u64>,
}

impl Scout {
    fn finds_before(&mut self, end: u64, uuid: &str) -> bool {
        const KEY: &[u8] = b"\"uuid\":";
        let finder = memmem::Finder::new(KEY);
        while self.places.get(uuid).is_none_or(|&at| at >= end) {
            let Some(line) = self.lines.next() else { return false };
            for found in finder.find_iter(&line.bytes) {
                if let Some(id) = line.bytes[found + KEY.len()..].split(|&byte| byte == b'"').nth(1) {
                    self.places.insert(String::from_utf8_lossy(id).into(), line.at);
                }
            }
        }
        true
    }
}
