#!/bin/bash
# Installs the committed package outside the checkout, from a tarball and from a git URL, and runs the main job on each.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$root"

tarball=$work/$(npm pack --silent --pack-destination "$work" | tail -n 1)
npx publint run "$tarball" --strict
npx attw "$tarball"

for source in "$tarball" "git+file://$root"; do
  cd "$(mktemp -d "$work/user-XXXX")"
  npm init --yes >/dev/null
  npm install --engine-strict --no-audit --no-fund "$source" @types/node@20
  npx --no keylane analyze "$root/examples/data/flights.csv.gz" --order-by tailnum --html report.html | grep tailnum >/dev/null
  npx --no keylane rehearse "$root/examples/data/flights.csv.gz" --key tailnum --partitions 12 --in-memory |
    grep 'none lost, none out of order'
  # The extension decides whether the same program compiles to `import` or to `require`.
  for extension in mts cts; do cp "$root/test/fixtures/installed-user.ts" "user.$extension"; done
  "$root/node_modules/.bin/tsc" --strict --module nodenext --types node user.mts user.cts
  grep -q 'require("keylane")' user.cjs
  node user.mjs
  node user.cjs
done
