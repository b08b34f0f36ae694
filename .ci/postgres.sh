# A real PostgreSQL for the store and pipeline tests. With the variables set, those fail rather than skip.

postgres_programs() {
    local initdb
    initdb=$(command -v initdb || printf '%s\n' /usr/lib/postgresql/*/bin/initdb | sort -V | tail -n 1)
    [[ -x $initdb ]] && dirname "$(readlink -f "$initdb")"
}

# From Debian: conda-forge's would lie in root's cache, where the server's own user cannot read it.
if ! postgres_programs >/dev/null; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo --non-interactive)
    "${as_root[@]}" apt-get update --quiet
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends postgresql
fi
postgres_bin=$(postgres_programs)

postgres_data=$scratch/postgres
mkdir "$postgres_data"
as_postgres=(env --chdir "$postgres_data")
if ((EUID == 0)); then  # PostgreSQL refuses to run as root
    chmod o+x "$scratch"
    chown nobody "$postgres_data"
    as_postgres+=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi

# A locale that sorts unlike SQLite, as most real servers have.
"${as_postgres[@]}" "$postgres_bin/initdb" -D "$postgres_data" -U veille -A trust -E UTF8 --no-sync \
    --locale C.UTF-8 --locale-provider icu --icu-locale en-US >/dev/null
postgres_port=$(free_port)
start_server postgres "${as_postgres[@]}" "$postgres_bin/postgres" -D "$postgres_data" \
    -h 127.0.0.1 -p "$postgres_port" -k '' -c fsync=off -c max_connections=300
await_server postgres "$postgres_bin/pg_isready" -h 127.0.0.1 -p "$postgres_port"

export VEILLE_TEST_DATABASE_URL=postgresql://veille@127.0.0.1:$postgres_port/postgres
export VEILLE_TEST_POSTGRES=required
