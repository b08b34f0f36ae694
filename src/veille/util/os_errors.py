"""The system words its errors in English. The usual ones are translated by their numbers."""

import errno

from veille.util.language import Phrase, phrase

_USUAL = {
    errno.EACCES: phrase("permission denied"),
    errno.ECONNREFUSED: phrase("connection refused"),
    errno.ECONNRESET: phrase("connection reset by peer"),
    errno.EHOSTUNREACH: phrase("no route to host"),
    errno.EISDIR: phrase("is a directory"),
    errno.ENETUNREACH: phrase("network is unreachable"),
    errno.ENOENT: phrase("no such file or directory"),
    errno.ENOEXEC: phrase("exec format error"),
    errno.ENOSPC: phrase("no space left on device"),
    errno.ENOTDIR: phrase("not a directory"),
    errno.EROFS: phrase("read-only file system"),
    errno.ETIMEDOUT: phrase("connection timed out"),
}


def reason_for(error: OSError) -> str:
    english = error.strerror or str(error)
    return Phrase(english, lambda: _USUAL.get(error.errno or 0, english))
