//! When a client may be sent its next frame.
//!
//! A write that succeeds proves nothing, since SSH buffers megabytes. So a frame is followed by a status query, and the
//! terminal's answers say how much is still on its way.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Shorter than a refresh of the display, so that each has a new frame even if the timer is late.
const FRAME_INTERVAL: Duration = Duration::from_millis(10);
/// Output this small needs no query of its own.
const QUERY_EVERY: usize = 512;
/// A second frame may follow a first that is on its way, and more if they are all small.
const FRAMES_IN_FLIGHT: usize = 2;
const SMALL_IN_FLIGHT: usize = 4 << 10;
/// An echo may overtake that limit, up to this much, so that a long round trip does not slow typing.
const ECHO_IN_FLIGHT: usize = 64 << 10;
/// How many frames after a key count as its echo, and for how long.
const ECHO_FRAMES: u8 = 3;
const ECHO_WINDOW: Duration = Duration::from_millis(250);
/// An answer can be lost. After this long, those that are still due are given up on.
const ANSWER_PATIENCE: Duration = Duration::from_secs(5);
/// How long a whole frame may be put off, so that a command is answered first.
const GIVES_WAY_FOR: Duration = Duration::from_millis(15);
/// For this long after it was last used, a client gives way to nothing.
const IN_USE_FOR: Duration = Duration::from_millis(250);
/// Nobody reads a question in less.
const READING_TIME: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Pace {
    /// The bytes before each query that has not been answered.
    in_flight: VecDeque<usize>,
    since_query: usize,
    last_query: Option<Instant>,
    /// The terminal has answered once. One that never does is paced by the socket alone.
    answers: bool,
    last_frame: Option<Instant>,
    last_was_bulk: bool,
    echo: Option<(Instant, u8)>,
    /// When the newest question was sent, and how many answers are due before the terminal has it.
    question: Option<(Instant, usize)>,
    gives_way_since: Option<Instant>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Turn {
    Now,
    /// Only what the user's key changed.
    EchoOnly,
    After(Duration),
}

impl Pace {
    pub fn on_input(&mut self, now: Instant) {
        self.echo = Some((now, ECHO_FRAMES));
    }

    pub fn on_answer(&mut self) {
        self.answers = true;
        self.in_flight.pop_front();
        if let Some((_, due)) = &mut self.question {
            *due = due.saturating_sub(1);
        }
    }

    /// The next frame shows an agent's question for the first time.
    pub fn on_question(&mut self, now: Instant) {
        self.since_query = self.since_query.max(QUERY_EVERY);
        self.question = Some((now, if self.answers { self.in_flight.len() + 1 } else { 0 }));
    }

    /// Whether a key that comes now was pressed before the newest question could have been read.
    pub fn is_question_unread(&self, now: Instant) -> bool {
        self.question.is_some_and(|(at, due)| now - at < if due > 0 { ANSWER_PATIENCE } else { READING_TIME })
    }

    /// How much longer a whole frame may wait for a command, if at all.
    pub fn give_way(&mut self, now: Instant, used_at: Instant) -> Option<Duration> {
        if now - used_at < IN_USE_FOR {
            return None;
        }
        let since = *self.gives_way_since.get_or_insert(now);
        GIVES_WAY_FOR.checked_sub(now - since)
    }

    pub fn on_whole_frame(&mut self) {
        self.gives_way_since = None;
    }

    /// `has_echo` says whether what the user typed in has changed.
    pub fn turn(&mut self, now: Instant, has_echo: bool) -> Turn {
        let since_frame = self.last_frame.map_or(Duration::MAX, |at| now - at);
        let unanswered_for = self.last_query.map_or(Duration::MAX, |at| now - at);
        if unanswered_for >= ANSWER_PATIENCE {
            self.in_flight.clear();
        }
        let bytes: usize = if self.answers { self.in_flight.iter().sum() } else { 0 };
        let has_room = bytes < SMALL_IN_FLIGHT || self.in_flight.len() < FRAMES_IN_FLIGHT;
        let is_echo = has_echo && self.echo.is_some_and(|(at, frames)| frames > 0 && now - at < ECHO_WINDOW);
        if is_echo && (has_room || (bytes < ECHO_IN_FLIGHT && !self.last_was_bulk)) {
            Turn::EchoOnly
        } else if !has_room {
            Turn::After(ANSWER_PATIENCE - unanswered_for)
        } else if since_frame < FRAME_INTERVAL {
            Turn::After(FRAME_INTERVAL - since_frame)
        } else {
            Turn::Now
        }
    }

    /// `own_bulk` if the pane that the user types in was itself pouring out. Returns whether a query should follow.
    pub fn on_frame(&mut self, now: Instant, bytes: usize, turn: &Turn, own_bulk: bool) -> bool {
        let is_first = self.last_frame.is_none();
        match (turn, &mut self.echo) {
            (Turn::EchoOnly, Some((_, frames))) if !is_first => *frames -= 1,
            _ => self.last_frame = Some(now),
        }
        self.last_was_bulk = own_bulk && bytes >= SMALL_IN_FLIGHT / 2;
        self.since_query += bytes;
        let asks = is_first || (self.answers && self.since_query >= QUERY_EVERY);
        if asks {
            self.last_query = Some(now);
            self.in_flight.push_back(std::mem::take(&mut self.since_query));
        }
        asks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Floods for a second, and returns how many frames went out.
    fn flood(pace: &mut Pace, start: Instant, own: bool) -> usize {
        let mut frames = 0;
        for millisecond in 0..1000 {
            let now = start + Duration::from_millis(millisecond);
            if pace.turn(now, false) == Turn::Now {
                pace.on_frame(now, 5000, &Turn::Now, own);
                frames += 1;
            }
        }
        frames
    }

    fn answering() -> Pace {
        Pace { answers: true, ..Pace::default() }
    }

    #[test]
    fn a_terminal_that_falls_behind_gets_no_backlog_and_one_that_never_answers_gets_the_display_rate() {
        let start = Instant::now();
        assert_eq!(flood(&mut answering(), start, true), FRAMES_IN_FLIGHT);
        assert_eq!(flood(&mut Pace::default(), start, true), 100);
    }

    #[test]
    fn a_question_is_unread_until_the_terminal_has_it_and_a_moment_has_passed() {
        let start = Instant::now();
        let mut pace = answering();
        pace.on_frame(start, 5000, &Turn::Now, false);
        pace.on_question(start);
        assert!(pace.on_frame(start, 1, &Turn::Now, false));
        pace.on_answer();
        assert!(pace.is_question_unread(start + READING_TIME));
        pace.on_answer();
        assert!(pace.is_question_unread(start) && !pace.is_question_unread(start + READING_TIME));
    }

    #[test]
    fn an_echo_overtakes_another_panes_flood_but_not_its_own() {
        let start = Instant::now();
        let later = start + Duration::from_secs(1);
        for (own, overtakes) in [(false, true), (true, false)] {
            let mut pace = answering();
            flood(&mut pace, start, own);
            pace.on_input(later);
            assert_eq!(pace.turn(later, true) == Turn::EchoOnly, overtakes);
        }
    }

    #[test]
    fn a_key_that_is_held_down_after_a_pause_builds_no_backlog() {
        let mut pace = answering();
        let start = Instant::now();
        pace.on_frame(start, 5000, &Turn::Now, false);
        pace.on_answer();
        let mut frames = 0;
        for repeat in 0..100 {
            let now = start + ANSWER_PATIENCE + Duration::from_millis(30) * repeat;
            pace.on_input(now);
            if pace.turn(now, true) == Turn::EchoOnly {
                pace.on_frame(now, 5000, &Turn::EchoOnly, true);
                frames += 1;
            }
        }
        assert_eq!(frames, FRAMES_IN_FLIGHT);
    }

    #[test]
    fn a_client_gives_way_only_while_nobody_uses_it_and_not_for_long() {
        let mut pace = Pace::default();
        let used_at = Instant::now();
        assert_eq!(pace.give_way(used_at + IN_USE_FOR / 2, used_at), None);
        let start = used_at + IN_USE_FOR;
        assert_eq!(pace.give_way(start, used_at), Some(GIVES_WAY_FOR));
        let late = start + GIVES_WAY_FOR * 2;
        assert_eq!(pace.give_way(late, used_at), None);
        pace.on_whole_frame();
        assert_eq!(pace.give_way(late, used_at), Some(GIVES_WAY_FOR));
    }

    #[test]
    fn a_lost_answer_does_not_freeze_the_screen_for_ever() {
        let mut pace = answering();
        let start = Instant::now();
        flood(&mut pace, start, true);
        assert_eq!(pace.turn(start + ANSWER_PATIENCE * 2, false), Turn::Now);
    }
}
