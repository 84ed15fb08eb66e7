use ratatui::style::{Color, Style};

use super::*;

const HOSTILE: &str = "a'b\"c $(touch x); `touch x` \\ #{pane_id} #(touch x) #[fg=red] %H";

struct Example;

impl Values for Example {
    fn value(&self, name: &str) -> Option<String> {
        let value = match name {
            "session_name" => "api",
            "pane_current_path" => "/home/user/my project",
            "pane_title" => HOSTILE,
            "window_zoomed_flag" | "window_index" => "1",
            "window_active" => "0",
            "@inner" => "in #S",
            "@loop" => "#{E:@loop}#{E:@loop}#{E:@loop}#{E:@loop}#{E:@loop}#{E:@loop}x",
            _ => return None,
        };
        Some(value.into())
    }

    fn output(&self, line: String) -> String {
        format!("<{line}>")
    }

    fn time(&self, _: &str) -> Option<jiff::ZonedDateTime> {
        Some(jiff::Timestamp::constant(1_798_280_000, 0).to_zoned_datetime(jiff::tz::TimeZone::UTC))
    }
}

fn expanded(format: &str) -> String {
    Format::parse(format).unwrap().text(&Example)
}

fn commands(text: &str) -> Result<Vec<Words>, String> {
    commands_of(text, &|name| (name == "HOME").then(|| "/home/user".into()))
}

#[test]
fn formats_expand_as_in_tmux() {
    for (format, text) in [
        ("#S:#I ## #, #} #", "api:1 # , } #"),
        ("#{?window_zoomed_flag,Z,-}#{?window_active,*,}#{?unknown,a,b}", "Zb"),
        ("#{?window_active,a,#{==:#S,api},b#,c,d}", "b,c"),
        ("#{&&:#{window_zoomed_flag},#{!=:#S,web}}#{||:0,}#{m:a?i,#S}#{m/ri:^API$,#S}", "1011"),
        ("#{b:pane_current_path}|#{d:pane_current_path}", "my project|/home/user"),
        ("#{=2:session_name}|#{=-2:session_name}|#{=/2/…:session_name}|#{p5:session_name}|", "ap|pi|ap…|api  |"),
        ("#{s|^/home/([a-z]+)|~\\1|:pane_current_path} #{=4;b:pane_current_path}", "~user/my project hom"),
        ("#{e|+:#I,2} #{l:#S} #{@inner} #{E:@inner}", "3 #S in #S in api"),
        ("#[fg=#FF00AA,#{?window_active,,bold}]x", "#[fg=#FF00AA,bold]x"),
        ("%H:%M %d-%b 100%", "10:13 26-Dec 100%"),
        ("#(echo $(date +%%s) #S)", "<echo $(date +%s) api>"),
    ] {
        assert_eq!(expanded(format), text, "{format}");
    }
}

#[test]
fn a_panes_text_is_never_a_format() {
    for format in ["#T", "#{E:pane_title}", "#{T:pane_title}", "#{?1,,#{pane_title}}", "#{E:#{pane_title}}"] {
        assert_eq!(Format::parse(format).unwrap().spans(&Example), [Span::Value(HOSTILE.into())], "{format}");
    }
}

#[test]
#[expect(clippy::disallowed_methods, reason = "only a shell can say how it reads a line")]
fn a_panes_text_is_never_shell_syntax() {
    let folder = tempfile::tempdir().unwrap();
    for format in
        ["#T", "'#T'", "\"#T\"", "#{q:pane_title}", "\"$(printf %%s '#T')\"", "''\"\"#T", "\"`printf %%s '#T'`\""]
    {
        let line = Format::parse(&format!("printf %%s {format}")).unwrap().shell_line(&Example).unwrap();
        let output = std::process::Command::new("/bin/sh").args(["-c", &line]).current_dir(&folder).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), HOSTILE, "{line}");
    }
    assert!(!folder.path().join("x").exists());
    let line = Format::parse("echo \"#[fg=#T]\"").unwrap().shell_line(&Example).unwrap();
    assert!(!line.contains(['$', '`', ';', '(']), "{line}");
    assert!(Format::parse("~/.config/tmux/branch.sh '#T'").unwrap().shell_line(&Example).is_ok());
    assert!(!has_syntax("$12") && !has_syntax("*Z") && !has_syntax("✳ my task") && has_syntax("$1;"));
    for format in [
        "sh -c 'echo #T'",
        "/bin/sh -c -- 'echo '#T",
        "$SHELL -c 'echo #T'",
        "eval echo #T",
        "echo 'ls #T' | sh",
        "tmux new-window 'cd #T && ls'",
    ] {
        assert!(Format::parse(format).unwrap().shell_line(&Example).unwrap_err().contains("as code"), "{format}");
    }
}

