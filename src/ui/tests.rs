use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::*;
use crate::accounts::usage::Usage;
use crate::accounts::{AccountKey, KeepStatus, Ledger};
use crate::agents::history::Past;
use crate::changes::{Changes, Counts, OpenComment, Patch};
use crate::config::Config;
use crate::mux::{Axis, FirstPane, Mux, Names, Window};
use crate::protocol::command::{Command, View};
use crate::protocol::message::UsageWindow;
use crate::protocol::question::Question;
use crate::protocol::{AgentState, Provider};
use crate::terminal::{Mouse, Screen, Terminal};

const NOW: Timestamp = Timestamp::constant(1_798_280_000, 0);
const SIZES: [Size; 3] = [Size { cols: 200, rows: 50 }, Size { cols: 80, rows: 24 }, Size { cols: 45, rows: 30 }];
/// Name, account, state and keep. The last pane is a shell.
const AGENTS: [(&str, &str, AgentState, KeepStatus); 3] = [
    ("builder", "claude:work", AgentState::Working, KeepStatus::Kept),
    ("reviewer", "codex:default", AgentState::Blocked, KeepStatus::Follows),
    ("docs", "claude:work", AgentState::Done, KeepStatus::Follows),
];

const TASKS: [&str; 3] = ["Fix the flaky login test", "Review the billing migration", "Write the upgrade guide"];

