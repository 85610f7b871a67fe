#!/usr/bin/env bash
# Prepares the data directories of a new server.
# shellcheck source=scripts/zkEnv.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/zkEnv.sh"
exec "$ZOOBINDIR/zk-ctl" zkServer-initialize.sh "$@"
