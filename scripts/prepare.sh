#!/bin/sh
# npm runs this to build the package: in a checkout, or in a temporary clone when it installs from git.
set -eu

install_here() {
  npm ci --global=false --location=project --prefix . --ignore-scripts --no-audit --no-fund "$@" >&2
}

# To prepare a clone, npm runs a second `npm install` in it. Under --global that one inherits the flag, so in place of
# installing the build's tools it links the clone over the folder that the first is filling. This puts the folder back,
# with the dependencies that were in it. The first npm then runs this script again, to build.
destination="${npm_config_global_prefix:-}/lib/node_modules/${npm_package_name:-}"
if [ -n "${_PACOTE_NO_PREPARE_:-}" ] && [ -L "$destination" ] && [ "$(realpath "$destination")" = "$(pwd -P)" ]; then
  rm "$destination"
  mkdir "$destination"
  NODE_ENV=production npm_config_include= install_here --omit=dev
  cp -R node_modules "$destination"
  exit
fi

[ -d node_modules/tsx ] || install_here --include=dev
node --import tsx scripts/build.ts
