site_name: featsift
site_description: Feature selection and generation for tables, with reasons and held-out scores.
use_directory_urls: false  # so that the pages also link to each other from a folder on disk
exclude_docs: |
  *.py
  __pycache__/
watch: [featsift]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Reading and adjusting a selection: choosing.md
      - Reports and plots: reports.md
      - History and related tables: history.md
      - Linear models and scorecards: linear.md
      - Discovery: discoveries.md
      - Training a model: models.md
      - Production: production.md
      - SQL: sql.md
      - Large tables, long runs and limits: scale.md
      - Artifacts and Hamilton: artifacts.md
  - Reference:
      - Python API: api.md
      - Settings and CLI: settings.md
      - Input: input.md
      - Targets: targets.md
      - Generated features and text: features.md
      - The selection file: selection-format.md
  - Method:
      - How auto works: auto.md
      - Methods and presets: methods.md
      - Evaluation: evaluation.md
      - Benchmarks: benchmarks.md
      - Architecture: architecture.md

theme:
  name: material
  font: false  # the site loads nothing from another host
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [theme/style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - attr_list
  - tables
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors, so that a link to a heading works in both places
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

hooks: [docs/theme/hooks.py]

plugins:
  - search
  - autorefs
  - mkdocstrings:
      handlers:
        python:
          options:
            annotations_path: source
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/theme/docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            line_length: 90
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
