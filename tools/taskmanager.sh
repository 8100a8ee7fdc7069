#!/bin/bash
# Starts and stops the TaskManagers of this machine. See skink-scripts(8).
set -euo pipefail
bin=$(dirname "$(realpath "$0")") role=taskmanager
# shellcheck source=tools/daemon-functions.sh
source "$bin/../lib/skink/daemon-functions.sh"

synopsis="start|start-foreground|start-up-to COUNT [-Dkey=value]... | stop|stop-all|restart|status|revive"

name_of() {
    if (($1 == 1)); then echo taskmanager; else echo "taskmanager-$1"; fi
}

common_action "$@"
action=${1-} count='' names=()
if [[ $action == start-up-to && ${2-} =~ ^[1-9][0-9]*$ ]]; then
    count=$2
    shift
elif [[ $action != start && $action != start-foreground ]]; then
    usage "$synopsis"
fi
shift
are_definitions "$@" || usage "$synopsis"
read_config "$@"

if [[ $action == start-foreground ]]; then
    run_as_owner_of "$secret_file" "$bin/skink" taskmanager "$@"
fi
enter_run_folder
if [[ -n $count ]]; then
    for ((i = 1; i <= count; i++)); do
        names+=("$(name_of "$i")")
    done
else # as in Flink, each start adds one
    i=1
    while is_running "$(name_of "$i")"; do
        i=$((i + 1))
    done
    names=("$(name_of "$i")")
fi
for name in "${names[@]}"; do
    launch "$name" "$@"
done
await "${names[@]}"
