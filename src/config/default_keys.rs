//! The keys that follow the prefix, until the config says otherwise.
//!
//! Each command is given twice: as the line that the help shows, and built, so that no start has to parse 70 lines.
//! A test checks that the two agree.

use std::sync::LazyLock;

use super::Binding;
use crate::protocol::command::{
    BufferCommand, Command, CopyModeArgs, FocusArgs, LayoutArgs, LayoutName, NewWindowArgs, On, ResizeArgs, Scope,
    Side, SidebarArgs, SwapArgs, View,
};
use crate::protocol::{Code, Key, Mods};

const HERE: On = On::HERE;
/// The keys of the commands that tmux lacks.
pub const OUR_OWN_KEYS: &str = "eakKgbBGmrhtvCAORI";

/// In the order of the help.
pub static DEFAULT_KEYS: LazyLock<Vec<(Key, Binding)>> = LazyLock::new(|| {
    let mut keys = described();
    keys.extend(rarer());
    keys.extend(as_tmux_has_them());
    keys.extend(layouts());
    keys.extend(focus_arrows());
    keys.extend(resize_arrows(Mods::CTRL, 1));
    keys.extend(resize_arrows(Mods::ALT, 5));
    keys.extend(('0'..='9').map(window_number));
    keys
});

fn described() -> Vec<(Key, Binding)> {
    let table = [
        (Key::char('e'), "show launcher", "new agent", Command::show(HERE, View::Launcher)),
        (Key::char('a'), "show accounts", "accounts", Command::show(HERE, View::Accounts)),
        (Key::char('k'), "keep", "keep on its account", Command::keep(HERE)),
        (Key::char('K'), "release", "release the keep", Command::Release(HERE.into())),
        (
            Key::char('g'),
            "focus --attention",
            "next agent that waits",
            Command::Focus(FocusArgs { attention: true, ..FocusArgs::default() }),
        ),
        (Key::char('b'), "show agents", "list all agents", Command::show(HERE, View::Agents)),
        (Key::char('B'), "sidebar", "sidebar of agents", Command::Sidebar(SidebarArgs::default())),
        (Key::char('G'), "changes", "review the changes", Command::changes(HERE)),
        (Key::char('m'), "move", "continue on another account", Command::move_as_offered(HERE)),
        (Key::char('r'), "restart", "restart", Command::restart(HERE)),
        (Key::char('h'), "show history", "history", Command::show(HERE, View::History)),
        (Key::char('t'), "transcript", "transcript", Command::Transcript(HERE.into())),
        (Key::char('v'), "convert", "chat or terminal", Command::convert(HERE)),
        (Key::char('C'), "prompt continue", "tell it to continue", Command::tell_to_continue(HERE)),
        (Key::char('d'), "detach", "detach", Command::detach()),
        (Key::char('?'), "show help", "help", Command::show(HERE, View::Help)),
        (Key::char(':'), "show palette", "run a command", Command::show(HERE, View::Palette)),
        (Key::char('%'), "split --right", "split right", Command::split(HERE, Side::RIGHT)),
        (Key::char('"'), "split --down", "split down", Command::split(HERE, Side::DOWN)),
        (Key::char('x'), "kill --ask", "close pane", Command::close(HERE, Scope::PANE)),
        (Key::char('z'), "zoom", "zoom", Command::Zoom(HERE)),
        (Key::char('o'), "focus --next", "next pane", Command::Focus(FocusArgs { next: true, ..FocusArgs::default() })),
        (Key::char('c'), "new-window", "new window", Command::NewWindow(NewWindowArgs::default())),
        (Key::char('n'), "window next", "next window", Command::window("next")),
        (Key::char('p'), "window previous", "previous window", Command::window("previous")),
        (Key::char('w'), "show windows", "choose a window or pane", Command::show(HERE, View::Windows)),
        (Key::char('s'), "show sessions", "choose a session", Command::show(HERE, View::Sessions)),
        (Key::char('['), "copy-mode", "scroll and copy", Command::copy_mode(HERE)),
        (Key::char(']'), "paste", "paste", Command::Paste(HERE.into())),
        (Key::char('I'), "paste-image", "paste an image", Command::PasteImage),
        (Key::char('A'), "continue --all", "continue all cut off", Command::continue_all()),
        (Key::char('O'), "show move-all", "move all off its account", Command::show(HERE, View::MoveAll)),
        (Key::char('l'), "window last", "last window", Command::window("last")),
        (Key::char(';'), "focus --last", "last pane", Command::Focus(FocusArgs { last: true, ..FocusArgs::default() })),
        (Key::char('q'), "show numbers", "pane numbers", Command::show(HERE, View::Numbers)),
        (Key::char('>'), "show menu", "pane menu", Command::show(HERE, View::Menu)),
        (Key::char(' '), "layout", "next layout", Command::Layout(LayoutArgs::default())),
        (
            Key::char('{'),
            "swap --previous",
            "swap with previous",
            Command::Swap(SwapArgs { previous: true, ..SwapArgs::default() }),
        ),
        (
            Key::char('}'),
            "swap --next",
            "swap with next",
            Command::Swap(SwapArgs { next: true, ..SwapArgs::default() }),
        ),
        (Key::char('!'), "break", "pane to new window", Command::Break(HERE.into())),
        (Key::char(','), "rename --window", "rename window", Command::rename(HERE, Scope::WINDOW)),
        (Key::char('$'), "rename --session", "rename session", Command::rename(HERE, Scope::SESSION)),
        (Key::char('&'), "kill --window --ask", "close window", Command::close(HERE, Scope::WINDOW)),
        (Key::char('('), "session previous", "previous session", Command::session("previous")),
        (Key::char(')'), "session next", "next session", Command::session("next")),
        (Key::char('L'), "session last", "last session", Command::session("last")),
        (Key::char('R'), "restart --always", "always restart on a switch", Command::restart_always(HERE)),
        (Key::char('~'), "show messages", "recent messages", Command::show(HERE, View::Messages)),
        (
            Key::plain(Code::PageUp),
            "copy-mode --page-up",
            "scroll a page up",
            Command::CopyMode(CopyModeArgs { page_up: true, ..CopyModeArgs::default() }),
        ),
    ];
    table.map(|(key, line, description, command)| (key, Binding::built(line, Some(description), command))).into()
}

