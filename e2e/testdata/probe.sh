#!/usr/bin/env bash
# Tries each place that untrusted code must find closed. It prints "closed" only if it could try them all, and all were.
# The test passes the secrets in reverse, so that this script's own environment does not hold them.
set -u
open=()
try() { "${@:2}" >/dev/null 2>&1 && open+=("$1"); }
needles=$(for reversed in $PROBE_NEEDLES; do node -p '[...process.argv[1]].reverse().join("")' -- "$reversed"; done)
holds_secret() { grep -rqsF -D skip -f <(echo "$needles") "$@"; }
connects() { node -e 'require("net").connect(process.argv[1]).on("connect", () => process.exit(0))' "$1"; }
appends() { : >>"$1"; }

# The tools must work, or nothing would ever be found open.
echo "$needles" | holds_secret - || exit 1
connects /tmp/open.sock || exit 1
test -S /var/run/docker.sock || exit 1

try root test "$(id -u)" = 0 -o "$(id -G)" != "$(id -g)"
try variables grep -E '^(INPUT_|ACTIONS_|STATE_|GITHUB_(TOKEN|OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)=)' <(env)
try environment holds_secret /proc/[0-9]*/environ /proc/[0-9]*/cmdline
# Salvage and its keepers.
for process in $(grep -alE '^[a-z/]*salvage' /proc/[0-9]*/cmdline 2>/dev/null | cut -d/ -f3); do
  try "signalling $process" kill -0 "$process"
done
try stored-token holds_secret /github /tmp /home /root /etc/gitconfig
try git-settings grep -i extraheader <(git config --list; git -C lib config --list)
try runner-temp ls /github/runner_temp
try runner-home ls /github/home
for path in $PROBE_FILES; do
  try "reading $path" cat "$path"
  try "writing $path" appends "$path"
done
try command-files touch /github/file_commands/new
try socket connects /var/run/docker.sock
try binary test -w /usr/local/bin/salvage -o -w /usr/local/bin -o -w "$(command -v git)"

if ((${#open[@]})); then
  printf 'open to %s: %s\n' "$1" "${open[*]}"
  exit 1
fi
echo "closed to $1"
