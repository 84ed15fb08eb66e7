//! The real programs that call tmux, and the real tmux's answers beside ours.

use super::Real;
use crate::world::{until, until_eq};

const PRETEND: &str = "pretend_tmux = true";

/// Each is run by both, in this order. Heights are left out, since our panes have a status line.
const TABLE: &[&str] = &[
    "new-session -d -P -s api -n edit -x 120 -y 40 cat",
    "has-session -t =ap",
    "has-session -t ap",
    "new-session -d -s api",
    "split-window -h -l 30 -t api: -P -F '#{pane_id} #{pane_index} #{pane_width}' cat",
    "split-window -v -d -t %0 -P cat",
    "split-window -hb -l 25% -t %1 -P -F '#D #P' cat",
    "list-panes -t api -F '#P #D #{pane_active} #{pane_left} #{pane_width} #{pane_at_left}#{pane_at_right}#{pane_at_top}'",
    "select-pane -t %0 ; display -p -t api '#D'",
    "select-pane -D -t %0 ; display -p -t api '#D'",
    "last-pane -t api:0 ; display -p -t api '#D'",
    "swap-pane -d -s %0 -t %1 ; list-panes -t @0 -F '#D#{?pane_active,*,}'",
    "rotate-window -t api:0 ; list-panes -t @0 -F '#D#{?pane_active,*,}'",
    "select-layout -t @0 even-horizontal ; resize-pane -t api:0.0 -x 30% ; display -p -t api:0.0 '#{pane_width}'",
    "new-window -d -t api:5 -n logs -P cat",
    "new-window -t api:5 cat",
    "new-window -a -t api:0 -n next -P cat",
    "list-windows -t api -F '#I #W #F #{window_panes} #{window_id}'",
    "swap-window -s api:1 -t api:logs ; list-windows -t api -F '#I #W #{window_active}'",
    "move-window -s api:5 -t api:3 ; list-windows -t api -F '#I #W #{window_active}'",
    "select-window -t api:^ ; next-window -t api ; display -p -t api '#I #W'",
    "display -p -t 'api:{end}' '#W' ; display -p -t api:+2 '#W' ; display -p -t api:ed.2 '#D'",
    "rename-window -t api:1 '#S logs' ; select-pane -t %0 -T title ; display -p -t api:1 '#W' ; display -p -t %0 '#T'",
    "break-pane -d -s %3 ; join-pane -d -h -s %3 -t api:3 ; list-panes -s -t api -F '#I.#P #D'",
    "kill-pane -a -t %0 ; kill-window -t api:3 ; move-window -r -t api ; list-panes -a -F '#S:#I.#P #D'",
    "set -g @a one ; set -ga @a two ; set -p -t %0 @a own ; list-panes -a -F '#{@a}' ; show -gv @a ; show -gqv @b",
    "set -g base-index 1 ; show-options -g base-index ; show-options -gw pane-base-index",
    "set-environment -t api NAME 'a b' ; show-environment -t api NAME",
    "set-buffer -b own hello ; set-buffer -a -b own ' there' ; show-buffer -b own",
    "show-buffer -b none",
    "if -F '#{==:#{session_name},api}' 'display -p yes' 'display -p no' ; if false 'display -p yes' 'display -p no'",
    "display -p '#{=2:session_name} #{s/a/A/:session_name} #{?#{m:a*,#S},x#,y,z} #{e|*:6,7} #{p-5:session_name} ## #[bold]'",
    "kill-window -t api:9",
];

#[test]
#[ignore = "needs the real programs; run .ci/run"]
fn our_answers_are_the_real_tmuxs() {
    let real = Real::new("");
    let run = |line: &str| {
        let ran = real.run(&format!("tmux {line}"));
        (ran.status, ran.stdout)
    };
    // With `-S`, it is the real one that runs.
    let answers: Vec<_> =
        TABLE.iter().map(|line| (line, run(line), run(&format!("-S real -f /dev/null {line}")))).collect();
    let version = run("-S real display -p '#{version}'");
    run("-S real kill-server");
    assert_eq!(version.1, "3.6a\n");
    let differing: Vec<_> = answers.into_iter().filter(|(_, ours, theirs)| ours != theirs).collect();
    assert!(differing.is_empty(), "{differing:#?}");
}

