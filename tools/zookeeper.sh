#!/bin/bash
# Starts and stops this machine's ZooKeeper servers of zoo.cfg. See skink-scripts(8).
set -euo pipefail
bin=$(dirname "$(realpath "$0")") role=zookeeper
# shellcheck source=tools/daemon-functions.sh
source "$bin/../lib/skink/daemon-functions.sh"

synopsis="start|start-in-quorum|start-foreground [ID] | stop|stop-all|restart|status|revive"
debian_jars=/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar
needs_quorum=false

# ask ID: prints what the server says of itself. It fails if nothing listens.
ask() {
    # shellcheck disable=SC2016
    timeout 2 bash -c 'exec 3<>"/dev/tcp/$0/$1" && echo srvr >&3 && cat <&3' \
        "${zoo_hosts[$1]}" "${zoo_ports[$1]}" 2>/dev/null
}

# One server alone cannot serve, so `start` waits only until it answers.
is_ready() {
    local answer
    [[ -n ${zoo_cfg-} ]] || { read_config && read_zookeepers; }
    answer=$(ask "${1#zookeeper-}") || true
    if [[ $answer =~ Mode:\ ([a-z-]+) ]]; then
        doing=${BASH_REMATCH[1]}
    elif [[ -n $answer ]] && ! $needs_quorum; then
        doing="waiting for a quorum"
    else
        doing="not serving"
        sleep 0.1
        return 1
    fi
}

find_own_id() {
    local id
    for id in "${!zoo_hosts[@]}"; do
        if "$bin/skink" host owns "${zoo_hosts[id]}"; then
            echo "$id"
            return
        fi
    done
    fail "no server in \"$zoo_cfg\" is this machine" "$exit_not_configured"
}

# A server tells the others its address as it resolves it, and on Debian that is 127.0.1.1.
write_running_cfg() {
    local host
    host=$("$bin/skink" host address "${zoo_hosts[$1]}" "${zoo_hosts[@]}")
    [[ $host != *:* ]] || host="[$host]"
    sed -E "s/^(server\.0*$1 *= *)(\[[^]]*\]|[^:]*)/\1$host/" "$zoo_cfg"
    printf '\ndataDir=%s\n' "$PWD"
}

# Each server has a folder of its own in dataDir, unless dataDir holds one server's data already.
serve() {
    local data
    data=$(sed -n 's/^dataDir *= *//p' "$zoo_cfg" | tail -n 1 | tr -d '\r')
    [[ $data == /* ]] || fail "\"$zoo_cfg\" has no absolute dataDir" "$exit_not_configured"
    if ((EUID == 0)) && [[ -e $data && ! -O $data ]]; then
        run_as_owner_of "$data" "$bin/zookeeper.sh" start-foreground "$1"
    fi
    [[ -d $data/version-2 ]] || data+=/server-$1
    mkdir -p "$data"
    cd "$data"
    [[ -s myid ]] || echo "$1" >myid
    [[ $(<myid) == "$1" ]] || fail "\"$data\" has the data of another server" "$exit_not_configured"
    write_running_cfg "$1" >running.cfg
    exec java -XX:+UseSerialGC -XX:+ExitOnOutOfMemoryError -XX:-UsePerfData \
        -Dzookeeper.jmx.log4j.disable=true -cp "${ZOOKEEPER_CLASSPATH:-$debian_jars}" \
        org.apache.zookeeper.server.quorum.QuorumPeerMain "$data/running.cfg"
}

common_action "$@"
[[ $# -le 2 && ${1-} =~ ^start(-in-quorum|-foreground)?$ && ${2-1} =~ ^[1-9][0-9]*$ ]] || usage "$synopsis"
read_config
read_zookeepers
id=${2-$(find_own_id)}
[[ -n ${zoo_hosts[id]-} ]] || fail "\"$zoo_cfg\" has no server.$id" "$exit_not_configured"
if ! command -v java >/dev/null || [[ -z ${ZOOKEEPER_CLASSPATH-} && ! -r ${debian_jars%%:*} ]]; then
    fail "install the package zookeeper, or Java with the server's jars in ZOOKEEPER_CLASSPATH" \
        "$exit_not_installed"
fi

[[ $1 != start-foreground ]] || serve "$id"
[[ $1 != start-in-quorum ]] || needs_quorum=true
enter_run_folder
# Another's answers would pass for those of the new one.
if ! is_running "zookeeper-$id" && [[ -n $(ask "$id") ]]; then
    fail "another ZooKeeper answers on port ${zoo_ports[id]}"
fi
launch "zookeeper-$id" "$id"
await "zookeeper-$id"
