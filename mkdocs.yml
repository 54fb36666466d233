site_name: pinnarena
strict: true
exclude_docs: |
  *.py
  runs.jsonl.xz
not_in_nav: |
  /results/*20*/*.md
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
markdown_extensions:
  - pymdownx.escapeall
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.superfences:
      custom_fences:
        - name: math
          class: arithmatex
          format: !!python/object/apply:pymdownx.arithmatex.arithmatex_fenced_format {kwds: {mode: generic}}
  - toc:
      permalink: true
      # As on GitHub, so that a link works in both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}
extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-chtml.js
nav:
  - index.md
  - tutorial.md
  - new-method.md
  - How to:
      - own-problem.md
      - own-method.md
      - choosing.md
      - tuning.md
      - entries.md
      - scoring.md
      - verify.md
      - nightly.md
      - hardware.md
      - clusters.md
  - Results:
      - Leaderboard: results/leaderboard/report.md
      - Verified papers: results/report.md
      - performance.md
  - Reference:
      - commands.md
      - api.md
      - cases.md
      - references.md
      - methods.md
      - settings.md
      - reports.md
      - statistics.md
      - paper-files.md
      - storage.md
      - architecture.md
