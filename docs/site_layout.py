"""MkDocs hooks that lay the site out like the repository, and make its search work from disk.

Because the layouts are the same, the same relative links work in both.
"""

import json
from fnmatch import fnmatch
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent
PUBLISHED = (
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "docs/**/*.md",
    "docs/*.ipynb",
    "docs/pictures/*",
    "docs/site.css",
    "train/scripts/*.py",
    "tests/isolated.sh",
)
SEARCH_WEIGHTS = {
    "CHANGELOG.md": 0.05,
    "docs/api.md": 0.1,
    "CONTRIBUTING.md": 0.2,
    "docs/architecture.md": 0.2,
    "docs/ray.md": 0.3,
    "docs/engines.md": 0.3,
    "docs/your-agent.md": 0.3,
    "docs/reference/*": 0.3,
    "docs/results.md": 0.5,
    "docs/strength.md": 0.5,
}
"""Factors on the search score of pages for experts, so that a beginner's guide comes before them."""
SEARCH_TAGS = {
    "docs/games/counting.md": ["Terror", "Counting"],
    "docs/games/stones.md": ["Stones"],
    "docs/games/reversi.md": ["Reversi", "Othello"],
    "docs/games/tricolore.md": ["Tricolore"],
    "docs/games/quoridor.md": ["Quoridor"],
    "docs/your-game.md": ["TicTacToe"],
    "docs/environments.md": ["Gymnasium", "mask"],
}
"""Words that put a page first in a search, however often other pages use them."""
WORKER_SCRIPT = """
window.Worker = class extends Worker {
  constructor() { super(URL.createObjectURL(new Blob([%s]))); }
};
"""
"""A page that is opened from disk may not start a worker from a file, but it may start one from a blob."""


def on_files(files: Files, config: MkDocsConfig) -> Files:
    from_the_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT) for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))]
    ours = [File(path.as_posix(), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files(from_the_theme + ours)


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> None:
    weights = (weight for pattern, weight in SEARCH_WEIGHTS.items() if fnmatch(page.file.src_uri, pattern))
    page.meta["search"] = {"boost": next(weights, 1)}
    if tags := SEARCH_TAGS.get(page.file.src_uri):
        page.meta["tags"] = tags


def on_post_build(config: MkDocsConfig) -> None:
    """Write the script that starts the theme's search worker, in place of one that the theme would download."""
    site = Path(config.site_dir)
    (worker,) = site.glob("assets/javascripts/workers/search.*.min.js")
    (script,) = config.extra["polyfills"]
    (site / script).write_text(WORKER_SCRIPT % json.dumps(worker.read_text(encoding="utf-8")), encoding="utf-8")
