"""Commit messages. They may quote diffs, which are no part of the change."""

import re
from email.errors import HeaderParseError
from email.header import decode_header, make_header

from ..decoding import decode_line
from .rows import Cursor

MAIL = re.compile(rb"From \S+ +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z]{2} .*")
LOG_ENTRY = re.compile(rb"commit [0-9a-f]{7,64}(?: .*)?")
_ENCODED = re.compile(rb"content-transfer-encoding: *(quoted-printable|base64)", re.IGNORECASE)
_SUMMARY = re.compile(rb" \d+ files? changed.*")


def pass_log_entry(cursor: Cursor) -> str | None:
    """Returns the author."""
    cursor.take()
    author = None
    while re.match(rb"[A-Z][A-Za-z]+:|    |$", cursor.peek()) and not cursor.ended:
        row = cursor.take()
        if row.startswith(b"Author:"):
            author = decode_line(row.removeprefix(b"Author:")).strip()
    return author


def pass_mail(cursor: Cursor) -> str | None:
    """Returns the author."""
    cursor.take()
    author = None
    while re.match(rb"[A-Za-z][A-Za-z0-9-]*:|[ \t]", cursor.peek()):
        if encoded := _ENCODED.match(cursor.peek()):
            raise cursor.refusal(f"the mail is encoded as {encoded[1].decode()}. Decode it with `git mailinfo`.")
        row = cursor.take()
        if row.startswith(b"From: "):
            while cursor.peek().startswith((b" ", b"\t")):
                row += cursor.take()
            author = _decoded(decode_line(row.removeprefix(b"From: ")))
    cursor.at += _message_length(cursor)
    return author


def _decoded(header: str) -> str:
    try:
        return str(make_header(decode_header(header)))
    except (HeaderParseError, LookupError, UnicodeError):
        return header


def _message_length(cursor: Cursor) -> int:
    """Up to the diffstat that git writes; failing that, to git's first header; failing that, to the `---` line."""
    first_header = separator = None
    ahead = 0
    while cursor.at + ahead < len(cursor.rows) and not MAIL.fullmatch(row := cursor.peek(ahead)):
        if row == b"---":
            separator = ahead if separator is None else separator
            if length := _diffstat_length(cursor, ahead + 1):
                return ahead + 1 + length
        elif first_header is None and row.startswith(b"diff --git "):
            first_header = ahead
        ahead += 1
    return next((length for length in (first_header, separator) if length is not None), 0)


def _diffstat_length(cursor: Cursor, start: int) -> int:
    """Its closing line is empty, which no line of a hunk is: code cannot pose as one and hide what came before."""
    end = start
    while cursor.peek(end).startswith(b" "):
        end += 1
    summed_up = any(_SUMMARY.fullmatch(cursor.peek(at)) for at in range(start, end))
    return end - start if summed_up and not cursor.peek(end) and cursor.peek(end + 1).startswith(b"diff ") else 0
