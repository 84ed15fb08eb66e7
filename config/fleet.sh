#!/bin/sh
# Gives one task to several agents, each in a git worktree of its own, and prints their replies.
#
#   cd REPOSITORY && fleet.sh 'Why is the build slow?' claude:work claude:personal codex:work
#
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
    [ -z "$panes" ] || orca-tui kill -t "$session" --yes
    # git deletes only a branch that is merged and has no worktree.
    git for-each-ref --format='%(refname:short)' "refs/heads/$session" | while read -r branch; do
        git branch --quiet --delete "$branch" 2>/dev/null || echo "The branch $branch stays." >&2
    done
    rm -r "$replies"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

number=0
for agent; do
    number=$((number + 1))
    if [ -z "$panes" ]; then open="new -d -s $session"; else open="new-window -d -t $session -c ."; fi
    # shellcheck disable=SC2086 # $open is several words.
    pane=$(orca-tui $open --agent "${agent%%:*}" --account "${agent#*:}" --worktree "$session/$number")
    panes="$panes $pane"
done

for pane in $panes; do
    printf %s "$task" | orca-tui prompt -t "$pane" --wait --timeout 3600 - >"$replies/$pane" 2>&1 ||
        touch "$replies/failed" &
done
wait

for pane in $panes; do
    printf '== %s ==\n' "$1"
    cat "$replies/$pane"
    shift
done
[ ! -e "$replies/failed" ]
