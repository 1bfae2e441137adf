load_from:
  - python_module:
      module_name: datapipe_assets.definitions
      location_name: datapipe
