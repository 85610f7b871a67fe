#!/usr/bin/env bash
# Writes zoo.cfg and myid from the official ZooKeeper image's variables, then runs the command.
set -euo pipefail
export ZOOCFGDIR=$ZOO_CONF_DIR

# A new volume may belong to root. The server never runs as root.
if [[ $EUID -eq 0 && ${1-} == *zkServer.sh ]]; then
	mkdir -p "$ZOO_DATA_DIR" "$ZOO_DATA_LOG_DIR" "$ZOO_LOG_DIR"
	chown -R 1000:1000 "$ZOO_DATA_DIR" "$ZOO_DATA_LOG_DIR" "$ZOO_LOG_DIR"
	# A configuration that exists may be mounted read-only.
	[[ -e $ZOO_CONF_DIR/zoo.cfg ]] || install -d -o 1000 -g 1000 "$ZOO_CONF_DIR"
	exec setpriv --reuid 1000 --regid 1000 --clear-groups "$0" "$@"
fi

zk-ctl docker-entrypoint.sh
exec "$@"
