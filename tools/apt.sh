# shellcheck shell=bash
#
# Questions about PostgreSQL's packages on Debian and Ubuntu.

# major_of PG_CONFIG
major_of() {
	"$1" --version | sed -E 's/[^0-9]*([0-9]+).*/\1/'
}

# offered_versions PACKAGE: the versions that apt can download, newest first.
offered_versions() {
	apt-cache madison "$1" 2>/dev/null | awk '$NF == "Packages" { print $3 }'
}
