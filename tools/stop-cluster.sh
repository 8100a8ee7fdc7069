#!/bin/bash
# Stops what start-cluster.sh has started, and returns when it is gone.
set -euo pipefail
bin=$(dirname "$(realpath "$0")")
# shellcheck source=tools/cluster-functions.sh
source "$bin/../lib/skink/cluster-functions.sh"

if (($# > 0)); then
    echo "Usage: stop-cluster.sh" >&2
    exit 2
fi

enter_run_folder
outcome="No cluster was running."
if is_running jobmanager || is_running taskmanager; then
    outcome="The cluster has stopped."
fi
stop_daemons
echo "$outcome"
