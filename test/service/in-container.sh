#!/usr/bin/env bash
# Boots a throwaway Debian with a private network, and runs checks.sh in it under its own systemd.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/service/container.sh
make_tree bubblewrap,procps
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

boot 300 --bind-ro="$PWD"
grep -qx 'All passed.' "$tree/opt/check/log"
