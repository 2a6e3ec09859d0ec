#!/usr/bin/env bash
# Runs a command that starts Ray in a network namespace with only loopback up, and with a scratch HOME.
# Ray asks cloud metadata addresses at start-up unless ~/ray_bootstrap_config.yaml exists.
set -euo pipefail
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
echo '{}' > "$HOME/ray_bootstrap_config.yaml"
export HOME RAY_TMPDIR=$HOME RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 GAMESENV_ISOLATED=1
as_root=$([ "$(id -u)" = 0 ] || echo --map-root-user)
# A PID namespace too, so that nothing that Ray started outlives the command.
unshare $as_root --net --pid --fork --kill-child --mount-proc bash -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && "$@"; exit $?' - "$@"
