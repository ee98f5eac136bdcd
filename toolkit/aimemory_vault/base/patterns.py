"""Patterns that are compiled when first used. A command imports over a hundred, and needs a few."""

import re

COLOUR = r"\x1b\[[\d;]*[mK]"  # a terminal's code, with the one that grep adds to each

TYPE_CHECKING = False
if TYPE_CHECKING:
    regex = re.compile
else:

    class regex:
        """Stands for `re.compile` at the top of a module. Use its methods: `re.sub` does not take it."""

        def __init__(self, pattern, flags=0):
            self.pattern, self._flags = pattern, flags

        def __getattr__(self, name):
            found = getattr(re.compile(self.pattern, self._flags), name)
            setattr(self, name, found)
            return found
