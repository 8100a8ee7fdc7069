# shellcheck shell=bash
# What start-cluster.sh and stop-cluster.sh share. A daemon is named by its verb.

stop_timeout_s=35

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# enter_run_folder: sets `folder`, which holds the pid files and logs of the cluster of this conf
# folder, and keeps other runs of these scripts out of it.
enter_run_folder() {
    local state=/tmp/skink-$EUID name=cluster
    if [[ ${XDG_STATE_HOME-} == /* ]]; then
        state=$XDG_STATE_HOME/skink
    elif [[ ${HOME-} == /* && -d $HOME && -O $HOME ]]; then
        state=$HOME/.local/state/skink
    fi
    if [[ -n ${SKINK_CONF_DIR-} ]]; then
        name+=-$(realpath -m "$SKINK_CONF_DIR" | cksum | cut -d' ' -f1)
    fi
    folder=$state/$name
    (umask 077 && mkdir -p "$state")
    [[ $(stat -c %u "$state") == "$EUID" ]] || fail "folder \"$state\" belongs to another user"
    mkdir -p "$folder"
    exec 9>"$folder/lock"
    flock 9
}

# identify PID: prints what tells a live process from any other that has had or will have its id.
identify() {
    local stat fields
    read -r stat 2>/dev/null <"/proc/$1/stat" || return
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]-Z} != Z ]] && echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# is_running DAEMON: if so, sets `pid`.
is_running() {
    local recorded
    [[ -s $folder/$1.pid ]] || return
    recorded=$(<"$folder/$1.pid")
    pid=${recorded%% *}
    [[ $pid =~ ^[0-9]+$ && $(identify "$pid") == "$recorded" ]]
}

# stop_daemon DAEMON: returns when it is gone.
stop_daemon() {
    local pid deadline=$((SECONDS + stop_timeout_s))
    if is_running "$1"; then
        kill -TERM "$pid" 2>/dev/null || true
    fi
    while is_running "$1"; do
        if ((SECONDS >= deadline)); then
            kill -KILL "$pid" 2>/dev/null || true
        fi
        sleep 0.01
    done
    rm -f "$folder/$1.pid"
}

# The TaskManager goes first, while there is a leader to take its jobs' last checkpoints.
stop_daemons() {
    stop_daemon taskmanager
    stop_daemon jobmanager
}
