#!/usr/bin/env bash
# Runs the commands of docs/team.md as typed, in a clean clone of HEAD, in a throwaway Debian with a private network.
set -euo pipefail
cd "$(dirname "$0")/../.."
source test/service/container.sh
make_tree sudo,make,nginx,openssl

# What the page asks of the reader: a system-wide Node, an account with sudo, and a clone.
install -D "$(node -p process.execPath)" "$tree/usr/bin/node"
mkdir -p "$tree/usr/lib/node_modules" "$tree/opt/check"
cp -a "$(dirname "$(realpath "$(command -v npm)")")/.." "$tree/usr/lib/node_modules/npm"
for command in npm npx; do ln -sf "../lib/node_modules/npm/bin/$command-cli.js" "$tree/usr/bin/$command"; done
chroot "$tree" /usr/sbin/useradd --create-home reader
echo 'reader ALL=(ALL) NOPASSWD: ALL' > "$tree/etc/sudoers.d/reader"
home=$tree/home/reader
git clone --quiet . "$home/pinion"

# The container has no network, so npm's packages and the compiled Tcl come from this machine's caches.
cp -a "$(npm config get cache)" "$home/.npm"
npm install --silent --global --prefix "$work/primed" --cache "$home/.npm" @modelcontextprotocol/server-filesystem
(cd "$home/pinion" && npm ci --silent --include=dev --ignore-scripts --no-audit --cache "$home/.npm" && rm -r node_modules)
printf 'offline=true\ncache=/home/reader/.npm\n' | tee "$home/.npmrc" > "$tree/root/.npmrc"
mkdir -p "$home/.cache/pinion"
cp -a "${XDG_CACHE_HOME:-$HOME/.cache}"/pinion/tcl-* "$home/.cache/pinion"
chroot "$tree" chown -R reader: /home/reader

steps=$tree/opt/check/steps.sh
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$home/pinion/docs/team.md" > "$steps"
echo "echo 'All steps ran.'" >> "$steps"
cat > "$tree/etc/systemd/system/check.service" <<END
[Unit]
SuccessAction=poweroff-force
FailureAction=poweroff-force
[Service]
Type=oneshot
User=reader
WorkingDirectory=/home/reader/pinion
Environment=FETCH_UWS=no
ExecStart=/bin/bash -e -o pipefail /opt/check/steps.sh
ExecStopPost=+/bin/journalctl --unit=pinion --no-pager
StandardOutput=append:/opt/check/log
END

boot 900

# Each `# =>` line of the page must be in the output, in order.
rest=$(cat "$tree/opt/check/log")
while read -r shown; do
  [[ $rest == *"$shown"* ]] || { echo "Not printed: $shown"; exit 1; }
  rest=${rest#*"$shown"}
done < <(sed -n 's/^# => //p' "$steps"; echo 'All steps ran.')
echo 'All passed.'
