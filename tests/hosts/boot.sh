#!/bin/bash
# boot.sh NAME: a bare host with Skink installed, and sshd as its first process. It runs in mount,
# process and host name namespaces of its own.
set -euo pipefail
umask 022

echo "$1" >/proc/sys/kernel/hostname
mkdir -p "$1"/{conf,root,home}
cp -a ssh "$1/root/.ssh"
cp /run/site/skink/etc/skink/config.yaml "$1/conf"
chown skink:skink "$1/home"
mount --bind "$1/conf" /run/site/skink/etc/skink
mount --bind "$1/root" /run/site/root
mount --bind "$1/home" /run/site/home

# As on Debian, its own name means loopback to it.
sed "s/.* $1\$/127.0.1.1 $1/" /etc/hosts >"$1/hosts"
mount --bind "$1/hosts" /etc/hosts

exec "$(command -v sshd)" -D -e -f sshd_config
