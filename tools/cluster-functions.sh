# shellcheck shell=bash
# What the init scripts share. Each sets `bin` first. Exit codes are those of the LSB.
: "${bin:?}"

exit_usage=2 exit_not_installed=5 exit_not_configured=6
hosts_at_once=32

if [[ -n ${SKINK_CONF_DIR-} ]]; then
    SKINK_CONF_DIR=$(realpath -m "$SKINK_CONF_DIR")
fi

# fail MESSAGE [STATUS]
fail() {
    echo "${0##*/}: $1" >&2
    exit "${2-1}"
}

usage() {
    echo "Usage: ${0##*/} $1" >&2
    exit "$exit_usage"
}

[[ -x $bin/skink ]] || fail "there is no \"$bin/skink\"" "$exit_not_installed"

are_definitions() {
    local word
    for word in "$@"; do
        [[ $word == -D?* ]] || return 1
    done
}

# read_config [-Dkey=value]...: sets conf_folder, ha_type, log_dir and secret_file.
# shellcheck disable=SC2034,SC2120
read_config() {
    local text facts
    text=$("$bin/skink" host facts "$@") || exit "$exit_not_configured"
    mapfile -t facts <<<"$text"
    conf_folder=${facts[0]} ha_type=${facts[1]} log_dir=${facts[2]-} secret_file=${facts[3]-}
}

# read_roster masters|workers: sets `roster` to its lines, each "HOST [PORT]".
# shellcheck disable=SC2034
read_roster() {
    local text
    text=$("$bin/skink" host list "$1") || exit "$exit_not_configured"
    mapfile -t roster <<<"${text:-localhost }"
}

# read_zookeepers: sets zoo_cfg, and the arrays zoo_hosts and zoo_ports, by the servers' ids.
read_zookeepers() {
    local line port=2181 id
    local server='^server\.([0-9]+) *= *(\[([^]]+)\]|([^: ]+))[^;]*(;(.*:)?([0-9]+))?'
    zoo_cfg=$conf_folder/zoo.cfg zoo_hosts=() zoo_ports=()
    [[ -r $zoo_cfg ]] ||
        fail "cannot read \"$zoo_cfg\"; \"skink cluster init --zoo-cfg\" writes it" "$exit_not_configured"
    while read -r line || [[ -n $line ]]; do
        if [[ $line =~ $server ]]; then
            id=$((10#${BASH_REMATCH[1]}))
            zoo_hosts[id]=${BASH_REMATCH[3]}${BASH_REMATCH[4]} zoo_ports[id]=${BASH_REMATCH[7]}
        elif [[ $line =~ ^clientPort\ *=\ *([0-9]+) ]]; then
            port=${BASH_REMATCH[1]}
        fi
    done <"$zoo_cfg"
    ((${#zoo_hosts[@]} > 0)) || fail "\"$zoo_cfg\" has no line server.ID=HOST:..." "$exit_not_configured"
    for id in "${!zoo_ports[@]}"; do
        : "${zoo_ports[id]:=$port}"
    done
}

# ---- Other hosts ----

spawned=()
failed=0

join_hosts() {
    local pid
    for pid in "${spawned[@]}"; do
        wait "$pid" || failed=1
    done
    spawned=()
    return "$failed"
}

run_labelled() {
    local label="$1: "
    [[ $1 != localhost ]] || label=
    { "$bin/skink" host run "$1" "$bin/$2" "${@:3}" </dev/null 2>&1 >&3 3>&- |
        sed -u "s/^/$label/" >&2 3>&-; } 3>&1 | sed -u "s/^/$label/"
}

# spawn_on HOST SCRIPT WORD...: in the background, until join_hosts. After a failure `failed` is 1.
spawn_on() {
    ((${#spawned[@]} < hosts_at_once)) || join_hosts || true
    run_labelled "$@" &
    spawned+=($!)
}

# stop_on SCRIPT LINE...: stops all daemons of a script on each host that starts a line.
stop_on() {
    local line
    local -A seen=()
    for line in "${@:2}"; do
        [[ -n ${seen[${line%% *}]-} ]] || spawn_on "${line%% *}" "$1" stop-all
        seen[${line%% *}]=1
    done
    join_hosts
}
