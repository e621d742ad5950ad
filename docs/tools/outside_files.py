"""A MkDocs hook that brings in the files outside docs/ to which the manual links.

Links are written for the repository, so that they work on a git host. On the site, docs/ is the
root and these files stand beside its pages, so each link is worked out again.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[2]
OUTSIDE = ("CHANGELOG.md", "LICENSE", "examples/*.*")
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|/)[^)#\s]+")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for pattern in OUTSIDE:
        for path in sorted(ROOT.glob(pattern)):
            name = _on_site(path.relative_to(ROOT).as_posix())
            files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    folder = Path(page.file.abs_src_path).parent.relative_to(ROOT).as_posix()

    def moved(link: re.Match[str]) -> str:
        target = _on_site(posixpath.normpath(posixpath.join(folder, link[0])))
        return posixpath.relpath(target, posixpath.dirname(page.file.src_uri) or ".")

    return RELATIVE_LINK.sub(moved, markdown)


def _on_site(path: str) -> str:
    """Where a file of the repository stands. A browser would download a bare LICENSE."""
    return "LICENSE.txt" if path == "LICENSE" else path.removeprefix("docs/")
