#!/usr/bin/env bash
# Checks daicho against the real agent CLIs, with a scripted model in place of a real one. Linux, as root.
#
#   run.sh DAICHO [CLI|CLI-worktree|CLI-subfolder|CLI-limit|CLI-resume|CLI-usage|CLI-team|team|night]...
#
# CLI is claude, codex, copilot, kimi or opencode. Those that the benches need are installed from npm.
# Each bench runs as `nobody`, with an empty environment, a new HOME and no network but loopback.
# AGENTS_DIR holds the CLIs and the benches. Codex refuses a HOME under /tmp.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
daicho=${1:?usage: run.sh DAICHO [BENCH]...}
shift
benches=("$@")
[[ $# -gt 0 ]] || benches=({claude,codex,copilot,kimi,opencode}{,-worktree,-subfolder,-limit,-resume,-usage} opencode-team team night)
dir=${AGENTS_DIR:-/var/tmp/daicho-agents}
nobody=65534

[[ $(uname) == Linux && $(id -u) == 0 ]] || { echo "This needs Linux and root, to make a network namespace." >&2; exit 2; }
for tool in npm tmux git bwrap ip unshare setpriv /usr/bin/python3; do
  command -v "$tool" >/dev/null ||
    { echo "$tool is missing: apt-get install npm tmux git bubblewrap iproute2 util-linux python3" >&2; exit 2; }
done

mkdir -p "$dir"
[[ -O $dir && ! -L $dir ]] || { echo "$dir belongs to another user; set AGENTS_DIR." >&2; exit 2; }
clis=$dir/npm/node_modules/.bin
declare -A packages=(
  [claude]=@anthropic-ai/claude-code [codex]=@openai/codex [copilot]=@github/copilot
  [kimi]=@moonshot-ai/kimi-code [opencode]=opencode-ai
)
mkdir -p "$dir/npm"
[[ -x $clis/node ]] || npm install --prefix "$dir/npm" node@22
for cli in "${!packages[@]}"; do
  if [[ ! -x $clis/$cli && " ${benches[*]} " =~ \ ($cli|team|night)[\ -] ]]; then
    PATH=$clis:$PATH npm install --prefix "$dir/npm" "${packages[$cli]}"
  fi
done

status=0
for bench in "${benches[@]}"; do
  state=$(mktemp -d "$dir/$bench.XXXX")
  mkdir "$state/bin" "$state/home"
  cp "$daicho" "$state/bin/daicho"
  cp "$here"/*.py "$state/bin/"
  chown -R "$nobody:$nobody" "$state"
  # The bench is the first process of its own namespace, so all that it starts ends with it.
  if unshare --net --pid --fork --mount-proc --kill-child sh -c 'ip link set lo up && "$@"' sh \
    setpriv --reuid "$nobody" --regid "$nobody" --clear-groups \
    env -i HOME="$state/home" PATH="$state/bin:$clis:/usr/bin:/bin" LANG=C.UTF-8 SHELL=/bin/bash TMUX_TMPDIR="$state" \
    python3 -u "$state/bin/checks.py" "$bench" "$state"; then
    rm -rf "$state"
  else
    echo "$bench failed; its files are in $state" >&2
    status=1
  fi
done
exit "$status"
