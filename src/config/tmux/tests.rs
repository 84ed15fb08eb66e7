use super::*;

const TMUX_CONF: &str = r##"set -g prefix ^A
unbind C-b
bind C-a last-window
bind a send-prefix
set-option -g history-limit 50000   # plenty
setw -g mode-keys vi
set -sg escape-time 0
accent=colour33
set -g status-left "#[fg=$accent]#S "
set -ga status-left '%H:%M'
set -g status-bg black
set -g @plugin 'tmux-plugins/tmux-resurrect'
bind | split-window -h -c "#{pane_current_path}"
unbind '"'
bind -r H resize-pane \
    -L 5
bind -N 'go up' k select-pane -U
bind -n M-1 select-window -t :=1
bind r source-file ~/.tmux.conf \; display "Reloaded"
bind -T copy-mode-vi y send -X copy-pipe-and-cancel 'xclip -i'
bind -T copy-mode M-w send -X cancel
bind -T resize h resize-pane -L
%if "#{>=:#{version},3.0}"
set -g mouse off
%else
set -g base-index 1
%endif
bind y {
  clear-history
  send-keys C-l
}
bind l lock-server
if-shell 'touch ran' 'set -g base-index 1'
set -g status-right 'open
"##;

fn imported(text: &str) -> String {
    import("/nowhere/tmux.conf".as_ref(), text, &Env::new(), "/nowhere".as_ref())
}

fn load(text: &str) -> Config {
    Config::parse(&ConfigSource::new("/config.toml".as_ref(), text), "/".as_ref(), &crate::agents::registry::built_in())
        .unwrap_or_else(|mistake| panic!("{mistake}\n{text}"))
}

fn left_out(text: &str) -> Vec<&str> {
    let listed = text.split_once("could not be carried over").map_or("", |(_, listed)| listed);
    listed.lines().filter_map(|line| line.strip_prefix("# line ")?.split(':').next()).collect()
}

#[test]
fn common_lines_are_carried_over_and_the_rest_are_listed() {
    let text = imported(TMUX_CONF);
    let config = load(&text);
    assert_eq!((config.scrollback, config.mouse, config.first_window), (50_000, false, 0));
    for entry in [
        r##"left = "#[fg=colour33]#S %H:%M""##,
        r#"bar = "bg=green,fg=black,bg=black""#,
        r#""C-a" = "window last""#,
        r#""a" = "send-prefix""#,
        r#""|" = "split --right""#,
        r#""H" = { run = "resize --left 5", repeat = true }"#,
        r#""k" = "focus --up"    # in place of: keep on its account, which is on M-k"#,
        r#""M-1" = "window 1""#,
        r#""r" = ["config reload", "tmux display Reloaded"]"#,
        "[copy_bindings]\n\"y\" = \"copy-pipe-and-cancel 'xclip -i'\"\n\n[tables.resize]",
        r#""y" = ["clear-history", "send-keys -- C-l"]"#,
        "save_scrollback = true",
    ] {
        assert!(text.contains(entry), "{entry} in {text}");
    }
    assert_eq!(
        ["keep", "restart", "split --down"].map(|line| config.keys_for(line)),
        ["C-a M-k", "C-a M-r", "orca-tui split --down"]
    );
    assert_eq!(left_out(&text), ["32", "33", "34"]);
}

#[test]
fn any_line_ends_give_the_same_config() {
    for end in ["\r\n", "\r"] {
        assert_eq!(imported(&TMUX_CONF.replace('\n', end)), imported(TMUX_CONF));
    }
}

#[test]
fn whatever_is_imported_loads() {
    let words = TMUX_CONF.split(' ').chain(["\n", "\nbind", "\x07", "é", "-é", "'''", "\\\n"]).collect::<Vec<_>>();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        load(&imported(&(0..40).map(|_| words[random.usize(..words.len())]).collect::<Vec<_>>().join(" ")));
    }
}

#[test]
fn what_would_mean_something_else_here_is_listed_and_not_carried_over() {
    for text in [
        r#"bind a choose-tree "join-pane -s '%%'""#,
        "bind a if true 'lock-server'",
        "bind a set key-table off",
        "bind a new-window -c $PROJECTS",
        "bind -n WheelUpPane copy-mode",
        "set -g set-clipboard off",
        "set -g status 2",
        "set -g automatic-rename off",
        "bind : command-prompt -I 'new-window '",
        "bind y resize-pane -LU 5",
        "set -t api status-left x",
        "%if #{window_panes}\nset -g mouse off\n%else\nset -g base-index 1\n%endif",
        "source /nowhere/else",
    ] {
        let imported = imported(text);
        assert!(imported.starts_with("\n# These lines could not") && imported.lines().count() == 4, "{imported}");
    }
}

#[test]
fn a_file_counts_each_time_that_it_is_sourced_and_own_options_are_appended_to() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("more.conf"), "set -g history-limit 777\nset -ga @who x").unwrap();
    let text = "source more.conf\nset -g history-limit 1\nsource more.conf\nset -g status-left '#{@who}'\n\
                if '[ -f ~/. ]' 'set -g history-limit 2'";
    let imported = import(&home.path().join(".tmux.conf"), text, &Env::new(), home.path());
    assert!(imported.starts_with("scrollback = 777\n") && imported.contains("left = \"xx\""), "{imported}");
}

#[test]
fn other_files_are_followed_but_not_in_a_circle() {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("more.conf"), "\u{feff}set -g mouse off\r\nsource ~/more.conf\r\nclock-mode\r\n")
        .unwrap();
    let text =
        "if '[ -f ~/more.conf ]' 'source more.conf'\nif 'test -f ~/less.conf' 'set -g base-index 1'\nsource -q ~/x";
    let imported = import(&home.path().join(".tmux.conf"), text, &Env::new(), home.path());
    assert!(
        imported.starts_with("mouse = false\n\n#") && imported.contains("more.conf line 3: clock-mode"),
        "{imported}"
    );
}

#[test]
fn assignments_count_towards_the_limit() {
    assert!(imported(&"A=1\n".repeat(MAX_COMMANDS + 1)).contains("over the limit of 20,000 commands"));
}
