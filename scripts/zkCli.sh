#!/usr/bin/env bash
# Runs the shell.
# shellcheck source=scripts/zkEnv.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/zkEnv.sh"
exec "$ZOOBINDIR/zk-cli" "$@"
