# shellcheck shell=sh
# What `skink drill --live` runs on a host, as the user of the daemon or as root:
#
#     sh -s -- kill|stop|freeze|wake|find jobmanager|taskmanager|worker|zookeeper PORT
#
# It acts only on the one process that listens on the port, and only if that has the role. A worker
# is the canary's, below the TaskManager that listens there. Status 3 means that there is none.
set -eu
action=$1 role=$2 port=$3

refuse() {
    echo "$2"
    exit "$1"
}

children_of() {
    cat /proc/"$1"/task/*/children 2>/dev/null || true
}

is_running() {
    grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

sockets=$(ss -Hltnp "sport = :$port")
[ -n "$sockets" ] || refuse 3 "nothing listens on port $port"
daemon=$(echo "$sockets" | grep -o 'pid=[0-9]*' | cut -d= -f2 | sort -u)
case $daemon in
'') refuse 1 "the process on port $port belongs to another user" ;;
*[!0-9]*) refuse 1 "several processes listen on port $port" ;;
esac

case $role in
zookeeper) word='org\.apache\.zookeeper\.server\..*' ;;
worker) word=taskmanager ;;
*) word=$role ;;
esac
tr '\0' '\n' <"/proc/$daemon/cmdline" | grep -qx "$word" ||
    refuse 1 "process $daemon on port $port is no $role"

victim=$daemon
if [ "$role" = worker ]; then
    victim=
    for child in $(children_of "$daemon"); do
        if grep -qsx skink-canary "/proc/$child/comm" && is_running "$child"; then
            victim=$child
        fi
    done
    [ -n "$victim" ] || refuse 3 "the TaskManager on port $port runs no worker of the canary"
fi

case $action in
kill) kill -KILL "$victim" ;;
stop) kill -TERM "$victim" ;;
freeze | wake)
    signal=STOP
    [ "$action" = freeze ] || signal=CONT
    for child in $(children_of "$victim"); do
        kill "-$signal" "$child" 2>/dev/null || true
    done
    kill "-$signal" "$victim"
    ;;
esac

if [ "$action" = kill ] || [ "$action" = stop ]; then
    tenths=0
    while is_running "$victim"; do
        [ $((tenths += 1)) -le 600 ] || refuse 1 "process $victim has not ended after 60 s"
        sleep 0.1
    done
fi
