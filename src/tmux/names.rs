//! What tmux calls its commands, and which of its variables and copy-mode actions there are here.

/// Each name, and after a `/` its alias.
const COMMANDS: &str = "attach-session/attach bind-key/bind break-pane/breakp capture-pane/capturep choose-buffer \
    choose-client choose-session choose-tree choose-window clear-history/clearhist clear-prompt-history/clearphist \
    clock-mode command-prompt confirm-before/confirm copy-mode customize-mode delete-buffer/deleteb \
    detach-client/detach display-menu/menu display-message/display display-panes/displayp display-popup/popup \
    find-window/findw has-session/has if-shell/if join-pane/joinp kill-pane/killp kill-server kill-session \
    kill-window/killw last-pane/lastp last-window/last link-window/linkw list-buffers/lsb list-clients/lsc \
    list-commands/lscm list-keys/lsk list-panes/lsp list-sessions/ls list-windows/lsw load-buffer/loadb \
    lock-client/lockc lock-server/lock lock-session/locks move-pane/movep move-window/movew new-session/new \
    new-window/neww next-layout/nextl next-window/next paste-buffer/pasteb pipe-pane/pipep previous-layout/prevl \
    previous-window/prev refresh-client/refresh rename-session/rename rename-window/renamew resize-pane/resizep \
    resize-window/resizew respawn-pane/respawnp respawn-window/respawnw rotate-window/rotatew run-shell/run \
    save-buffer/saveb select-layout/selectl select-pane/selectp select-window/selectw send-keys/send send-prefix \
    server-access set-buffer/setb set-environment/setenv set-hook set-option/set set-window-option/setw \
    show-buffer/showb show-environment/showenv show-hooks show-messages/showmsgs show-options/show \
    show-prompt-history/showphist show-window-options/showw source-file/source split-window/splitw \
    start-server/start suspend-client/suspendc swap-pane/swapp swap-window/swapw switch-client/switchc \
    unbind-key/unbind unlink-window/unlinkw wait-for/wait";

fn exactly_named(word: &str) -> Option<&'static str> {
    let entry = COMMANDS.split(' ').find(|entry| entry.split('/').any(|name| name == word))?;
    entry.split('/').next()
}

/// The command that a name, an alias or the start of just one name stands for.
pub fn command_named(word: &str) -> Result<&'static str, String> {
    if let Some(name) = exactly_named(word) {
        return Ok(name);
    }
    let names = COMMANDS.split(' ').filter_map(|entry| entry.split('/').next());
    match names.filter(|name| name.starts_with(word)).collect::<Vec<_>>()[..] {
        [name] => Ok(name),
        [] => Err(format!("unknown command: {word}")),
        ref several => Err(format!("ambiguous command: {word}, could be: {}", several.join(", "))),
    }
}

/// Whether a word surely means a command of tmux's, and is no slip of the fingers for one of ours.
pub fn is_spelled_out(word: &str) -> bool {
    let is_usual_shortening = word.contains('-') || matches!(word, "a" | "at" | "att");
    exactly_named(word).is_some() || (is_usual_shortening && command_named(word).is_ok())
}

pub const COPY_ACTIONS: &str = "append-selection append-selection-and-cancel back-to-indentation begin-selection \
    bottom-line cancel clear-selection copy-end-of-line copy-end-of-line-and-cancel copy-line copy-line-and-cancel \
    copy-pipe copy-pipe-and-cancel copy-pipe-no-clear copy-selection copy-selection-and-cancel \
    copy-selection-no-clear cursor-down cursor-left cursor-right cursor-up end-of-line halfpage-down halfpage-up \
    history-bottom history-top jump-again jump-reverse middle-line next-paragraph next-prompt next-space \
    next-space-end next-word next-word-end other-end page-down page-up previous-paragraph previous-prompt \
    previous-space previous-word rectangle-toggle scroll-down scroll-up search-again search-backward \
    search-backward-incremental search-backward-text search-forward search-forward-incremental search-forward-text \
    search-reverse select-line select-word start-of-line top-line set-mark jump-to-mark next-matching-bracket \
    previous-matching-bracket";

pub fn is_copy_action(word: &str) -> bool {
    COPY_ACTIONS.split(' ').any(|name| name == word)
}

pub const VARIABLES: &str = "agent_account agent_branch agent_keep agent_provider agent_state agent_task agents \
    agents_blocked agents_done agents_waiting agents_working alternate_on client_control_mode client_height \
    client_key_table client_name client_prefix client_readonly client_session client_termname client_termtype \
    client_width cursor_x cursor_y history_limit history_size host host_short mouse_any_flag pane_active \
    pane_at_bottom pane_at_left pane_at_right pane_at_top pane_bottom pane_current_command pane_current_path \
    pane_dead pane_height pane_id pane_in_mode pane_index pane_left pane_marked pane_mode pane_path pane_pid \
    pane_pipe pane_right pane_synchronized pane_title pane_top pane_tty pane_width pid session_attached session_id \
    session_many_attached session_name session_path session_windows socket_path user version window_active \
    window_activity_flag window_bell_flag window_bigger window_end_flag window_flags window_height window_id \
    window_index window_last_flag window_name window_panes window_raw_flags window_start_flag window_width \
    window_zoomed_flag";

pub fn is_variable(word: &str) -> bool {
    VARIABLES.split(' ').any(|name| name == word)
}
