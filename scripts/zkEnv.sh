# shellcheck shell=bash disable=SC1091
# Sourced by the other scripts. Takes a leading "--config DIR" from their arguments, and reads the operator's
# environment files.

ZOOBINDIR=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
if [[ $# -gt 1 && $1 == --config ]]; then
	ZOOCFGDIR=$2
	shift 2
fi

# These files were written for a shell that builds a command line, so they need not export what they set.
set -a
: "${ZOOCFGDIR:=$(dirname "$ZOOBINDIR")/conf}"
if [[ -f $ZOOCFGDIR/zookeeper-env.sh ]]; then . "$ZOOCFGDIR/zookeeper-env.sh"; fi
if [[ -f $ZOOCFGDIR/java.env ]]; then . "$ZOOCFGDIR/java.env"; fi
set +a
export ZOOCFGDIR
