"""PNG, on ISA-L's deflate: several times as quick as Pillow both ways, and with all 16 bits of colour."""

from veduta.images.png.encoding import encode_png

__all__ = ["encode_png"]
