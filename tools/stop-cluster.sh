#!/bin/bash
# Stops the daemons in masters and workers, and returns when they are gone. See skink-scripts(8).
set -euo pipefail
bin=$(dirname "$(realpath "$0")")
# shellcheck source=tools/cluster-functions.sh
source "$bin/../lib/skink/cluster-functions.sh"

(($# == 0)) || usage ""
read_roster masters
masters=("${roster[@]}")
read_roster workers

# TaskManagers go first, while there is a leader to take their jobs' last checkpoints.
status=0
said=$(
    stop_on taskmanager.sh localhost "${roster[@]}" || true
    stop_on jobmanager.sh localhost "${masters[@]}"
) || status=1
[[ -z $said ]] || echo "$said"
((status == 0)) || fail "not every host has stopped its daemons"
if [[ -n $said ]]; then
    echo "The cluster has stopped."
else
    echo "No cluster was running."
fi
