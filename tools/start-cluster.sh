#!/bin/bash
# Starts a JobManager and a TaskManager on this machine, and returns when they take jobs.
set -euo pipefail
bin=$(dirname "$(realpath "$0")")
# shellcheck source=tools/cluster-functions.sh
source "$bin/../lib/skink/cluster-functions.sh"

start_timeout_s=30
options=("$@")

# start_daemon DAEMON: in a session of its own, so that it outlives the terminal.
start_daemon() {
    local file
    for file in "$folder/$1".{log,out}; do
        [[ ! -s $file ]] || mv "$file" "$file.1"
    done
    setsid "$bin/skink" "$1" "${options[@]}" </dev/null >"$folder/$1.out" 2>"$folder/$1.log" 9>&- &
    identify $! >"$folder/$1.pid" || true
}

cluster_status() {
    "$bin/skink" cluster status "${options[@]}" -Drest.connection-timeout="$1" 2>/dev/null || true
}

give_up() {
    stop_daemons
    tail -n 10 "$folder/$1.log" >&2
    fail "$2; see $folder/$1.log"
}

for option in "$@"; do
    if [[ $option != -D?* ]]; then
        echo "Usage: start-cluster.sh [-Dkey=value]..." >&2
        exit 2
    fi
done

enter_run_folder
if is_running jobmanager || is_running taskmanager; then
    fail "the cluster is running already, as process $pid; stop-cluster.sh ends it"
fi
# Its answers would pass for those of the new one.
if [[ -n $(cluster_status 200ms) ]]; then
    fail "another cluster answers at this address already; see \"skink cluster status\""
fi

start_daemon jobmanager
start_daemon taskmanager
deadline=$((SECONDS + start_timeout_s))
while true; do
    status=$(cluster_status 1s)
    is_running jobmanager || give_up jobmanager "the JobManager did not start"
    is_running taskmanager || give_up taskmanager "the TaskManager did not start"
    [[ $status != *$'\nTaskManager:'* ]] || break
    ((SECONDS < deadline)) || give_up taskmanager "the cluster is not ready after $start_timeout_s s"
    sleep 0.01
done
grep -E '^(Leader|TaskManager):' <<<"$status"
echo "The cluster is ready. Its logs are in $folder."
