site_name: raterwise
site_dir: build/site
theme:
  font: false
  features: [navigation.tabs, navigation.sections, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
exclude_docs: equations.py
extra_css: [site.css]
markdown_extensions:
  - pymdownx.superfences:
      custom_fences:
        - { name: math, class: equation, format: docs.equations.as_mathml }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            members_order: source
            docstring_options: { warnings: false }
nav:
  - Guide:
      - index.md
      - getting-started.md
      - Worked cases: [guide-team.md, guide-judges.md, guide-crowd.md, guide-listening.md, guide-entities.md]
      - Labels: [gold.md, numbers.md, tags.md, leaderboards.md, structured.md, report.md, training.md]
      - Raters: [raters.md, agreement.md, saved-models.md]
      - Systems and judges: [estimates.md, audit.md]
      - Collecting ratings: [campaigns.md, judges.md, service.md]
      - crowd-kit.md
  - Reference:
      - Input: [files.md, exports.md, kinds.md, datasets.md]
      - Calls: [results.md, methods.md, api.md, http.md]
      - Running it: [scale.md, stores.md]
      - The project: [glossary.md, benchmarks.md, architecture.md]
  - Models:
      - model-classes.md
      - model-numbers.md
      - model-pairs.md
      - model-structured.md
      - model-raters.md
      - model-estimates.md
      - model-spectral.md
      - references.md
