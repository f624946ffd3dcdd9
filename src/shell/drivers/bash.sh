# Sets up an interactive bash; see ../dialects.ts. The shell's own output is discarded, so its prompts and traces are
# never seen. Descriptor 250 is the terminal, which each command gets while it runs.
exec 250<>/dev/tty >/dev/null 2>&1
unset HISTFILE
__pinion_last=0

# Restores the last exit code as $?, and set -e if __pinion_abort turned it off.
__pinion_begin() {
    __pinion_status=
    if [[ ${__pinion_errexit-} ]]; then
        __pinion_errexit=
        builtin set -e
    fi
    builtin return "${__pinion_last-0}"
}

# Prints the marker ($1), the command's serial number ($2), its exit code and the directory.
__pinion_report() {
    __pinion_last=${__pinion_status:-$?}
    __pinion_status=$__pinion_last
    builtin printf '%s%s %s %s\0' "$1" "$2" "$__pinion_last" "${PWD-}" >&250
}

__pinion_discard_input() {
    while builtin read -r -N 1024 -t 0.02 _ <&250; do builtin :; done
}

# Under set -e, a failure ends the command as an interrupt would, where it would otherwise end the shell.
__pinion_abort() {
    [[ $- == *e* && $BASHPID == "$$" ]] || builtin return 0
    __pinion_status=$1
    __pinion_errexit=1
    builtin set +e
    builtin kill -INT $$
    # bash acts on the signal when it starts another command.
    builtin :
}

set -E
trap '{ \__pinion_abort $?; } 2>/dev/null' ERR
readonly -f __pinion_begin __pinion_report __pinion_discard_input __pinion_abort
