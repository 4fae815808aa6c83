# shellcheck shell=bash
#
# Sourced first by every script: strict mode, messages, and the top of the
# source tree as the working directory.

set -euo pipefail
CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")/.."

say() {
	printf '%s\n' "$@" >&2
}

die() {
	say "$@"
	exit 1
}

have() {
	command -v "$1" >/dev/null
}

in_sandbox() {
	[[ ${SANDBOX:-} && . -ef $SANDBOX/tree ]]
}

# enter_sandbox SCRIPT [ARG...]: start SCRIPT again inside tools/sandbox,
# unless it is there already.
enter_sandbox() {
	in_sandbox || exec tools/sandbox "$@"
}
