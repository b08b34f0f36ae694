# A real Chromium for tests/sources/test_browser.py. With the variable set, those tests fail rather than skip.

if ! command -v chromium >/dev/null; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo --non-interactive)
    "${as_root[@]}" apt-get update --quiet
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends chromium
fi

export VEILLE_TEST_BROWSER=required
