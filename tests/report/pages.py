"""Reading a report as its reader sees it."""

import os
import subprocess
from dataclasses import dataclass, field
from html.parser import HTMLParser

from scoring.db.connection import open_engine
from scoring.report.page import render
from tests.support.servers import require_program
from tests.support.sql import PATIENCE

_VOID = {"meta", "link", "img", "br"}
_INLINE = {"b", "bdi"}


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def all(self, tag=None, **attributes):
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if tag in (None, child.tag) and attributes.items() <= child.attributes.items():
                    found.append(child)
                found += child.all(tag, **attributes)
        return found

    def _words(self):
        inner = "".join(c if isinstance(c, str) else c._words() for c in self.children)
        return "" if self.tag == "style" else inner if self.tag in _INLINE else f" {inner} "

    @property
    def text(self):
        return " ".join(self._words().split())

    def section(self, subject):
        (section,) = self.all("section", id=subject)
        return section

    def tiles(self):
        return {a.text: b.text for a, b in zip(self.all("dt"), self.all("dd"), strict=True)}

    def rows(self, table):
        """The cells of every table of this class, headers included."""
        return [
            [cell.text for cell in row.children if isinstance(cell, Element)]
            for found in self.all("table", **{"class": table})
            for row in found.all("tr")
        ]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("document", {})]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes))
        self.open[-1].children.append(element)
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    (document,) = parser.open
    return document


def html_of(url, language="en", condition=None):
    engine = open_engine(url, "test")
    try:
        return render(engine, language, condition)
    finally:
        engine.dispose()


def report(url, language="en", condition=None):
    return parse(html_of(url, language, condition))


def chromium(path, *options):
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--enable-logging=stderr",
        f"--user-data-dir={path.parent / 'profile'}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
    ]
    return subprocess.run(
        [require_program("chromium"), *flags, *options, path.as_uri()],
        capture_output=True,
        encoding="utf-8",
        check=True,
        timeout=PATIENCE,
    )
