# Completion of tomo's ops, flags and choices for bash. Where there are none, bash offers files.
# shellcheck shell=bash
_tomo() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} asked=() offer
    if ((COMP_CWORD > 1)); then
        asked=("${COMP_WORDS[1]}")
        if [[ $word != -* || ($before == --direction && $word != --*) ]]; then
            [[ $before == --* ]] || return 0
            asked+=("$before")
        fi
    fi
    COMPREPLY=()
    while IFS= read -r offer; do
        [[ $offer != "$word"* ]] || COMPREPLY+=("$offer")
    done < <("${COMP_WORDS[0]/#\~/$HOME}" --complete "${asked[@]}" 2>/dev/null)
}
complete -o default -F _tomo tomo
