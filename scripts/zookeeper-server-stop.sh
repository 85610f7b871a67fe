#!/usr/bin/env bash
# Stops every server that this installation's scripts have started.
# shellcheck source=scripts/zkEnv.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/zkEnv.sh"
exec "$ZOOBINDIR/zk-ctl" zookeeper-server-stop.sh "$@"
