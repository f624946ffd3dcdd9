# Runs as root inside the container that in-container.sh boots.
set -euo pipefail
trap 'echo "FAILED: $BASH_COMMAND"; journalctl --no-pager -n 40 -u pinion -u mcp-server' ERR
export PINION_DATA_DIR=/var/lib/pinion
# The sandbox may mount a /proc only where one can be seen whole, as on a real host. A container's is partly covered.
mkdir /opt/whole-proc
mount -t proc proc /opt/whole-proc

call() {
  curl -s localhost:8080 -H 'Content-Type: application/json' -H "Authorization: Bearer $token" \
    -d "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"$1\",\"arguments\":$2}}"
}
expect() {
  [[ $3 == *"$2"* ]] || { echo "$1: wanted $2, got $3"; false; }
  echo "ok: $1"
}
show() { systemctl show --value -p "$1" "$unit"; }

for unit in pinion mcp-server; do
  echo "== $unit"
  mkdir -p "/etc/systemd/system/$unit.service.d"
  printf '[Service]\nWatchdogSec=3\n' > "/etc/systemd/system/$unit.service.d/quick.conf"
  systemctl daemon-reload
  systemctl start "$unit"
  token=$(pinion token create "$unit" --rights basic,gateway,shell)
  expect 'Tcl, in a worker' '"4"' "$(call bin__tcl_execute '{"script":"after 50 {set x 4}; vwait x; set x"}')"
  expect 'TypeScript' '"4"' "$(call bin__js_execute '{"script":"return (2 as number) + 2"}')"
  expect 'unprivileged, and filtered' $'NoNewPrivs:\t1\nSeccomp:\t2' "$(cat "/proc/$(show MainPID)/status")"
  sleep 0.5
  expect 'a child is added' 'added with' "$(pinion mcp add child Child -- node /opt/check/unruly.mjs legacy)"
  expect 'a child answers' '"hi"' "$(call mcp__child__echo '{"text":"hi"}')"

  echo '{"allow-origin": "https://app.example"}' > /etc/pinion/config.json
  systemctl reload "$unit"
  sleep 4
  expect 'a reload' '"ok"' "$(curl -s -H 'Origin: https://app.example' localhost:8080/healthz)"
  rm /etc/pinion/config.json
  expect 'the watchdog is fed' 0 "$(show NRestarts)"
  kill -STOP "$(show MainPID)"
  for _ in {1..60}; do [[ $(show NRestarts) == 1 && $(show ActiveState) == active ]] && break; sleep 1; done
  expect 'a stalled server is restarted' '"hi"' "$(call echo '{"text":"hi"}')"

  cp /usr/local/lib/pinion/systemd/shell.conf "/etc/systemd/system/$unit.service.d/"
  printf '[Service]\nEnvironment=PINION_SHELL_ALLOW_HOST=127.0.0.1:8080\n' > "/etc/systemd/system/$unit.service.d/hosts.conf"
  systemctl daemon-reload
  systemctl restart "$unit"
  expect 'the shell' 'made\n[exit code 0' "$(call shell_run '{"command":"echo made > file; cat file"}')"
  expect 'its sandbox' '"0 bwrap\n' "$(call shell_run '{"command":"echo $(ls -A /var/lib/pinion/ | wc -l) $(cat /proc/1/comm)"}')"
  call shell_run '{"command":"echo shared > /tmp/note"}' > /dev/null
  expect 'one /tmp' 'shared' "$(call read_file '{"path":"/tmp/note"}')"
  expect 'an allowed host' 'ok' "$(call shell_run '{"command":"curl -s 127.0.0.1:8080/healthz"}')"
  expect 'another host' 'may not reach a.test:80' "$(call shell_run '{"command":"curl -s http://a.test"}')"
  expect 'the file tools' 'Successfully' "$(call write_file '{"path":"file","content":"new"}')"
  expect 'a confined child is added' 'added with' \
    "$(pinion mcp add kept Kept --confine --reach 127.0.0.1:8080 --scope credential --pin -- node /opt/check/prober.mjs)"
  expect 'its home' 'done' "$(call mcp__kept__write '{"path":"~/note"}')"
  expect 'not the data' 'ENOENT' "$(call mcp__kept__read '{"path":"/var/lib/pinion/servers/kept.json"}')"
  expect 'its host' 'ok' "$(call mcp__kept__fetch '{"url":"http://127.0.0.1:8080/healthz"}')"
  pinion mcp remove kept > /dev/null

  call bin__tcl_execute '{"script":"after 1500; list drained"}' > /tmp/drained &
  sleep 0.5
  systemctl stop "$unit"
  wait
  expect 'a stop drains' drained "$(cat /tmp/drained)"
  expect 'and is clean' success "$(show Result)"
done
echo 'All passed.'
