# shellcheck shell=bash
#
# One throwaway server at a time, for scripts that run in tools/sandbox. It
# listens only on a socket in the sandbox, where psql finds it.

export PGDATA=${SANDBOX:?must run in tools/sandbox}/data
export PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
SERVER_LOG=$SANDBOX/server.log

# start_server [SETTING=VALUE...]: start a new, empty cluster.
start_server() {
	initdb --no-sync --auth=trust --username="$PGUSER" --encoding=UTF8 \
		--no-locale >"$SERVER_LOG" 2>&1 || die "$(cat "$SERVER_LOG")"
	printf '%s\n' "listen_addresses=''" "unix_socket_directories='$PGHOST'" \
		"$@" >>"$PGDATA/postgresql.conf"
	pg_ctl start --silent --log="$SERVER_LOG" || die "$(cat "$SERVER_LOG")"
}

# Stop the server and delete its cluster. SERVER_LOG stays until the next start.
stop_server() {
	pg_ctl stop --silent --mode=immediate
	rm -rf "$PGDATA"
}