#[test]
fn a_format_has_limits() {
    assert!(
        Format::parse(&"#{?a,b,".repeat(17).chars().chain(['}'; 17]).collect::<String>())
            .unwrap_err()
            .contains("16 deep")
    );
    assert!(Format::parse(&"x".repeat(17 << 10)).unwrap_err().contains("16 KiB"));
    assert!(expanded("#{E:@loop}").len() < 256 << 10);
    assert!(Format::parse("#{W:#I}").unwrap_err().contains("#{W:}"));
    assert!(Format::parse("#{session_name").is_err());
}

#[test]
fn styles_are_read_with_a_default() {
    let base = Style::new().fg(Color::Indexed(7)).bg(Color::Indexed(0));
    let read = |text| restyle(base, text, base);
    assert_eq!(read("fg=colour033,bg=#102030 BOLD"), Ok(base.fg(Color::Indexed(33)).bg(Color::Rgb(16, 32, 48)).bold()));
    assert_eq!(read("fg=brightred,bg=red,bg=default"), Ok(base.fg(Color::Indexed(9))));
    assert_eq!(read("reverse,default"), Ok(base));
    assert!(read("fg=reed").unwrap_err().contains("fg=reed"));
}

#[test]
fn words_are_read_as_tmux_reads_them() {
    for (text, expected) in [
        ("a 'b $c' \"d\\\"e\" f\\ g # h \\\ni", &[&["a", "b $c", "d\"e", "f g"][..], &["i"]][..]),
        (
            "a ~/b \"$HOME/c\" ${HOME} '~' $0 $(d)",
            &[&["a", "/home/user/b", "/home/user/c", "/home/user", "~", "$0", "$(d)"]],
        ),
        ("a b\\\nc; d \\; \\e\\101\\u00e9", &[&["a", "bc"], &["d", ";", "\x1bAé"]]),
        ("unbind {\nunbind }", &[&["unbind", "{"], &["unbind", "}"]]),
        ("if x { a 'b c' # d\n e } {}", &[&["if", "x", "a 'b c' ; e", ""]]),
    ] {
        assert_eq!(commands(text).unwrap(), expected, "{text}");
    }
    for (text, complaint) in [("a 'b", "quote"), ("a { b", "brace"), ("a $B", "$B"), (&"a {".repeat(100_000), "deep")] {
        assert!(commands(text).unwrap_err().contains(complaint), "{complaint}");
    }
}

#[test]
fn any_commands_come_back_from_their_text() {
    let parts = ["a", " ", "'", "\"", "\\", "\n", "$HOME", "~", "#", "{", "}", ";", "é", "%if"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut word = || (0..random.usize(..5)).map(|_| parts[random.usize(..parts.len())]).collect::<String>();
        let written = vec![vec![word(), word()], vec![word()]];
        assert_eq!(commands(&joined(&written)), Ok(written));
    }
}

#[test]
fn commands_become_ours_or_are_named() {
    let translated = |text| translate(&commands(text).unwrap()[0]);
    for (text, ours) in [
        ("splitw -hb -p 30 -c '#{pane_current_path}'", "split --right --before --size 30%"),
        ("neww -an top 'htop -d 5'", "new-window --after -n top -- htop -d 5"),
        ("selectp -t :.+", "focus --next"),
        ("select-window -t :=2", "window 2"),
        ("resizep -L", "resize --left 1"),
        ("setw synchronize-panes", "sync"),
        ("switchc -T resize", "table resize"),
        ("send ^L 0x41 enter", "send-keys -- C-L A Enter"),
    ] {
        assert_eq!(translated(text).unwrap().as_ours().unwrap().join(" "), ours);
    }
    for (text, complaint) in [
        ("split-window -Z", "split-window -Z has no meaning here"),
        ("new-window --help", "new-window --help has no meaning here"),
        ("lock-server", "lock-server has no meaning here"),
        ("frobnicate", "unknown command: frobnicate"),
        ("kill", "ambiguous command"),
        ("kill-pane now", "\"now\""),
        ("send -X frobnicate", "-X frobnicate"),
        ("display -t", "-t needs a value"),
    ] {
        assert!(translated(text).unwrap_err().contains(complaint), "{text}");
    }
}