const PATCH: &str = "diff --git a/src/login.rs b/src/login.rs
index 1111111..2222222 100644
--- a/src/login.rs
+++ b/src/login.rs
@@ -11,3 +11,3 @@ fn log_in(user: &User) {
 \tlet session = open_session(user);
-\tsession.wait_until_ready(Duration::from_secs(1)).expect(\"the session is ready\");
+\tsession.wait_until_ready(Duration::from_secs(30)).expect(\"the session is ready\");
 \tsession
diff --git a/logo.png b/assets/logo.png
similarity index 90%
rename from logo.png
rename to assets/logo.png
Binary files a/logo.png and b/assets/logo.png differ
";

struct Example {
    mux: Mux,
    terminals: Vec<Terminal>,
    ledger: Ledger,
    usage: Usage,
    banner: Option<Banner>,
    question: Arc<Question>,
}

impl Names for Example {
    fn pane_name(&self, _: PaneId) -> Option<&str> {
        None
    }

    fn window_label(&self, window: &Window) -> String {
        self.view(window.focus).unwrap().label.into()
    }
}

impl Panes for Example {
    fn view(&self, id: PaneId) -> Option<PaneView<'_>> {
        let example = AGENTS.get(id.0 as usize);
        let agent = example.map(|&(_, account, state, keep)| {
            let key = AccountKey::try_from(account.to_owned()).unwrap();
            let account_label = self.ledger.accounts.label(&key.id);
            let since = NOW - SignedDuration::from_mins(12 / (id.0 as i64 + 1));
            let waits = state != AgentState::Working;
            AgentView {
                branch: None,
                is_chat: false,
                stranger: None,
                stays: None,
                was_cut_off: false,
                task: Some(TASKS[id.0 as usize]),
                since: Some(since),
                waits,
                waits_since: waits.then_some(since),
                doing: (state == AgentState::Working).then_some("Bash cargo test --workspace"),
                question: (state == AgentState::Blocked).then_some(&self.question),
                reply: (state == AgentState::Done).then_some("The guide is written, and its examples run."),
                context_percent: Some(31),
                checked_out: Some("main"),
                counts: (state != AgentState::Blocked).then_some(Counts { added: 120 / (id.0 + 1), removed: 14 }),
                provider: key.provider,
                state,
                account: Some(key),
                account_label,
                uses_key: false,
                keep,
                kept_on: None,
            }
        });
        let label = example.map_or("bash", |agent| agent.0);
        let cwd = "/home/user/api".as_ref();
        Some(PaneView {
            id,
            label,
            cwd,
            process: ProcessState::Running,
            agent,
            note: None,
            rang_bell: false,
            has_activity: false,
        })
    }

    fn screen(&self, pane: PaneId) -> Option<Screen<'_>> {
        Some(self.terminals.get(pane.0 as usize)?.screen())
    }

    fn banner(&self, pane: PaneId) -> Option<Banner> {
        if pane.0 == 0 { self.banner.clone() } else { None }
    }

    fn waits(&self, pane: PaneId) -> bool {
        self.view(pane).is_some_and(|view| view.waits())
    }

    fn variable(&self, _: PaneId, _: Option<WindowId>, _: &str) -> Option<String> {
        None
    }

    fn comments(&self, _: PaneId) -> &[OpenComment] {
        &[]
    }

    fn needs_status(&self, pane: PaneId) -> bool {
        (pane.0 as usize) < AGENTS.len()
    }
}

impl Example {
    fn new(size: Size) -> Self {
        let mut mux = Mux::default();
        let [builder, reviewer, docs, shell] = [(); 4].map(|()| mux.new_pane_id());
        let first = |pane| FirstPane { pane, size, lowest_index: 0 };
        let session = mux.add_session("api".parse().ok(), "/home/user/api".into(), first(builder));
        mux.add_window(session, first(docs));
        let window = &mut mux.sessions[0].windows[0];
        window.split(builder, reviewer, Axis::Across);
        window.split(reviewer, shell, Axis::Down);

        let account = |name: &str| json!({"id": name, "provider": "claude", "name": name, "home": "/", "sharing": "shared", "default_home": "/"});
        let logins =
            json!({"claude:work": {"signed_in": true, "email": "work@example.com", "plan": "max"}, "claude:home": {}});
        let accounts =
            json!({"accounts": [account("work"), account("home")], "selected": {"claude": "work"}, "logins": logins});
        let mut ledger = Ledger::default();
        let mut usage = Usage::default();
        ledger.accounts = Arc::new(serde_json::from_value(accounts).unwrap());
        let window = |used, minutes| {
            UsageWindow::checked(Some(used), Some(minutes), Some(NOW + SignedDuration::from_mins(minutes as i64 / 2)))
                .unwrap()
        };
        let work = usage.accounts.entry("claude:work".to_owned().try_into().unwrap()).or_default();
        work.record(vec![window(42.0, 300), window(17.0, 10_080)], NOW - SignedDuration::from_mins(3));
        let terminal = |_| {
            let mut terminal = Terminal::new(Size { cols: 38, rows: 8 }, 100);
            terminal.feed("\x1b[1m世界\x1b[m of output\r\n$ ".as_bytes());
            terminal
        };
        let command = "sqlx migrate run --database-url postgres://localhost/billing && rm -rf build";
        let always = Some("commands that start with `sqlx migrate`".into());
        let question = Arc::new(Question { id: "q1".into(), always, ..Question::permission(command.into()) });
        Self { mux, terminals: (0..4).map(terminal).collect(), ledger, usage, banner: None, question }
    }

    fn draw(&self, size: Size, appearance: &Appearance, prepare: impl FnOnce(&Scene<'_>, &mut Viewer)) -> Buffer {
        let past = Past {
            conversation: "codex:one".parse().unwrap(),
            title: "Fix the flaky login test".into(),
            cwd: "/home/user/api".into(),
            updated_at: NOW,
        };
        let scene = Scene {
            outputs: &HashMap::new(),
            hosts: &[],
            installed: &[Provider::CLAUDE, Provider::CODEX],
            mux: &self.mux,
            config: &Config::default(),
            ledger: &self.ledger,
            usage: &self.usage,
            panes: self,
            history: &[past],
            messages: &[(NOW, "cannot save sessions.json: no space left on device".into())],
            trouble: None,
            narrow: size.cols < crate::mux::PHONE_COLS,
            home: "/home/user".as_ref(),
            now: NOW,
            said: &SaidSearch::default(),
        };
        let mut viewer = Viewer::new(size, WindowId(0), false);
        let mut buffer = Buffer::default();
        prepare(&scene, &mut viewer);
        draw(&scene, &mut viewer, appearance, &mut buffer);
        buffer
    }
}

fn dark() -> Appearance {
    Appearance::new(Some(Config::default().themes.for_terminal(false)))
}

fn text(buffer: &Buffer) -> String {
    let rows = buffer.content.chunks(buffer.area.width.into());
    rows.map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned() + "\n").collect()
}

fn review_after(keys: &str, scene: &Scene<'_>) -> Overlay {
    let mut overlay = Overlay::reviewing(ReviewSubject { pane: PaneId(0), is_of_turn: true, base: None }, None);
    let changes = Changes { span: "of the last turn".into(), patch: Patch::parse(PATCH.into()), ..Changes::default() };
    overlay.review().unwrap().fill(Ok(changes));
    overlay.refresh(scene);
    for key in keys.chars() {
        overlay.on_key(crate::protocol::Key::char(key));
    }
    overlay
}

/// Every screen of the product, by name.
fn screens(size: Size, appearance: &Appearance) -> Vec<(String, Buffer)> {
    let mut example = Example::new(size);
    let mut all = vec![
        ("panes".into(), example.draw(size, appearance, |_, _| {})),
        ("sidebar".into(), example.draw(size, appearance, |_, viewer| viewer.sidebar = Some(0))),
        ("welcome".into(), example.draw(size, appearance, |_, viewer| viewer.shows_welcome = true)),
        (
            "hints".into(),
            example.draw(size, appearance, |_, viewer| {
                viewer.pending = Some(KeyTable::AfterPrefix);
                viewer.shows_hints = true;
            }),
        ),
        (
            "question".into(),
            example.draw(size, appearance, |_, viewer| {
                viewer.overlay =
                    Some(Overlay::confirm("Close the pane \"builder\"?".into(), Command::KillServer.into(), None));
            }),
        ),
    ];
    for &view in <View as clap::ValueEnum>::value_variants() {
        let pane = if view == View::Answer { PaneId(1) } else { PaneId(0) };
        let open =
            |scene: &Scene<'_>, viewer: &mut Viewer| viewer.overlay = Some(Overlay::open(view, scene, pane, &[]));
        all.push((format!("{view:?}").to_lowercase(), example.draw(size, appearance, open)));
    }
    for (name, keys) in
        [("review", ""), ("comment", "jjjvjcWhy so long?"), ("files", "f"), ("landing", "L"), ("keys", "?")]
    {
        let open = |scene: &Scene<'_>, viewer: &mut Viewer| viewer.overlay = Some(review_after(keys, scene));
        all.push((name.into(), example.draw(size, appearance, open)));
    }
    let copy_mode = CopyMode::new(&mut example.terminals[0], Rect::new(0, 0, 38, 8), true, false);
    all.push((
        "copy".into(),
        example.draw(size, appearance, |_, viewer| viewer.copy_modes.extend([(PaneId(0), copy_mode)])),
    ));
    let choices = [("C-b r", "Restart"), ("C-b k", "Keep old account")].map(|(keys, label)| BannerChoice {
        keys: keys.into(),
        label,
        command: None,
    });
    example.banner = Some(Banner {
        title: "Account switched".into(),
        text: "home is selected now.".into(),
        choices: choices.into(),
        is_error: false,
    });
    let toast =
        Toast { text: "there is no room to split %0; make it larger, or open a new window".into(), is_error: true };
    all.push(("notices".into(), example.draw(size, appearance, |_, viewer| viewer.toast = Some(toast))));
    all
}

#[test]
fn the_screens_look_as_they_did() {
    for size in SIZES {
        let is_wanted = |name: &String| {
            size.cols < 200 || ["panes", "sidebar", "agents", "accounts", "hints", "review"].contains(&&**name)
        };
        let all: String = screens(size, &dark())
            .iter()
            .filter(|(name, _)| is_wanted(name))
            .map(|(name, buffer)| format!("# {name}\n{}\n", text(buffer)))
            .collect();
        insta::assert_snapshot!(format!("{}x{}", size.cols, size.rows), all);
    }
}

#[test]
fn every_screen_can_be_drawn_at_any_size() {
    for (cols, rows) in [1, 2, 3, 5, 9, 17, 60].into_iter().flat_map(|cols| [1, 2, 3, 4, 7].map(|rows| (cols, rows))) {
        assert!(
            screens(Size { cols, rows }, &dark())
                .iter()
                .all(|(_, buffer)| buffer.content.len() == usize::from(cols * rows))
        );
    }
}

#[test]
fn the_account_and_the_keep_are_the_last_to_go() {
    let status = |cols| {
        text(&Example::new(SIZES[2]).draw(Size { cols, rows: 5 }, &dark(), |_, _| {}))
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    assert!(status(50).contains("● working · claude · work · kept · 42%"));
    assert!((11..50).all(|cols| status(cols).contains("work · kept")), "{}", status(11));
}

#[test]
fn without_colour_nothing_is_coloured() {
    let plain = ratatui::style::Color::Reset;
    assert!(screens(SIZES[1], &Appearance::new(None)).iter().flat_map(|(_, buffer)| &buffer.content).all(|cell| (
        cell.fg, cell.bg
    ) == (
        plain, plain
    )));
}

#[test]
fn a_terminal_that_is_sent_only_differences_ends_up_with_each_screen() {
    let size = SIZES[1];
    let mut painter = Painter::new(ColorDepth::True);
    let mut host = Terminal::new(size, 0);
    let mut pane = Terminal::new(size, 0);
    host.feed(b"\x1b[?7l");
    let mut frames: Vec<Buffer> = screens(size, &dark()).into_iter().map(|(_, buffer)| buffer).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let pieces = [
        "text ",
        "世",
        "👩\u{200d}💻",
        "\r\n",
        "\r\nline\r\n",
        "\x1b[31m",
        "\x1b[m",
        "\x1b[H\x1bM",
        "\x1b[24H",
        "\x1b[5D",
        "e\u{301}",
        "\x1b[78G",
    ];
    for _ in 0..400 {
        for _ in 0..random.u8(1..9) {
            pane.feed(random.choice(pieces).unwrap().as_bytes());
        }
        frames.push(Buffer::empty(frames[0].area));
        draw_changed_rows(
            frames.last_mut().unwrap(),
            pane.screen(),
            Rect::new(0, 0, size.cols, size.rows),
            0,
            &[],
            &mut [],
        );
    }
    for frame in frames {
        host.feed(painter.paint(&frame, |_| true, &HostState::default()).as_bytes());
        let mut shown = Buffer::empty(frame.area);
        draw_changed_rows(&mut shown, host.screen(), frame.area, 0, &[], &mut []);
        assert_eq!(text(&shown), text(&frame));
        assert!(
            shown
                .content
                .iter()
                .zip(&frame.content)
                .all(|(one, other)| ColorDepth::True.style_of(one) == ColorDepth::True.style_of(other))
        );
    }
}

#[test]
fn a_mark_is_never_sent_while_the_cursor_is_held_in_the_last_column() {
    let mut painter = Painter::new(ColorDepth::True);
    painter.paint(&Buffer::with_lines(["世ab"]), |_| true, &HostState::default());
    let frame = painter.paint(&Buffer::with_lines(["世ae\u{301}"]), |_| true, &HostState::default());
    assert_eq!(frame, "\x1b[1;3He\u{301}\x1b[3G\x1b[@a");
}

#[test]
fn small_changes_are_small_frames_with_no_clear_and_no_flicker() {
    let lines = |from: usize| {
        Buffer::with_lines(
            (from..from + 20)
                .map(|number| format!("{number} {}", "text ".repeat(10 + number % 3)))
                .map(|line| format!("{line:70}")),
        )
    };
    let cursor = Some(Cursor { row: 19, col: 0, visible: true, shape: 0, color: None });
    let mut painter = Painter::new(ColorDepth::Indexed);
    let state = HostState { cursor, mouse: Mouse::Off, title: "a\x1b]52;c;x\x07".into() };
    assert!(painter.paint(&lines(0), |_| true, &state).ends_with("\x1b]2;a]52;c;x\x07"));
    let mut changed = lines(0);
    changed[(3, 4)].set_char('⠋').set_fg(ratatui::style::Color::Rgb(255, 0, 0));
    assert_eq!(painter.paint(&changed, |_| true, &state), "\x1b[5;4H\x1b[38;5;196m⠋\x1b[20;1H");
    assert!(painter.paint(&lines(1), |_| true, &state).len() < 150, "a scroll by one line sends one line");
}
