#!/bin/bash
# Starts the daemons in masters and workers, and returns when they take jobs. See skink-scripts(8).
set -euo pipefail
bin=$(dirname "$(realpath "$0")")
# shellcheck source=tools/cluster-functions.sh
source "$bin/../lib/skink/cluster-functions.sh"

status_tries=100

start_jobmanagers() {
    local line
    if [[ $ha_type == none ]]; then
        "$bin/jobmanager.sh" start "$@"
        return
    fi
    for line in "${masters[@]}"; do
        # shellcheck disable=SC2086 # a host, and perhaps a port
        spawn_on "${line%% *}" jobmanager.sh start $line "$@"
    done
    join_hosts
}

start_taskmanagers() {
    local line host
    local -A counts=()
    for line in "${workers[@]}"; do
        host=${line%% *}
        counts[$host]=$((${counts[$host]-0} + 1))
    done
    for host in "${!counts[@]}"; do
        spawn_on "$host" taskmanager.sh start-up-to "${counts[$host]}" "$@"
    done
    join_hosts
}

are_definitions "$@" || usage "[-Dkey=value]..."
read_config "$@"
read_roster masters
masters=("${roster[@]}")
read_roster workers
workers=("${roster[@]}")

if [[ $ha_type == none ]]; then
    is_new=true
    ! "$bin/jobmanager.sh" status >/dev/null || is_new=false
    start_jobmanagers "$@"
    if ! start_taskmanagers "$@"; then
        ! $is_new || "$bin/stop-cluster.sh" >/dev/null || true
        fail "the cluster did not start"
    fi
else
    # One host that is down must not keep the others' jobs from resuming.
    start_jobmanagers "$@" || true
    start_taskmanagers "$@" || fail "not every daemon has started; the others keep running"
fi

# A TaskManager knows of its registration a moment before the leader does.
for ((i = 0; i < status_tries; i++)); do
    status=$("$bin/skink" cluster status "$@") || (($? == 1)) || fail "the daemons run, but no client can reach them"
    if (($(grep -c '^TaskManager:' <<<"$status") >= ${#workers[@]})); then
        echo "The cluster is ready."
        exit
    fi
    sleep 0.05
done
fail "the leader does not have ${#workers[@]} TaskManagers"
