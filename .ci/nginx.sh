# A real nginx for the test of the web page behind TLS. With the variable set, it fails rather than skips.

if ! command -v nginx >/dev/null && [[ ! -x /usr/sbin/nginx ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo --non-interactive)
    "${as_root[@]}" apt-get update --quiet
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends nginx openssl
fi

export VEILLE_TEST_NGINX=required
