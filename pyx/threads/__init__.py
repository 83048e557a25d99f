"""Teams of threads, when to use them, and their limits."""

# On Windows, `team` links to this module's DLL, which is found only once it is loaded.
import tensorops._core.base.system  # type: ignore[import-not-found]  # noqa: F401
