#!/bin/bash
# Starts the ZooKeeper servers in zoo.cfg, and returns when they serve. See skink-scripts(8).
set -euo pipefail
bin=$(dirname "$(realpath "$0")")
# shellcheck source=tools/cluster-functions.sh
source "$bin/../lib/skink/cluster-functions.sh"

(($# == 0)) || usage ""
read_config
read_zookeepers
hosts_at_once=${#zoo_hosts[@]} # each waits for the others
for id in "${!zoo_hosts[@]}"; do
    spawn_on "${zoo_hosts[id]}" zookeeper.sh start-in-quorum "$id"
done
join_hosts || fail "not every server has started; the others keep running"
echo "ZooKeeper is ready."
