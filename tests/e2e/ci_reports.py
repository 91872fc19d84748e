"""Reads the reports for CI with other people's readers."""

import subprocess
import xml.etree.ElementTree as ElementTree

from junitparser import JUnitXml

MARKDOWN_NODES = {"document", "heading", "paragraph", "text", "code", "code_block"}


def junit(path):
    """(name, "passed" or "failure" or "error", its text) for each case."""
    [suite] = JUnitXml.fromfile(str(path))
    cases = [(case.name, type(case.result[0]).__name__.lower(), case.result[0].text)
             if case.result else (case.name, "passed", case.system_out) for case in suite]
    outcomes = [outcome for _, outcome, _ in cases]
    assert (suite.tests, suite.failures, suite.errors) == (
        len(cases), outcomes.count("failure"), outcomes.count("error"))
    return cases


def markdown(path):
    """The text of the code spans and blocks, as GitHub's parser sees them. No other markup."""
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
    tree = subprocess.run(["cmark-gfm", "--unsafe", "--to", "xml", *extensions, path], check=True,
                          capture_output=True).stdout
    nodes = [(node.tag.partition("}")[2], node.text)
             for node in ElementTree.fromstring(tree).iter()]
    assert {kind for kind, _ in nodes} <= MARKDOWN_NODES
    return [text for kind, text in nodes if kind.startswith("code")]
