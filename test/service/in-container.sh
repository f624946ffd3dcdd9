#!/usr/bin/env bash
# Boots a throwaway Debian with a private network, and runs checks.sh in it under its own systemd.
# It needs root, systemd-container and debootstrap. ROOTFS names a tree to copy, and MIRROR a Debian mirror.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
tree=$work/tree

if [ -n "${ROOTFS:-}" ]; then
  cp -a "$ROOTFS" "$tree"
else
  debootstrap --variant=minbase --include=systemd,dbus,bubblewrap,curl,libstdc++6,procps bookworm "$tree" ${MIRROR:-} >/dev/null
fi
node=$(node -p process.execPath)
install -D "$node" "$tree$node"
make -s install DESTDIR="$tree"
make -s service
mv mcp-server.service "$tree/etc/systemd/system/"
install -D -t "$tree/opt/check" test/service/checks.sh test/gateway/children/{wire,unruly,prober}.mjs
cat > "$tree/etc/systemd/system/check.service" <<END
[Unit]
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
ExecStart=/bin/bash /opt/check/checks.sh
StandardOutput=file:/opt/check/log
END

timeout 300 systemd-nspawn --quiet --register=no --keep-unit --private-network --console=passive --directory="$tree" \
  --bind-ro="$PWD" --boot -- systemd.unit=check.service systemd.show_status=false >/dev/null || true
cat "$tree/opt/check/log"
grep -qx 'All passed.' "$tree/opt/check/log"
