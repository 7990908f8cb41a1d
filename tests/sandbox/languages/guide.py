"""The examples of the guide, which these tests deploy."""

import re

from support import REPOSITORY


def example(language, start=""):
    page = (REPOSITORY / "docs/guides/other-languages.md").read_text()
    return re.search(rf"```{language}\n({start}.*?)```", page, re.S)[1]
