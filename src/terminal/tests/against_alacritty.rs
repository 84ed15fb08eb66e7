//! The same bytes must give the same cells as in alacritty_terminal.

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::index::{Column, Line as Row};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::{Color as TheirColor, Processor};

use super::*;

const FLAGS: [(Flags, Attrs); 11] = [
    (Flags::BOLD, Attrs::BOLD),
    (Flags::DIM, Attrs::DIM),
    (Flags::ITALIC, Attrs::ITALIC),
    (Flags::INVERSE, Attrs::INVERSE),
    (Flags::HIDDEN, Attrs::HIDDEN),
    (Flags::STRIKEOUT, Attrs::STRIKE),
    (Flags::ALL_UNDERLINES, Attrs::UNDERLINE),
    (Flags::DOUBLE_UNDERLINE, Attrs::DOUBLE),
    (Flags::UNDERCURL, Attrs::CURLY),
    (Flags::DOTTED_UNDERLINE, Attrs::DOTTED),
    (Flags::DASHED_UNDERLINE, Attrs::DASHED),
];

type Seen = (String, Style, Option<String>);

fn color(theirs: TheirColor) -> Color {
    match theirs {
        TheirColor::Named(named) if (named as usize) < 16 => Color::Indexed(named as u8),
        TheirColor::Named(_) => Color::Default,
        TheirColor::Indexed(index) => Color::Indexed(index),
        TheirColor::Spec(rgb) => Color::Rgb(rgb.r, rgb.g, rgb.b),
    }
}

/// Of a blank cell, only what shows counts.
fn visible((text, style, link): Seen) -> Seen {
    let style = Style { attrs: style.attrs - Attrs::BLINK - Attrs::OVERLINE, ..style };
    let is_blank = text == " " && !style.attrs.intersects(Attrs::INVERSE | Attrs::UNDERLINE | Attrs::STRIKE);
    (text, if is_blank { Style { bg: style.bg, ..Style::default() } } else { style }, link)
}

fn their_cell(term: &Term<VoidListener>, row: u16, col: u16) -> Option<Seen> {
    let cell = &term.grid()[Row(row.into())][Column(col.into())];
    let attrs = FLAGS.iter().filter(|(flag, _)| cell.flags.intersects(*flag)).map(|(_, attr)| *attr).collect();
    let style = Style {
        fg: color(cell.fg),
        bg: color(cell.bg),
        underline_color: cell.underline_color().map_or(Color::Default, color),
        attrs,
    };
    let text = [if cell.c == '\t' { ' ' } else { cell.c }].iter().chain(cell.zerowidth().unwrap_or_default()).collect();
    (!cell.flags.contains(Flags::WIDE_CHAR_SPACER))
        .then(|| visible((text, style, cell.hyperlink().map(|link| link.uri().into()))))
}

fn our_cell(terminal: &Terminal, row: u16, col: u16) -> Option<Seen> {
    let cell = screen(terminal).cell(row, col).filter(|cell| cell.width > 0)?;
    Some(visible((cell.text.into(), cell.style, cell.link.map(|uri| uri.to_string()))))
}

/// Compares the screens after each piece.
fn compare<'a>(name: &str, size: Size, pieces: impl Iterator<Item = &'a [u8]>) {
    let mut theirs = Term::new(Config::default(), &TermSize::new(size.cols.into(), size.rows.into()), VoidListener);
    let mut parser = <Processor>::new();
    let mut ours = sized(size.cols, size.rows);
    let mut fed = 0;
    for piece in pieces {
        parser.advance(&mut theirs, piece);
        ours.feed(piece);
        fed += piece.len();
        if ours.holds_frame() || parser.sync_bytes_count() > 0 {
            continue;
        }
        // When half of a wide character is written over, terminals differ in the style of the half under the cursor.
        let cursor = (screen(&ours).cursor().row, screen(&ours).cursor().col);
        for (row, col) in (0..size.rows).flat_map(|row| (0..size.cols).map(move |col| (row, col))) {
            if (row, col) == cursor
                && [our_cell(&ours, row, col), their_cell(&theirs, row, col)].iter().flatten().all(|seen| seen.0 == " ")
            {
                continue;
            }
            let last = String::from_utf8_lossy(piece);
            assert_eq!(
                our_cell(&ours, row, col),
                their_cell(&theirs, row, col),
                "{name}, {row},{col} after byte {fed}: {last:?}\n{:#?}",
                rows(&ours)
            );
        }
    }
    let cursor = screen(&ours).cursor();
    let point = theirs.grid().cursor.point;
    assert_eq!(
        (i32::from(cursor.row), usize::from(cursor.col)),
        (point.line.0, point.column.0),
        "the cursor of {name}"
    );
}

#[test]
fn recordings_of_real_programs_match_all_the_way_through() {
    for (name, bytes) in fixtures() {
        // A cursor that moves up or down stops at the margins in xterm and here, and not in Alacritty.
        let bytes = String::from_utf8_lossy(&bytes).replace("\x1b[24A", "").replace("\x1b[24B", "");
        compare(&name, Size::default(), bytes.as_bytes().chunks(257));
    }
}

#[test]
fn less_common_sequences_match() {
    let cases = [
        ("line drawing", "\x1b(0lqqk\x1b(Bx \x1b)0\x0emqj\x0fq"),
        ("index and next line", "ab\x1bDcd\x1bEef\x1b[5H\x1bDgh\x1b[H\x1bMtop"),
        ("tab stops", "\x1b[3g\x1b[4G\x1bH\x1b[11G\x1bH\ra\tb\tc\x1b[2Ze\r\n\t\t\td"),
        ("insert mode", "abcdef\r\x1b[4hXY世\x1b[4lZ"),
        ("no wrap", "\x1b[?7l0123456789012345678901234\x1b[?7h\r\nnext"),
        ("styles", "\x1b[9ma\x1b[4:3;58;5;9mb\x1b[0;1;2mc\x1b[22;8md\x1b[0;38:2::1:2:3;48:5:7me\x1b[0;48;2;1;254;3mf"),
        ("links", "\x1b]8;id=1;https://example.com/a;b\x1b\\link\x1b[1m!\x1b]8;;\x07 plain"),
        ("origin mode", "\x1b[2;4r\x1b[?6h\x1b[Ha\x1b[9;3Hb\x1b[2dc\x1b[?6l\x1b[3;4rhome"),
        ("saved cursor", "\x1b[31mab\x1b[s\x1b[3;3H\x1b[32mcd\x1b[uef\x1b[?1049hALT\x1b[?1049lgh"),
        ("wide at the edge", "0123456789012345678世界"),
        ("moves from a pending wrap", "01234567890123456789\x08x\x1b[20Gy\x1b[2Dz"),
        ("erasing with a pen", "\x1b[4;7;41mabc\x1b[K\x1b[2;2H\x1b[3X"),
        ("reverse index above the region", "a\r\nb\r\nc\x1b[2;4r\x1bMx"),
        ("repeat", "a\x1b[3b─\x1b[2b"),
    ];
    for (name, output) in cases {
        compare(name, Size { cols: 20, rows: 5 }, [output.as_bytes()].into_iter());
    }
}
