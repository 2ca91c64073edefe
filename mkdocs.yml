site_name: veduta
site_description: A 3D engine for Python that needs no GPU, OpenGL or display
use_directory_urls: false # so that the pages also open from a folder

# MkDocs's own theme. With highlight.js off, the site loads nothing from elsewhere.
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 3
extra_css: [theme/code.css, theme/style.css]

hooks: [docs/theme/hooks.py]
exclude_docs: |
  /theme/*.py
  __pycache__/
not_in_nav: /source/
watch: [README.md, examples, src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false } # "x, y: ..." describes two
            extensions: [docs/theme/docstrings.py]
            filters: ["!^_", "!^(bound_to|derived|for_scale|shared)$"] # the latter serve other layers
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_attribute_values: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            line_length: 88

# hooks.py makes index.md from the README, and adds the reference's pages to the last section.
nav:
  - Home: index.md
  - Start:
      - Installing: installing.md
      - Gallery: gallery.md
      - Conventions: conventions.md
      - Command line: cli.md
      - From pyrender: pyrender.md
      - Benchmarks: benchmarks.md
  - Tasks:
      - Thumbnails for a folder: tasks/thumbnails.md
      - A pose data set: tasks/pose-data.md
      - A mesh over a photograph: tasks/overlay.md
      - A figure for a paper: tasks/figure.md
      - A part for printing: tasks/printing.md
      - A CT scan in a notebook: tasks/ct-scan.md
  - Scenes:
      - Geometry: geometry.md
      - Scenes and nodes: scenes.md
      - Cameras: cameras.md
      - Materials: materials.md
      - Lights: lights.md
      - Animation: animation.md
  - Pictures:
      - Rendering: rendering.md
      - Shadows: shadows.md
      - Path tracing: path-tracing.md
      - Radiosity: radiosity.md
      - Points and lines: points-and-lines.md
      - Volumes: volumes.md
      - Shaders: shaders.md
      - Lenses: lenses.md
  - Data:
      - Labels and flow: labels.md
      - Masks and boxes: annotations.md
      - Many views, and lidar: sensors.md
      - Queries: queries.md
      - Indexes: indexes.md
      - Batch rendering: batch.md
      - Batch jobs: batch-jobs.md
  - Viewer:
      - The viewer: viewer.md
      - SSH and notebooks: viewer-remote.md
      - Demos: demos.md
  - Modelling:
      - Overview: modeling.md
      - Primitives: modeling/primitives.md
      - Sweeps: modeling/sweeps.md
      - Bézier: modeling/bezier.md
      - Checking and mending: modeling/validity.md
      - Subdivision: modeling/subdivision.md
      - Simplification: modeling/simplification.md
      - Deformers: modeling/deformers.md
      - Implicit surfaces: modeling/implicit.md
      - Booleans, hulls and cuts: modeling/solids.md
      - Voxels: modeling/voxels.md
      - Scans: modeling/scans.md
  - Files:
      - Loading and saving: files.md
      - glTF: formats/gltf.md
      - OBJ: formats/obj.md
      - PLY: formats/ply.md
      - STL: formats/stl.md
      - 3MF: formats/3mf.md
      - "OFF": formats/off.md
      - XYZ: formats/xyz.md
      - COLLADA and FBX: formats/collada-fbx.md
      - Volume files: formats/volumes.md
  - Inside:
      - One triangle, there and back: one-triangle.md
      - Architecture: architecture.md
      - Kernels: kernels.md
      - Development: development.md
  - API reference:
      - All names: reference.md