#[test]
#[ignore = "needs the real programs; run .ci/run"]
fn fzf_opens_in_a_popup_and_gives_its_choice_or_its_status() {
    let real = Real::new(PRETEND);
    real.ok("new -d");
    let host = real.attach(100, 30);
    host.send("echo \"chose $(seq 100 | fzf --tmux 60%)\"\r");
    host.shows("100/100");
    host.send("77");
    assert!(host.shows("1/100").contains("fzf --tmux 60%"));
    host.send("\r");
    host.shows("chose 77");
    host.send("seq 5 | fzf --tmux bottom,40%; echo status $?\r");
    host.shows("5/5");
    host.send("\x03");
    host.shows("status 130");
}

#[test]
#[ignore = "needs the real programs; run .ci/run"]
fn one_pair_of_keys_moves_through_vims_splits_and_the_panes() {
    let real = Real::new("");
    real.write(
        ".tmux.conf",
        r#"is_vim="ps -o state= -o comm= -t '#{pane_tty}' | grep -iqE '^[^TXZ ]+ +n?vim(\\.[a-z]+)?$'"
bind -n C-h if-shell "$is_vim" 'send-keys C-h' 'select-pane -L'
bind -n C-l if-shell "$is_vim" 'send-keys C-l' 'select-pane -R'
"#,
    );
    real.write(
        ".vimrc",
        r#"set laststatus=2 statusline=%{win_getid()==g:actual_curwin?'in-'.winnr():''}
function Go(key, flag)
  let before = winnr()
  execute 'wincmd' a:key
  if winnr() == before
    call system('tmux -S ' . split($TMUX, ',')[0] . ' select-pane -t ' . shellescape($TMUX_PANE) . ' ' . a:flag)
  endif
endfunction
nnoremap <silent> <C-h> :call Go('h', '-L')<CR>
nnoremap <silent> <C-l> :call Go('l', '-R')<CR>
"#,
    );
    real.configure(&real.ok("config import-tmux"));
    real.ok("config reload");
    real.ok("new -d -- vim -O2");
    real.ok("split --right -d");
    let host = real.attach(120, 30);
    host.shows("in-1");
    host.send("\x0c");
    host.shows("in-2");
    host.send("\x0c");
    until_eq(|| real.column("panes", "/focused"), [false, true]);
    host.send("\x08\x08");
    host.shows("in-1");
    assert_eq!(real.column("panes", "/focused"), [true, false]);
}

#[test]
#[ignore = "needs the real programs; run .ci/run"]
fn tmuxp_loads_a_project() {
    let real = Real::new(PRETEND);
    real.write(
        "project.yaml",
        "session_name: shop\nstart_directory: ./a project\nenvironment: {GREETING: hello}\nwindows:\n\
         - window_name: edit\n  layout: main-vertical\n  options: {main-pane-width: 50}\n  \
           panes: [echo $GREETING one, echo two, {shell_command: echo three, focus: true}]\n\
         - window_name: logs\n  focus: true\n  panes: [pwd]\n",
    );
    real.ok("new -d -s own");
    let host = real.attach(100, 30);
    host.send("tmuxp load -d project.yaml; echo status $?\r");
    assert!(host.shows("status 0").contains(" own "));
    let panes = real.ok("tmux list-panes -s -t shop -F '#W#{?window_active,*,} #{pane_width} #{pane_active}'");
    assert!(panes.starts_with("edit 50 0\nedit ") && panes.contains(" 1\nlogs* "), "{panes}");
    real.shows("shop:edit.0", "hello one");
    real.shows("shop:edit.2", "three");
    real.shows("shop:logs", "/a project\n");
}

#[test]
#[ignore = "needs the real programs; run .ci/run"]
fn a_teammate_is_an_agent_of_its_own_on_its_leaders_account() {
    let mut real = Real::new(PRETEND);
    real.world.set("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
    let leader =
        real.ok(&format!("new -d -x 160 -y 50 {} --teammate-mode tmux", Real::launch("claude", "--account b")));
    real.wait(&leader, "idle");
    let call = r#"mock:tool Agent {"description":"d","prompt":"hello there","name":"one","team_name":"t"}"#;
    real.ok(&format!("prompt -t {leader} '{call}'"));
    until_eq(|| real.column("panes", "/agent/account"), ["b", "b"]);
    until(
        || real.turns("claude"),
        |turns| turns.iter().any(|turn| turn.starts_with("b: ") && !turn.contains("mock:tool")),
    );
    real.wait("%1", "done");
    assert_eq!(real.pane("%1")["name"], "one");
    assert_ne!(real.conversation("%1"), real.conversation(&leader));
    assert!(real.turns("claude").iter().all(|turn| turn.starts_with("b: ")));
}
