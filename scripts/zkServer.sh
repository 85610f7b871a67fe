#!/usr/bin/env bash
# Starts, stops or asks after a server.
# shellcheck source=scripts/zkEnv.sh
. "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/zkEnv.sh"
if [[ -n $ZOO_NOEXEC ]]; then
	"$ZOOBINDIR/zk-ctl" zkServer.sh "$@"
	exit
fi
exec "$ZOOBINDIR/zk-ctl" zkServer.sh "$@"
