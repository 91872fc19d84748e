"""Every link between the pages of the manual leads to a page, and to a heading on it."""

import re

from harness import ROOT


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))}


def test_links_lead_somewhere():
    links = [(page, target)
             for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
             for target in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))]
    broken = []
    for page, target in links:
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        if not linked.exists() or (anchor and anchor not in anchors(linked)):
            broken.append(f"{page.relative_to(ROOT)}: {target}")
    assert links
    assert broken == []
