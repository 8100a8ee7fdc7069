#!/bin/bash
# prepare.sh PREFIX NAME=ADDRESS...: makes the world that the hosts share, in the current folder and
# in the test's own mount namespace. Nothing outside those changes.
set -euo pipefail
prefix=$1
shift
umask 022

mount -t tmpfs -o mode=755 none /run
mkdir -p /run/sshd /run/site/{skink,original,shared,root,home} etc shared
mount --bind "$prefix" /run/site/skink
mount --bind "$prefix" /run/site/original
mount --bind shared /run/site/shared
cp "$(dirname "$0")/../support/leaks.supp" /run/site

cat >etc/passwd <<END
root:*:0:0::/run/site/root:/bin/sh
sshd:*:901:901::/run/sshd:/usr/sbin/nologin
skink:*:902:902::/run/site/home:/bin/sh
END
printf '%s\n' root:x:0: sshd:x:901: skink:x:902: >etc/group
printf '%s: files\n' passwd group shadow hosts >etc/nsswitch.conf
: >etc/shadow
echo "127.0.0.1 localhost" >etc/hosts
for host in "$@"; do
    echo "${host#*=} ${host%=*}" >>etc/hosts
done
for file in etc/*; do
    mount --bind "$file" "/$file"
done

# Only names are in known_hosts, as on most machines.
mkdir -m 700 ssh
ssh-keygen -q -t ed25519 -N '' -f ssh/id_ed25519
ssh-keygen -q -t ed25519 -N '' -f host-key
cp ssh/id_ed25519.pub ssh/authorized_keys
for host in "$@"; do
    echo "${host%=*} $(<host-key.pub)" >>ssh/known_hosts
done
cp -a ssh /run/site/root/.ssh
cat >sshd_config <<END
HostKey "$PWD/host-key"
PidFile none
StrictModes no
PasswordAuthentication no
KexAlgorithms curve25519-sha256
SetEnv PATH=/run/site/skink/bin:$(dirname "$(realpath "$(command -v java)")"):/usr/bin:/bin:/usr/sbin:/sbin \
    "JAVA_TOOL_OPTIONS=-Xmx128m -XX:TieredStopAtLevel=1 -Dzookeeper.forceSync=no -Dzookeeper.preAllocSize=1024" \
    LSAN_OPTIONS=suppressions=/run/site/leaks.supp:print_suppressions=0
END
