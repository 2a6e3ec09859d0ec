# `make site` builds the manual into site/.
site_name: gamesenv
strict: true
use_directory_urls: false  # So that the pages also work from disk.
hooks: [docs/site_layout.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from the network. Pygments colours the code instead.

extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, train]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_source: false
            show_root_heading: true
            separate_signature: true
            filters: ["!^_"]

nav:
  - Home: README.md
  - Tutorial: docs/tutorial.md
  - Games:
      - docs/games/counting.md
      - docs/games/stones.md
      - docs/games/reversi.md
      - docs/games/tricolore.md
      - docs/games/quoridor.md
      - docs/your-game.md
      - docs/drawing.md
      - docs/openspiel.md
      - docs/kernels.md
  - Using the suite:
      - docs/environments.md
      - docs/libraries.md
      - docs/players.md
      - docs/search.md
      - docs/engines.md
      - docs/solving.md
      - docs/playing.md
      - docs/records.md
      - docs/datasets.md
  - Agents:
      - docs/runs.md
      - docs/dqn.md
      - docs/alphazero.md
      - docs/experiments.md
      - docs/ray.md
      - docs/genetic.md
      - docs/pretrained.md
      - docs/your-agent.md
  - Figures:
      - docs/strength.md
      - docs/results.md
      - docs/performance.md
  - Reference:
      - docs/api.md
      - Command reference: docs/commands.md
      - docs/glossary.md
      - CHANGELOG.md
  - Development:
      - CONTRIBUTING.md
      - docs/architecture.md
