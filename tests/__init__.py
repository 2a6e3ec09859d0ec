"""A regular package, so that it wins over any `tests` that a dependency installs by mistake."""
