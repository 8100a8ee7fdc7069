# shellcheck shell=bash
# The daemons of one role on this machine. A script sets `bin` and `role`, and may replace is_ready.
#
# An instance is named ROLE or ROLE-SUFFIX. Its files in the run folder are NAME.pid, NAME.status,
# which the daemon keeps, and NAME.start: its log folder, its working folder and its arguments.
: "${bin:?}" "${role:?}"
# shellcheck source=tools/cluster-functions.sh
source "$bin/../lib/skink/cluster-functions.sh"

start_timeout_s=60 stop_timeout_s=35
status_dead=1 status_stopped=3

# Sets `folder`. Each conf folder has its own, and so has each host, since homes may be shared.
enter_run_folder() {
    local state=/tmp/skink-$EUID name=cluster
    if [[ ${XDG_STATE_HOME-} == /* ]]; then
        state=$XDG_STATE_HOME/skink
    elif [[ ${HOME-} == /* && -d $HOME && -O $HOME ]]; then
        state=$HOME/.local/state/skink
    fi
    if [[ -n ${SKINK_CONF_DIR-} ]]; then
        name+=-$(cksum <<<"$SKINK_CONF_DIR" | cut -d' ' -f1)
    fi
    folder=$state/$name/$HOSTNAME
    (umask 077 && mkdir -p "$state")
    [[ $(stat -c %u "$state") == "$EUID" ]] || fail "folder \"$state\" belongs to another user" 4
    mkdir -p "$folder"
    exec 9>"$folder/$role.lock"
    flock 9
}

# identify PID: prints what tells a live process from any other that has had or will have its id.
identify() {
    local stat fields
    read -r stat 2>/dev/null <"/proc/$1/stat" || return
    read -ra fields <<<"${stat##*) }"
    [[ ${fields[0]-Z} != Z ]] && echo "$1 ${fields[19]} $(</proc/sys/kernel/random/boot_id)"
}

# is_running NAME: if so, sets `pid`.
is_running() {
    local recorded
    read -r recorded 2>/dev/null <"$folder/$1.pid" || return
    pid=${recorded%% *}
    [[ $pid =~ ^[0-9]+$ && $(identify "$pid") == "$recorded" ]]
}

# Sets `instances` to those that were started and not stopped, in the order of their suffixes.
list_instances() {
    local file
    mapfile -t instances < <(for file in "$folder/$role"{,-*}.pid; do
        [[ ! -e $file ]] || basename "$file" .pid
    done | sort -V)
}

# is_ready NAME: also sets `doing`, from what a Skink daemon has reported.
is_ready() {
    local stage=''
    read -r stage doing 2>/dev/null <"$folder/$1.status" || true
    [[ $stage == ready ]]
}

# run_as_owner_of PATH COMMAND...: replaces this process. Root becomes the owner of the path.
run_as_owner_of() {
    local user group home
    if ((EUID == 0)) && [[ -e $1 && ! -O $1 ]]; then
        IFS=: read -r user _ _ group _ home _ < <(getent passwd "$(stat -Lc %u "$1")") ||
            fail "\"$1\" belongs to no known user"
        exec env -u XDG_STATE_HOME HOME="$home" USER="$user" \
            setpriv --reuid="$user" --regid="$group" --init-groups "${@:2}"
    fi
    exec "${@:2}"
}

# ---- Starting ----

read_start_file() {
    mapfile -d '' -t recipe <"$folder/$1.start"
    log=${recipe[0]}/$1.log
}

# relaunch NAME: as it was last started. It has a session of its own, and outlives the terminal.
relaunch() {
    local file
    read_start_file "$1"
    mkdir -p "${recipe[0]}"
    for file in "${recipe[0]}/$1".{log,out}; do
        [[ ! -s $file ]] || mv "$file" "$file.1"
    done
    : >"$folder/$1.status"
    {
        cd "${recipe[1]}" || cd /
        SKINK_STATUS_FD=3 exec setsid "$bin/$role.sh" start-foreground "${recipe[@]:2}"
    } </dev/null >"${recipe[0]}/$1.out" 2>"$log" 3>"$folder/$1.status" 9>&- &
    identify $! >"$folder/$1.pid" || true
}

# launch NAME ARGUMENT...: unless it runs already.
launch() {
    if is_running "$1"; then
        echo "$1 is running already, as process $pid."
        return
    fi
    local logs=$folder
    [[ -z $log_dir ]] || logs=$log_dir/$HOSTNAME
    printf '%s\0' "$logs" "$PWD" "${@:2}" >"$folder/$1.start"
    relaunch "$1"
}

# await NAME...: until each is ready. One that is still waiting for its peers is left running.
await() {
    local name deadline=$((SECONDS + start_timeout_s))
    flock -u 9
    for name in "$@"; do
        read_start_file "$name"
        until is_running "$name" && is_ready "$name"; do
            if ! is_running "$name"; then
                tail -n 10 "$log" >&2
                flock 9
                is_running "$name" || rm -f "$folder/$name.pid"
                fail "$name did not start; see $log"
            fi
            ((SECONDS < deadline)) ||
                fail "$name is not ready after $start_timeout_s s, and keeps trying (${doing-}); see $log"
            sleep 0.02
        done
        echo "$name is ready (${doing-}); its log is $log"
    done
}

# ---- The actions that all roles have ----

# stop_instances NAME...: returns when they are gone.
stop_instances() {
    local name deadline=$((SECONDS + stop_timeout_s)) stopped=()
    for name in "$@"; do
        if is_running "$name"; then
            kill -TERM "$pid" 2>/dev/null || true
            kill -CONT "$pid" 2>/dev/null || true
            stopped+=("$name")
        fi
    done
    for name in "$@"; do
        while is_running "$name"; do
            ((SECONDS < deadline)) || kill -KILL "$pid" 2>/dev/null || true
            sleep 0.02
        done
        rm -f "$folder/$name.pid"
    done
    for name in "${stopped[@]}"; do
        echo "$name has stopped."
    done
}

stop_last() {
    local i
    for ((i = ${#instances[@]} - 1; i >= 0; i--)); do
        if is_running "${instances[i]}"; then
            stop_instances "${instances[i]}"
            return
        fi
    done
    stop_instances "${instances[@]}"
    echo "No $role is running."
}

restart_each() {
    local name
    for name in "${instances[@]}"; do
        flock 9
        stop_instances "$name"
        relaunch "$name"
        await "$name"
    done
}

show_status() {
    local name status=0
    if ((${#instances[@]} == 0)); then
        echo "No $role is running."
        return "$status_stopped"
    fi
    for name in "${instances[@]}"; do
        if is_running "$name"; then
            is_ready "$name" || true
            echo "$name is running as process $pid (${doing-})."
        else
            echo "$name has died."
            status=$status_dead
        fi
    done
    return "$status"
}

# common_action ACTION: returns only if the action is not one of these.
common_action() {
    local name
    [[ $# == 1 && $1 =~ ^(stop|stop-all|restart|status|revive)$ ]] || return 0
    enter_run_folder
    list_instances
    case $1 in
    stop) stop_last ;;
    stop-all) stop_instances "${instances[@]}" ;;
    status) show_status ;;
    restart)
        read_config
        ((${#instances[@]} > 0)) || exec "$0" start 9>&-
        restart_each
        ;;
    revive)
        for name in "${instances[@]}"; do
            is_running "$name" || relaunch "$name"
        done
        ;;
    esac
    exit
}
