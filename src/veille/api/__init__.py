"""The public API. Every door goes through it."""

from veille.api.client import Veille

__all__ = ["Veille"]
