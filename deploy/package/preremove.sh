#!/bin/sh
set -e

# dpkg says "remove" and rpm says 0 when this is not an upgrade.
case $1 in
remove | 0) ;;
*) exit 0 ;;
esac
if [ -d /run/systemd/system ]; then
  systemctl stop qstream-prices.service
  systemctl disable --now qstream.service qstream-produce.service qstream-process.service \
    qstream-sink-opensearch.service qstream-sink-qalter.service qstream-serve.service qstream-prices.timer
fi
