#!/bin/bash
# Flink's name for `skink yarn-session`. See skink-yarn(7).
exec "$(dirname "$(realpath "$0")")/skink" yarn-session "$@"
