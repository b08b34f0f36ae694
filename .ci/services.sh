# What every service file uses: a cache, a scratch folder, and servers that stop when the run ends.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/veille-ci
scratch=$(mktemp -d)
servers=()
mkdir -p "$cache"

stop_servers() {
    local pid
    for pid in "${servers[@]}"; do
        kill "$pid" 2>/dev/null || true
        wait "$pid" 2>/dev/null || true
    done
    rm -rf "$scratch"
}
trap stop_servers EXIT

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# conda_install NAME SPEC...: install programs from conda-forge into $cache/NAME/bin, once.
conda_install() {
    local prefix=$cache/$1
    shift
    if [[ $(cat "$prefix/.installed" 2>/dev/null) != "$*" ]]; then
        rm -rf "$prefix"
        micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@"
        echo "$*" >"$prefix/.installed"
    fi
}

# start_server NAME COMMAND...: run a server in the background until the run ends.
start_server() {
    local name=$1
    shift
    "$@" >"$scratch/$name.log" 2>&1 &
    servers+=("$!")
}

# await_server NAME PROBE...: wait until PROBE succeeds for the server started last, or show its log and fail.
await_server() {
    local name=$1 deadline=$((SECONDS + 180))
    shift
    until "$@" >/dev/null 2>&1; do
        if ((SECONDS > deadline)) || ! kill -0 "${servers[-1]}" 2>/dev/null; then
            echo "The $name server did not start:" >&2
            tail -n 40 "$scratch/$name.log" >&2
            exit 1
        fi
        sleep 0.5
    done
}
