#!/usr/bin/env bash
# Usage: unshare --mount boot.sh DIR [OPTION OF SYSTEMD-NSPAWN]...
# Boots systemd in a container whose root is this host's, under an overlay in memory that is mounted on DIR.
# The container shares the caller's network. SIGTERM shuts it down, and nothing of it is left.
set -euo pipefail
dir=$1
root=$dir/root

mount -t tmpfs tmpfs "$dir"
mkdir "$dir"/{upper,work,root}
mount -t overlay -o "lowerdir=/,upperdir=$dir/upper,workdir=$dir/work" overlay "$root"

# None of the host's own services, mounts or qstream may come up in the container.
rm -rf "$root"/etc/{systemd/system,fstab,crypttab,qstream,pbs.conf} "$root/var/lib/qstream"
mkdir "$root/etc/systemd/system"
systemd-id128 new >"$root/etc/machine-id"
hostname >"$root/etc/hostname"

# systemd-nspawn keeps locks in /run.
mount -t tmpfs tmpfs /run

# The container gets a control group below ours, in the version 2 tree even if the host mounts the older ones.
# A fresh mount of that tree would reset the host's options for it.
mount --bind "$(findmnt --types cgroup2 --first-only --noheadings --output TARGET)" /sys/fs/cgroup
cgroup=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/$(basename "$dir")
mkdir "$cgroup"
trap 'find "$cgroup" -depth -type d -delete' EXIT

(
  echo "$BASHPID" >"$cgroup/cgroup.procs"
  export SYSTEMD_LOG_LEVEL=warning
  exec systemd-nspawn --quiet --directory "$root" --register=no --keep-unit --link-journal=no --resolv-conf=off \
    --console=read-only "${@:2}" --boot -- systemd.unit=basic.target
) &
trap 'kill $!; wait' TERM
wait
