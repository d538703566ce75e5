# Set HELDOUT_PROJECT to the project's folder before loading this.
load_from:
  - python_module: heldout.pipelines.definitions
