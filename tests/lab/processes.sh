# shellcheck shell=bash
# The lab's daemons. Each is recorded with its start time, so that a reused pid is never signalled.

start_time() {
    local stat fields
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 1
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]} != Z ]] && echo "${fields[19]}"
}

pid_of() {
    local pid since
    { read -r pid since <"$RUN/pids/$1"; } 2>/dev/null || return 1
    [[ $(start_time "$pid") == "$since" ]] && echo "$pid"
}

running() { pid_of "$1" >/dev/null; }

# recorded PREFIX: the names of the recorded processes that begin with PREFIX.
recorded() {
    local file
    for file in "$RUN/pids/$1"*; do
        if [[ -e $file ]]; then echo "${file##*/}"; fi
    done
}

# start NAME COMMAND...: run a daemon in the lab, as a process group of its own.
start() {
    local name=$1
    shift
    setsid env -i -C / PATH="$SYSTEM_PATH" LANG=C.UTF-8 CLOUNI_LAB_DIR="$STATE" \
        nsenter --net="/run/netns/$NETNS" "$@" </dev/null >"$LOG/$name.log" 2>&1 9>&- &
    echo "$! $(start_time $!)" >"$RUN/pids/$name"
    disown
}

# stop NAME [SIGNAL]: the data is disposable, so the default signal is KILL.
stop() {
    local pid tries=0
    if pid=$(pid_of "$1"); then
        kill -s "${2:-KILL}" -- "-$pid" 2>/dev/null || kill -s "${2:-KILL}" "$pid" || true
        while [[ $(ps -o state= --pid "$pid" --sid "$pid") == *[RSD]* ]] && ((tries++ < 600)); do
            sleep 0.05
        done
    fi
    rm -f "$RUN/pids/$1"
}

stop_all() {
    local name
    for name in $(recorded "$1"); do stop "$name"; done
}

# await NAME COMMAND...: wait until COMMAND succeeds; fail if NAME dies first.
await() {
    local name=$1 deadline=$((SECONDS + 150))
    shift
    until "$@" >/dev/null 2>&1; do
        if ! running "$name" || ((SECONDS > deadline)); then
            tail -n 20 "$LOG/$name.log" >&2
            die "$name did not start; see $LOG/$name.log"
        fi
        sleep 0.2
    done
}
