"""The public names of the readers of page watchers' files, for `Veille.carry_over`."""

from veille.admin.importers.changedetection import read_changedetection
from veille.admin.importers.urlwatch import read_urlwatch

__all__ = ["read_changedetection", "read_urlwatch"]
