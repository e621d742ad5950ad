# The manual as a site: `make docs`. It must load nothing from any other host.
site_name: countcost
site_description: Judge classifiers by what their mistakes cost.
site_dir: build/site
use_directory_urls: false
exclude_docs: |
  tools/*.py
  __pycache__/

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to:
      - Recipes: recipes.md
      - Meet requirements: requirements.md
      - Compare with today's policy: comparing.md
      - Test out of time: time.md
      - Check segments: segments.md
      - Handle missing outcomes: missing-outcomes.md
      - Explain a policy: explaining.md
      - Ship a policy: shipping.md
      - Monitor a policy: monitoring.md
      - Pick whom to contact: lift.md
      - Train with costs: learning.md
      - Work with large data: large-data.md
      - Migrate from another tool: migrating.md
  - Reference:
      - Commands: commands.md
      - Python: python.md
      - API: api.md
      - Files: files.md
      - Matrices: matrices.md
      - Costs: costs.md
      - Policies: policies.md
      - Metrics: metrics.md
      - Charts: charts.md
      - Performance: performance.md
      - Example data: examples/README.md
      - Changes: CHANGELOG.md
  - Explanation:
      - Concepts: concepts.md
      - Working: working.md
      - Fitting: fitting.md
      - Methods: methods.md
      - Architecture: architecture.md

# Under --strict, each of these fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette:
    primary: blue grey
    accent: indigo
  features:
    - navigation.footer
    - navigation.sections
    - search.highlight
extra:
  generator: false
extra_css:
  - tools/site.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

hooks:
  - docs/tools/outside_files.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            extensions: [docs/tools/runtime_docstrings.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 88
            separate_signature: true
            show_labels: false
            show_overloads: false
            show_bases: false
            show_root_heading: true
            show_source: false
