"""Bytes to text, the same way for hunks and whole files, so that their lines agree."""

import codecs
import re

SAMPLE = 65536  # bytes that decide what kind of content a file has

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Two bytes in front of a shell script must not turn it into harmless-looking ideographs.
_NARROW_CODE = re.compile(rb"[a-z]{2}[ (.][ -~]{12}")
_LINE_END = re.compile(r"(?<!\r)\r++(?=\n|\Z)")


def decode_line(raw: bytes) -> str:
    """UTF-8, else Latin-1, which loses nothing and leaves no surrogate for JSON or SQLite to trip on."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def wide_encoding(content: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that `content`, or a sample from its start, is written in."""
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None) or _unmarked_utf16(content)
    if encoding is None or _NARROW_CODE.search(content):
        return None
    try:
        codecs.getincrementaldecoder(encoding)().decode(content)
    except UnicodeError:
        return None
    return encoding


def _unmarked_utf16(content: bytes) -> str | None:
    start = content[:512]
    if len(start) < 8 or b"\0" not in start:
        return None
    for low, high, encoding in ((start[::2], start[1::2], "utf-16-le"), (start[1::2], start[::2], "utf-16-be")):
        if high.count(0) > 0.7 * len(high) and low.count(0) < 0.05 * len(low):
            return encoding
    return None


def narrowed(content: bytes) -> bytes:
    """UTF-16 and UTF-32 as UTF-8; anything else as it is."""
    encoding = wide_encoding(content)
    return content.decode(encoding, "replace").encode() if encoding else content


def decode(content: bytes) -> str:
    content = narrowed(content).removeprefix(codecs.BOM_UTF8)
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = "\n".join(map(decode_line, content.split(b"\n")))
    return _LINE_END.sub("", text) if "\r" in text else text
