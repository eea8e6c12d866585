# shellcheck shell=bash
# Completion for libprof. It asks the command itself, so it knows every subcommand, option and keyword.

# usage: _libprof_choices PROGRAM SUBCOMMAND OPTION PLACEHOLDER
_libprof_choices() {
    if [[ $2 == run ]]; then
        "$1" --settings | awk -F '\t' -v option="$3" 'index(" " $2 " ", " " option " ") { print $4 }'
    elif [[ $4 == FORMAT || $4 == KEY || $4 == KINDS ]]; then
        "$1" "$2" "$3" '?' 2>&1 </dev/null | sed -n 's/,//g; s/.*The choices are: //p'
    fi
}

# Prints each spelling of each option, with the placeholder of its value if it takes one.
_libprof_options() {
    "$1" "$2" --help 2>/dev/null | sed -nE 's/^  (-[a-z], )?(--[a-z-]+)( [^ ]+)?.*/\2\3\n\1\3/p' |
        sed -nE 's/, //; /^-/p'
}

_libprof() {
    local program=${1/#\~\//$HOME/} word=${2#=} subcommand=${COMP_WORDS[1]} option placeholder pending="" i
    local -A placeholders=([--help]="")
    if ((COMP_CWORD == 1)) || [[ $subcommand == help ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$("$program" --help | awk '/^  [a-z]/ { print $1 }') --help --version" \
            -- "$word")
        return
    fi
    while read -r option placeholder; do
        placeholders[$option]=$placeholder
    done < <(_libprof_options "$program" "$subcommand")

    # The shell splits --option=value in three.
    local has_operand=false
    for ((i = 2; i < COMP_CWORD; i++)); do
        option=${COMP_WORDS[i]}
        if [[ -n $pending ]]; then
            [[ $option == = ]] || pending=""
        elif [[ $option == -?* && -n ${placeholders[$option]:-} ]]; then
            pending=$option
        elif [[ $option != -* ]]; then
            has_operand=true
            [[ $subcommand == run ]] && return
        fi
    done

    if [[ -n $pending ]]; then
        local head=${word%"${word##*[,+!]}"}
        mapfile -t COMPREPLY < <(compgen -P "$head" -W \
            "$(_libprof_choices "$program" "$subcommand" "$pending" "${placeholders[$pending]}")" -- "${word#"$head"}")
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${!placeholders[*]}" -- "$word")
    elif [[ $subcommand == run || $subcommand == list ]] && [[ $word != */* ]] && ! $has_operand; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
}

complete -o default -F _libprof libprof
