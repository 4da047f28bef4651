#!/usr/bin/env python3
"""Checks the links of the README and docs/, or writes out their programs for test_manual.sh.

A program is a `c` block that defines main. A `text` block with what it prints must follow, before
any other `c` block. A program that starts on line 12 of guide.md becomes guide-12.c and
guide-12.txt in the current folder.
"""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_links(page: Path) -> Iterator[str]:
    without_code = re.sub(r"`[^`]*`", "", prose(page))
    for link in re.findall(r"(?<!\\)\]\((?!https?:)([^)]*)\)", without_code):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{link} leads to no file"
        elif anchor and anchor not in anchors(target):
            yield f"{link} leads to no heading"


def write_programs(page: Path) -> Iterator[str]:
    text = page.read_text(encoding="utf-8")
    blocks = [block for block in BLOCK.finditer(text) if block["language"] in ("c", "text")]
    for block, following in zip(blocks, [*blocks[1:], None]):
        if block["language"] != "c" or "int main(" not in block["body"]:
            continue
        line = text.count("\n", 0, block.start("body")) + 1
        if following is None or following["language"] != "text":
            yield f"the program on line {line} is not followed by its output"
            continue
        source = f'#line {line} "{page.name}"\n{block["body"]}'
        Path(f"{page.stem}-{line}.c").write_text(source, encoding="utf-8")
        Path(f"{page.stem}-{line}.txt").write_text(following["body"], encoding="utf-8")


def main() -> None:
    actions = {"links": check_links, "programs": write_programs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("pages", nargs="+", type=Path)
    arguments = parser.parse_args()
    action = actions[arguments.action]
    faults = [f"{page.name}: {fault}" for page in arguments.pages for fault in action(page)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