fn rarer() -> [(Key, Binding); 6] {
    let table = [
        (Key::char('f'), "search", "find in all panes", Command::Search { text: None }),
        (Key::char('='), "buffer list", "choose what to paste", Command::Buffer(BufferCommand::List)),
        (Key::char('#'), "buffer list", "choose what to paste", Command::Buffer(BufferCommand::List)),
        (
            Key::char('-'),
            "buffer delete",
            "forget the last copy",
            Command::Buffer(BufferCommand::Delete { name: None }),
        ),
        (Key::char('/'), "show help", "help", Command::show(HERE, View::Help)),
        (Key::char('<'), "show windows", "choose a window or pane", Command::show(HERE, View::Windows)),
    ];
    table.map(|(key, line, description, command)| (key, Binding::built(line, Some(description), command)))
}

fn as_tmux_has_them() -> [(Key, Binding); 11] {
    let alt = |letter| Key::new(Mods::ALT, Code::Char(letter));
    let table: [(Key, &[&str], &str); 11] = [
        (
            Key::char('\''),
            &["command-prompt", "-p", "Go to window", "select-window -t :%%"],
            "go to a window by number",
        ),
        (Key::char('.'), &["command-prompt", "-p", "Move the window to", "move-window -t %%"], "move window"),
        (Key::char('i'), &["display-message"], "where this pane is"),
        (Key::char('M'), &["select-pane", "-m"], "mark pane, or unmark"),
        (Key::char('E'), &["select-layout", "-E"], "spread panes evenly"),
        (Key::char('D'), &["confirm-before", "-p", "Detach the other clients?", "detach -a"], "detach the others"),
        (Key::ctrl('o'), &["rotate-window"], "rotate panes"),
        (alt('o'), &["rotate-window", "-D"], "rotate panes back"),
        (alt('n'), &["next-window", "-a"], "next marked window"),
        (alt('p'), &["previous-window", "-a"], "previous marked window"),
        (Key::ctrl('z'), &["suspend-client"], "suspend"),
    ];
    table.map(|(key, words, description)| {
        let line = format!("tmux {}", shlex::try_join(words.iter().copied()).unwrap_or_default());
        (key, Binding::built(&line, Some(description), Command::tmux(words)))
    })
}

fn repeating(line: &str, command: Command) -> Binding {
    let mut binding = Binding::built(line, None, command);
    binding.repeats = true;
    binding
}

fn layouts() -> [(Key, Binding); 7] {
    let table = [
        ('1', "layout even-horizontal", LayoutName::EvenHorizontal),
        ('2', "layout even-vertical", LayoutName::EvenVertical),
        ('3', "layout main-horizontal", LayoutName::MainHorizontal),
        ('4', "layout main-vertical", LayoutName::MainVertical),
        ('5', "layout tiled", LayoutName::Tiled),
        ('6', "layout main-horizontal-mirrored", LayoutName::MainHorizontalMirrored),
        ('7', "layout main-vertical-mirrored", LayoutName::MainVerticalMirrored),
    ];
    table.map(|(digit, line, name)| {
        let command = Command::Layout(LayoutArgs { name: Some(name), ..LayoutArgs::default() });
        (Key::new(Mods::ALT, Code::Char(digit)), Binding::built(line, None, command))
    })
}

fn focus_arrows() -> [(Key, Binding); 4] {
    let table = [
        (Code::Left, "focus --left", FocusArgs { left: true, ..FocusArgs::default() }),
        (Code::Right, "focus --right", FocusArgs { right: true, ..FocusArgs::default() }),
        (Code::Up, "focus --up", FocusArgs { up: true, ..FocusArgs::default() }),
        (Code::Down, "focus --down", FocusArgs { down: true, ..FocusArgs::default() }),
    ];
    table.map(|(arrow, line, focus)| (Key::plain(arrow), repeating(line, Command::Focus(focus))))
}

fn resize_arrows(mods: Mods, cells: u16) -> [(Key, Binding); 4] {
    let table = [
        (Code::Left, "--left", ResizeArgs { left: Some(cells), ..ResizeArgs::default() }),
        (Code::Right, "--right", ResizeArgs { right: Some(cells), ..ResizeArgs::default() }),
        (Code::Up, "--up", ResizeArgs { up: Some(cells), ..ResizeArgs::default() }),
        (Code::Down, "--down", ResizeArgs { down: Some(cells), ..ResizeArgs::default() }),
    ];
    table.map(|(arrow, flag, resize)| {
        (Key::new(mods, arrow), repeating(&format!("resize {flag} {cells}"), Command::Resize(resize)))
    })
}

fn window_number(digit: char) -> (Key, Binding) {
    (Key::char(digit), Binding::built(&format!("window {digit}"), None, Command::window(&digit.to_string())))
}
