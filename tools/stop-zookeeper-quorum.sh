#!/bin/bash
# Stops the ZooKeeper servers in zoo.cfg, and returns when they are gone. See skink-scripts(8).
set -euo pipefail
bin=$(dirname "$(realpath "$0")")
# shellcheck source=tools/cluster-functions.sh
source "$bin/../lib/skink/cluster-functions.sh"

(($# == 0)) || usage ""
read_config
read_zookeepers
stop_on zookeeper.sh "${zoo_hosts[@]}" || fail "not every host has stopped its server"
echo "ZooKeeper has stopped."
