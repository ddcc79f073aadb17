#!/bin/sh
# Nothing is enabled: which stages run on this host is the administrator's choice.
set -e

if command -v systemd-sysusers >/dev/null; then
  systemd-sysusers qstream.conf
fi
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  # After an upgrade, what ran before runs the new binary. A failed restart must not fail the upgrade.
  systemctl try-restart qstream.service 'qstream-*.service' || true
fi
