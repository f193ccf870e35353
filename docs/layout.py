"""A MkDocs hook that lays the site out as the repository is, so that one relative link works in both."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
PUBLISHED = [
    *("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "CITATION.cff", "LICENSE"),
    *("docs/**/*.md", "docs/site.css", "docs/images/*", "benchmarks/README.md", "examples/README.md"),
    *("cluster/*.*", "dmckp/experiments/suites/*.toml"),
]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = [path.relative_to(ROOT).as_posix() for pattern in PUBLISHED for path in sorted(ROOT.glob(pattern))]
    return Files([*of_theme, *(File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths)])
