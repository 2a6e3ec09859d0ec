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
  name: material
  font: false  # The fonts would be fetched from the network.
  palette: {primary: indigo}
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]

extra:
  generator: false
  polyfills: [search/iframe-worker.js]  # site_layout.py writes it. Any other name makes the theme fetch its own.

extra_css: [docs/site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search:
      separator: '[\s\-,:!?=\[\]()"`/]+|\.(?!\d)'
  - offline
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
  - Getting started:
      - docs/install.md
      - docs/tutorial.md
  - Games:
      - docs/games/counting.md
      - docs/games/stones.md
      - docs/games/reversi.md
      - docs/games/tricolore.md
      - docs/games/quoridor.md
  - "Guides: train an agent":
      - docs/runs.md
      - docs/dqn.md
      - docs/alphazero.md
      - docs/genetic.md
      - docs/experiments.md
      - docs/larger-machine.md
      - docs/ray.md
  - "Guides: play and measure":
      - docs/playing.md
      - docs/notebooks.md
      - docs/pretrained.md
      - docs/players.md
      - docs/grading.md
      - docs/solving.md
      - docs/records.md
      - docs/engines.md
  - "Guides: write your own code":
      - docs/environments.md
      - docs/libraries.md
      - docs/search.md
      - docs/datasets.md
      - docs/your-agent.md
  - "Guides: add a game":
      - docs/your-game.md
      - docs/drawing.md
      - docs/pettingzoo.md
      - docs/openspiel.md
      - docs/kernels.md
  - Reference:
      - docs/glossary.md
      - Command reference: docs/commands.md
      - docs/states.md
      - docs/api.md
      - docs/reference/runs.md
      - docs/reference/records.md
      - CHANGELOG.md
  - "Reference: how it works":
      - docs/reference/alphazero.md
      - docs/reference/dqn.md
      - docs/reference/genetic.md
      - docs/reference/search.md
      - docs/reference/solver.md
      - docs/reference/features.md
      - docs/reference/browser.md
      - docs/statistics.md
  - "Reference: measurements":
      - docs/results.md
      - docs/strength.md
      - docs/performance.md
  - Development:
      - CONTRIBUTING.md
      - docs/architecture.md
