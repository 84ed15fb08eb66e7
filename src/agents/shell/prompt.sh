# Runs before each prompt of a bash or zsh pane, and so after the user's own files have had their say.
# shellcheck shell=bash disable=SC2154 # The variables are set by the lines that orca-tui writes above these.

# Puts the link of the CLI $1 ahead of any other program of its name, $2.
__orca_lead() {
    local link=$__orca_links/$1 rest=$PATH: folder
    while [ -n "$rest" ]; do
        folder=${rest%%:*}
        rest=${rest#*:}
        if [ -f "$folder/$2" ] && [ -x "$folder/$2" ]; then
            [ "$folder" = "$link" ] || PATH=$link:$PATH
            return
        fi
    done
}

# Points the variable $2 at the selected account's home, unless it is no longer what $3 says that we set it to.
__orca_point() {
    local home='' now ours
    eval "now=\${$2-} ours=\${$3-}"
    [ "$now" = "$ours" ] || return 0
    [ ! -r "$__orca_links/$1/home" ] || IFS= read -r home <"$__orca_links/$1/home"
    if [ -n "$home" ]; then export "$2=$home" "$3=$home"; else unset "$2" "$3"; fi
}

# $1 is the shell's name, and $2 changes when its aliases or functions do.
__orca_prompt() {
    __orca_each_cli
    if [ "$2" != "${__orca_definitions-never}" ]; then
        __orca_definitions=$2
        eval "$({ alias; typeset -f; } | "$__orca_binary" shell-init "$1" --paths)"
    fi
}
