#!/usr/bin/env bash
# Starts a server, as Kafka's script of this name does.
# shellcheck source=scripts/zkEnv.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/zkEnv.sh"
exec "$ZOOBINDIR/zk-ctl" zookeeper-server-start.sh "$@"
