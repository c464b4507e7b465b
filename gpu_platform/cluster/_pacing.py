"""When a wait is worth another line."""

import math
import time
from collections.abc import Callable, Hashable

# Seconds. A shorter wait is not explained, and lines about one wait are at least this far apart.
QUIET = 5.0
# A cause that was told is not told again for this long, even if its details change.
_REPEAT = 60.0


class Pace:
    """Paces the lines of one wait. Make it when the wait begins."""

    def __init__(self, clock: Callable[[], float] = time.monotonic, *, quiet: float = QUIET) -> None:
        """`quiet` is how long the wait must last before its first line."""
        self._clock, self._earliest = clock, clock() + quiet
        self._last_text = ""
        self._told: dict[Hashable, float] = {}

    def has_told(self, cause: Hashable) -> bool:
        return cause in self._told

    def admits(self, cause: Hashable, text: str) -> bool:
        """Whether to show this line now. If so, it counts as shown."""
        now = self._clock()
        if now < self._earliest or text == self._last_text or now < self._told.get(cause, -math.inf) + _REPEAT:
            return False
        self._earliest, self._last_text, self._told[cause] = now + QUIET, text, now
        return True
