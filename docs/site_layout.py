"""An MkDocs hook that lays the site out like the repository, so that the same relative links work in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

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
    "tests/climber.py",
    "tests/isolated.sh",
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    from_the_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT) for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))]
    ours = [File(path.as_posix(), str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    return Files(from_the_theme + ours)
