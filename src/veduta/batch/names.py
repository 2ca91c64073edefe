"""What a model's output is called."""

import hashlib
import os
import re

_STEM_LENGTH = 40  # at four bytes a letter, this leaves room for suffixes within a file name's 255
_DIGITS = 16
_OUTPUT = re.compile(rf"([\w-]+-[0-9a-f]{{{_DIGITS}}})(?:\..*)?", re.DOTALL)


def output_name(file_name: str, identity: str) -> str:
    """A readable stem that any disk, shell or URL takes, and a hash that tells equal stems apart."""
    stem = re.sub(r"[^\w-]+", "_", os.path.splitext(file_name)[0])[:_STEM_LENGTH].strip("_-") or "model"
    return f"{stem}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:_DIGITS]}"


def output_of(file_name: str) -> str | None:
    """The name of the output that a file or folder would be part of, going by its own name."""
    return match[1] if (match := _OUTPUT.fullmatch(file_name)) else None
