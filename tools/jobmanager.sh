#!/bin/bash
# Starts and stops the JobManagers of this machine. See skink-scripts(8).
set -euo pipefail
bin=$(dirname "$(realpath "$0")") role=jobmanager
# shellcheck source=tools/daemon-functions.sh
source "$bin/../lib/skink/daemon-functions.sh"

synopsis="start|start-foreground [HOST [REST-PORT]] [-Dkey=value]... | stop|stop-all|restart|status|revive"

common_action "$@"
action=${1-} name=jobmanager options=()
[[ $action == start || $action == start-foreground ]] || usage "$synopsis"
shift
if [[ ${1--} != -* ]]; then
    options+=("-Djobmanager.rpc.address=$1")
    shift
fi
if [[ ${1-} =~ ^[0-9]+$ ]]; then
    name+=-$1
    options+=("-Drest.port=$1")
    shift
fi
are_definitions "$@" || usage "$synopsis"
options+=("$@")
read_config "${options[@]}"

if [[ $action == start-foreground ]]; then
    run_as_owner_of "$secret_file" "$bin/skink" jobmanager "${options[@]}"
fi
enter_run_folder
launch "$name" "${options[@]}"
await "$name"
