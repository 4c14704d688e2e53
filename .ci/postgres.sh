# Source this file to start a throw-away PostgreSQL on 127.0.0.1 for the SQL export tests.
# It exports TREEWISE_TEST_POSTGRES and stops the server when the shell exits.
# Where there is no PostgreSQL and none can be installed, the variable stays unset and those tests skip.

postgres_bin() {
    find /usr/lib/postgresql -name pg_ctl -printf '%h\n' 2>/dev/null | sort -V | tail -n 1 || true
}

# PostgreSQL refuses to run as root.
postgres_run() {
    local as_user=()
    [ "$(id -u)" -ne 0 ] || as_user=(runuser -u postgres --)
    (cd "$POSTGRES_HOME" && "${as_user[@]}" "$(postgres_bin)/$1" "${@:2}")
}

postgres_install() {
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" -eq 0 ] || as_root=(sudo -n "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq --no-install-recommends postgresql
}

postgres_stop() {
    postgres_run pg_ctl stop --pgdata data --mode immediate --silent || true
    rm -rf "$POSTGRES_HOME"
}

postgres_start() {
    local port password
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    password=$(python3 -c 'import secrets; print(secrets.token_hex())')
    POSTGRES_HOME=$(mktemp -d /tmp/treewise-postgres.XXXXXX)
    trap postgres_stop EXIT
    echo "$password" >"$POSTGRES_HOME/password"
    [ "$(id -u)" -ne 0 ] || chown -R postgres "$POSTGRES_HOME"
    postgres_run initdb --pgdata data --username treewise --pwfile password --auth scram-sha-256 \
        --encoding UTF8 --no-locale --no-sync >/dev/null &&
        postgres_run pg_ctl start --pgdata data --log log --wait --silent \
            --options "-h 127.0.0.1 -p $port -k '' -F -c jit=off" &&
        export TREEWISE_TEST_POSTGRES="postgresql://treewise:$password@127.0.0.1:$port/postgres"
}

if [ -z "${TREEWISE_TEST_POSTGRES:-}" ]; then
    [ -n "$(postgres_bin)" ] || postgres_install >/dev/null || true
    if [ -n "$(postgres_bin)" ]; then
        postgres_start
    else
        echo "PostgreSQL is not installed, so its tests will be skipped." >&2
    fi
fi
