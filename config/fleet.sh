#!/bin/sh
# Gives one task to several agents, each in a git worktree of its own, and prints their replies.
#
#   cd REPOSITORY && fleet.sh 'Why is the build slow?' claude:work claude:personal codex:work
#
# First run each CLI in the repository once and trust it, or the agents will stop to ask.
# Afterwards it closes the agents, and removes each worktree that holds no uncommitted or unmerged work.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: $0 PROMPT PROVIDER:ACCOUNT..." >&2
    exit 2
fi
task=$1
shift
session=fleet-$$
replies=$(mktemp -d)
panes=

clean_up() {
    if [ -e "$replies/blocked" ]; then
        echo "An agent wants an answer, so all stay open. Look with: orca-tui attach -t $session" >&2
    elif [ -n "$panes" ]; then
        orca-tui kill -t "$session" --yes
    fi
    # git deletes only a branch that is merged and has no worktree.
    git for-each-ref --format='%(refname:short)' "refs/heads/$session" | while read -r branch; do
        git branch --quiet --delete "$branch" 2>/dev/null || echo "The branch $branch stays." >&2
    done
    rm -r "$replies"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# Prints a pane's reply, or else its screen.
ask() {
    if printf %s "$task" | orca-tui prompt -t "$1" --wait --timeout "${FLEET_TIMEOUT:-3600}" -; then
        return
    fi
    touch "$replies/failed"
    if orca-tui wait -t "$1" --until blocked --timeout 0 >/dev/null 2>&1; then
        touch "$replies/blocked"
    fi
    orca-tui capture -t "$1" | grep .
}

number=0
for agent; do
    number=$((number + 1))
    if [ -z "$panes" ]; then open="new -d -s $session"; else open="new-window -d -t $session -c ."; fi
    # shellcheck disable=SC2086 # $open is several words.
    pane=$(orca-tui $open --agent "${agent%%:*}" --account "${agent#*:}" --worktree "$session/$number")
    panes="$panes $pane"
done

for pane in $panes; do
    ask "$pane" >"$replies/$pane" 2>&1 &
done
wait

for pane in $panes; do
    printf '== %s ==\n' "$1"
    cat "$replies/$pane"
    shift
done
[ ! -e "$replies/failed" ]
