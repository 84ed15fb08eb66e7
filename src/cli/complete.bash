# Completes orca-tui in bash, which cuts words at ":" and "=". They are put together again for the question.
# shellcheck shell=bash
_orca_tui() {
    local line=${COMP_LINE:0:COMP_POINT} words=() word='' piece rest index
    for ((index = 0; index <= COMP_CWORD; index++)); do
        rest=${line#"${line%%[![:space:]]*}"}
        if ((index > 0)) && [[ $rest != "$line" ]]; then
            words+=("$word")
            word=''
        fi
        if ((index < COMP_CWORD)); then piece=${COMP_WORDS[index]}; else piece=$rest; fi
        word+=$piece
        line=${rest#"$piece"}
    done
    word=${word#[\"\']}
    IFS=$'\v' read -r -d '' -a COMPREPLY < <(
        _CLAP_IFS=$'\v' _CLAP_COMPLETE_INDEX=${#words[@]} _CLAP_COMPLETE_COMP_TYPE=$COMP_TYPE \
            _CLAP_COMPLETE_SPACE=false ORCA_COMPLETE=bash orca-tui -- "${words[@]}" "$word"
    )
    # bash replaces only $2, the part after the last cut.
    COMPREPLY=("${COMPREPLY[@]#"${word%"$2"}"}")
    if [[ ${COMPREPLY[0]-} == *[=/] ]]; then
        compopt -o nospace 2>/dev/null
    fi
}
complete -o bashdefault -F _orca_tui orca-tui
