"""Choosing a font that can write a text."""

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow's own font has little more than ASCII. It finds these among the system's: Linux, macOS, Windows.
_INSTALLED = ("DejaVuSans.ttf", "LiberationSans-Regular.ttf", "Arial Unicode.ttf", "Arial.ttf", "arial.ttf")


def font_for(text: str, size: int) -> Font:
    """Pillow's own, which is the same on every machine, or else an installed one that has every character."""
    own = ImageFont.load_default(size)
    if not (missing := _missing(own, text)):
        return own
    for name in _INSTALLED:
        try:
            font = ImageFont.truetype(name, size)
        except OSError:
            continue
        if not (lacking := _missing(font, text)):
            return font
        missing = min(missing, lacking, key=len)
    raise ValueError(
        f"cannot write {missing!r} of the label {text!r}: beyond ASCII, it needs the font DejaVu Sans, "
        "Liberation Sans or Arial to be installed and to have those characters"
    )


def _missing(font: Font, text: str) -> str:
    """The characters for which the font draws its box, as it does for one that Unicode never assigns."""
    box = bytes(font.getmask("\uffff"))
    return "".join(each for each in dict.fromkeys(text) if each != " " and bytes(font.getmask(each)) == box)
