- id: blindjury-checks
  name: blindjury (checks only)
  description: Run the deterministic checks, secrets included, on what is staged. No model, no key.
  entry: blindjury review --staged --no-model
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]

- id: blindjury
  name: blindjury
  description: Have the judges review what is staged.
  entry: blindjury review --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
