# A real Dovecot for the tests of mailboxes, which start their own. With the variable set, they fail rather than skip.

if ! command -v dovecot >/dev/null && [[ ! -x /usr/sbin/dovecot ]]; then
    as_root=()
    ((EUID == 0)) || as_root=(sudo --non-interactive)
    "${as_root[@]}" apt-get update --quiet
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends dovecot-imapd openssl
fi

export VEILLE_TEST_DOVECOT=required
