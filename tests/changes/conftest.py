from tests.support.watching import watch

__all__ = ["watch"]
