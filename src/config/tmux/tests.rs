use super::*;

const TMUX_CONF: &str = r##"# a comment \
set -g prefix ^A
unbind C-b
bind C-a send-prefix
set-option -g history-limit 50000   # plenty
setw -g mode-keys vi
set -sg escape-time 0
bind | split-window -h -c "#{pane_current_path}"
bind - split-window -vc '#{pane_current_path}'
unbind '"'
bind -r H resize-pane \
    -L 5
bind -N 'go up' k select-pane -U
bind -n M-1 select-window -t :=1
bind r source-file ~/.tmux.conf \; display "Reloaded"
bind X confirm-before -p "sure?" kill-window
bind g new-window -n top "htop -d 5"
bind f split-window -f
bind -T copy-mode-vi v send -X begin-selection
%if "#{==:#{host},x}"
set -g mouse off
%endif
bind y {
  set -g base-index 1
}
set -g status-left 'it's
"##;

fn load(text: &str) -> Config {
    Config::parse(&ConfigSource::new("/config.toml".as_ref(), text), "/".as_ref())
        .unwrap_or_else(|mistake| panic!("{mistake}"))
}

#[test]
fn common_lines_are_carried_over_and_the_rest_are_listed() {
    let text = import(TMUX_CONF);
    let config = load(&text);
    assert_eq!((config.scrollback, config.mouse, config.first_window), (50_000, true, 0));
    for (command, keys) in
        [("split --right", "C-a %"), ("split --down", "C-a -"), ("config reload", "C-a r"), ("focus --up", "C-a Up")]
    {
        assert_eq!(config.keys_for(command), keys);
    }
    for entry in [
        r#""|" = "split --right""#,
        r#""H" = "resize --left 5""#,
        r#""k" = "focus --up"    # in place of: keep"#,
        r#""M-1" = "window 1""#,
        r#""X" = "kill --window --ask""#,
        "new-window -n top -- 'htop -d 5'",
    ] {
        assert!(text.contains(entry), "{entry} in {text}");
    }
    let listed: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("# line ")?.split(':').next()).collect();
    assert_eq!(listed, ["7", "18", "19", "20", "23", "26"]);
    assert_eq!(import(&format!("\u{feff}{}", TMUX_CONF.replace('\n', "\r\n"))), text);
}

#[test]
fn whatever_is_imported_loads() {
    let words = TMUX_CONF.split(' ').chain(["\n", "\nbind", "\x07", "é", "-é", "'''", "\\\n"]).collect::<Vec<_>>();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        load(&import(&(0..40).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")));
    }
}

#[test]
fn what_would_mean_something_else_here_is_listed_and_not_carried_over() {
    for text in [
        r"bind a send-keys C-l\; clear-history",
        r#"bind a send-keys "\e" :w"#,
        "bind a send-keys 0x1b",
        "bind a new-window vim ~/notes",
        "bind a new-window -n '#W'",
        r#"bind a choose-tree "join-pane -s '%%'""#,
        "bind a source-file ~/layouts/dev.tmux.conf",
        "bind a switch-client -t :1",
        "bind a send-prefix",
        "set -gu mouse",
        "bind a {  # a comment\n set -g base-index 1\n}",
        "if-shell false '\nset -g base-index 1\n'",
        &format!("bind a {}kill-pane", "confirm ".repeat(100_000)),
    ] {
        let imported = import(text);
        assert!(imported.starts_with("\n# These lines") && imported.lines().count() == 4, "{imported}");
    }
}

#[test]
fn commands_begin_and_end_where_tmux_has_them() {
    for (text, expected) in [
        ("bind a send-keys foo; set -g mouse off", "mouse = false"),
        ("bind a send-keys foo\\\nbar", r#""send-keys foobar""#),
        ("bind a send-keys ls -l ^L", r#""send-keys -- ls -l C-l""#),
        ("bind a {\n kill-pane }\nset -g mouse off", "mouse = false"),
        ("%if 1 set -g base-index 1 %endif\nset -g mouse off", "mouse = false"),
        ("bind -n -T prefix a next-window", "[keys]"),
        ("bind a kill-window\nbind a run-shell true", r#""a" = """#),
        (r#"bind a confirm "kill-window; display gone""#, r#""kill --window --ask""#),
    ] {
        let imported = import(text);
        assert!(imported.lines().any(|line| !line.starts_with('#') && line.contains(expected)), "{imported}");
    }
    assert_eq!(import("bind C-a send-prefix\nset -g prefix C-a"), "prefix = \"C-a\"\n");
}
