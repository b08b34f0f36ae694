# Sourced by ./run, ./check and the scripts here, with $root set to the checkout.
# Everything is said on standard error, so that a first `./run ... --json` still prints only JSON.

venv=$root/.venv

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Print the first Python that is new enough. $PYTHON names one.
find_python() {
    if [ -n "${PYTHON:-}" ]; then
        set -- "$PYTHON"
    else
        set -- python3 python3.14 python3.13 python3.12 python3.11 python
    fi
    for candidate; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            printf '%s\n' "$candidate"
            return
        fi
    done
    found=$("$1" --version 2>/dev/null) || found="not installed"
    fail "veille needs Python 3.11 or newer, and $1 is ${found:-older}." \
        "Install a newer one, or name it: PYTHON=/path/to/python3.11 $0"
}

# A virtual environment holds absolute paths, so one that moved with its checkout is made again.
# One that somebody else made is added to, never cleared.
make_venv() {
    if [ "$(cat "$venv/.made-in" 2>/dev/null)" = "$root" ] && [ -x "$venv/bin/python" ]; then
        return
    fi
    python=$(find_python) || exit 1
    if [ -f "$venv/.made-in" ]; then
        rm -rf "$venv"
    fi
    "$python" -m venv "$venv" >&2 ||
        fail "Could not make $venv." "On Debian and Ubuntu, install the package python3-venv."
    printf '%s\n' "$root" >"$venv/.made-in"
}

# install_locked [EXTRAS]: install veille at the locked versions, unless that is already done.
install_locked() {
    make_venv
    stamp=$venv/.installed-${1:-plain}
    wanted=$(cat "$root/requirements.lock" "$root/pyproject.toml" | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    echo "Installing veille into $venv. This takes a minute or two, once." >&2
    # The lock covers every extra. As a constraint, it pins what is asked for and adds nothing.
    (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint requirements.lock --editable ".${1:+[$1]}" >&2) ||
        fail "The install failed; pip says why above." "Run the same command to try again."
    printf '%s\n' "$wanted" | tee "$stamp" >"$venv/.installed-plain"
}
