"""The public name of the reader of a Hermes Agent home."""

from veille.admin.importers.hermes import read_hermes

__all__ = ["read_hermes"]
