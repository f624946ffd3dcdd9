# A throwaway Debian in $tree, with a private network and its own systemd. Source this file to use it.
# It needs root, systemd-container and debootstrap. ROOTFS names a tree to copy, and MIRROR a Debian mirror.
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
tree=$work/tree

# Takes the packages to add, with commas between them.
make_tree() {
  if [ -n "${ROOTFS:-}" ]; then
    cp -a "$ROOTFS" "$tree"
  else
    debootstrap --variant=minbase --include="systemd,dbus,curl,libstdc++6,$1" bookworm "$tree" ${MIRROR:-} >/dev/null
  fi
}

# Boots to check.service, and prints its log. Takes a limit in seconds, then more flags for systemd-nspawn.
boot() {
  # Nothing reads the console, so systemd would block if it showed its progress there.
  timeout "$1" systemd-nspawn --quiet --register=no --keep-unit --private-network --console=passive --directory="$tree" \
    "${@:2}" --boot -- systemd.unit=check.service systemd.show_status=false >/dev/null || true
  cat "$tree/opt/check/log"
}
