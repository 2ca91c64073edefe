"""A Griffe extension for docstrings that describe several arguments at once, as in "width, height: ..."."""

import re

import griffe

NAMES = re.compile(r"^    \w+(, \w+)+(?=:)", re.MULTILINE)


class JoinNames(griffe.Extension):
    def on_instance(self, *, obj, **_):
        # After a plain space, the parser would take the second name for the first one's type.
        if obj.docstring:
            obj.docstring.value = NAMES.sub(
                lambda names: names[0].replace(", ", ",\xa0"), obj.docstring.value
            )
