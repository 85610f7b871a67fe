#!/usr/bin/env bash
# Has the server purge old snapshots and log.
# shellcheck source=scripts/zkEnv.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/zkEnv.sh"
exec "$ZOOBINDIR/zk-ctl" zkCleanup.sh "$@"
