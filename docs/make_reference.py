#!/usr/bin/env python3
"""Writes docs/reference.md from the comments in the public headers."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

DOCS = Path(__file__).resolve().parent
HEADERS = DOCS.parent / "include" / "ivyc"
REFERENCE = DOCS / "reference.md"

# These come first. The other headers that ivyc.h includes follow by name, and then onnx.h.
BASICS = ["types", "tensor", "errors", "memory", "general"]

# A declaration or a macro that starts a line, with the comment just above it if there is one.
COMMENT = r"/\*(?P<comment>(?:(?!\*/).)*)\*/\n"
ENTRY = re.compile(
    rf"^(?:{COMMENT})?(?:"
    r"(?P<function>IVYC_API [^;]*);"
    r"|static inline (?P<inline>[^{]*)\{"
    r"|(?P<type>typedef (?:[^;{]*\{[^}]*\})?[^;]*;)"
    r"|\#define (?P<macro>\w+(?:\([^)]*\))?))",
    re.MULTILINE | re.DOTALL,
)


def one_line(text: str) -> str:
    return " ".join(text.split()).replace("( ", "(")


def prose(comment: str) -> str:
    """A comment as Markdown, with its paragraphs and its list items kept apart."""
    text = re.sub(r"\n \*(?: |(?=\n))", "\n", comment).strip()
    text = re.sub(r"(?<!\n)\n(?!\n|- ) *", " ", text)
    # Code between backquotes is left as it is.
    return re.sub(r"(`[^`]*`)|([*<]|\](?=\())", lambda m: m[1] or "\\" + m[2], text)


def introduction(source: str) -> str:
    opening = re.match(COMMENT, source, re.DOTALL)
    return prose(opening["comment"]) if opening else ""


def entries(header: str, source: str) -> Iterator[str]:
    for entry in ENTRY.finditer(source):
        comment = prose(entry["comment"] or "").replace("\n", "\n  ")
        if entry["type"]:
            yield f"\n{comment}\n\n```c\n{entry['type']}\n```\n"
            continue
        code = entry["function"] or entry["inline"] or entry["macro"]
        code = one_line(re.sub(r"IVYC_(API|MUST_USE)\s|\sIVYC_PRINTF\(.*\)", "", code))
        if comment:
            yield f"- `{code}`<br>{comment}"
        elif not entry["macro"]:
            sys.exit(f"{header}: no comment on {code}")


def reference() -> str:
    umbrella = (HEADERS / "ivyc.h").read_text(encoding="utf-8")
    included = re.findall(r"#include <ivyc/(\w+)\.h>", umbrella)
    names = BASICS + sorted(set(included) - set(BASICS)) + ["onnx"]
    parts = [
        "# Function reference\n",
        "<!-- Made by docs/make_reference.py. Edit the headers, and run it again. -->\n",
        introduction(umbrella) + "\n",
        " · ".join(f"[{name}](#{name})" for name in names),
    ]
    for name in names:
        source = (HEADERS / f"{name}.h").read_text(encoding="utf-8")
        parts.append(f"\n## {name}\n\n{introduction(source)}\n")
        parts.extend(entries(f"{name}.h", source.partition("*/")[2]))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(parts)).rstrip() + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if it is stale")
    checking = parser.parse_args().check
    text = reference()
    if not checking:
        REFERENCE.write_text(text, encoding="utf-8")
    elif not REFERENCE.exists() or REFERENCE.read_text(encoding="utf-8") != text:
        sys.exit("docs/reference.md is stale; run docs/make_reference.py")


if __name__ == "__main__":
    main()
