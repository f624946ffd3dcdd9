#!/bin/sh
# Installs the hosts, and runs conversations.ts with no network and an empty environment. Arguments go to `node --test`.
set -eu
hosts="${XDG_CACHE_HOME:-$HOME/.cache}/pinion/hosts"
path="$PWD/build/node-22/node_modules/.bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin"

for package in @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5; do
  folder="$hosts/$(basename "$package")"
  if [ ! -e "$folder/.installed" ]; then
    npm install --prefix "$folder" --no-audit --no-fund --loglevel=error "$package"
    touch "$folder/.installed"
  fi
  path="$folder/node_modules/.bin:$path"
done

# The namespace of processes ends whatever a host leaves running.
exec unshare --map-root-user --net --pid --mount-proc --kill-child env -i PATH="$path" \
  sh -c 'ip link set lo up && node --import tsx --test --test-reporter=spec "$@" test/hosts/conversations.ts' sh "$@"
