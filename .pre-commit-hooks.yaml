- id: catchwise
  name: catchwise
  description: Tell what each try statement should catch. Building the hook needs Rust.
  entry: catchwise suggest --force-exclude
  language: python
  types_or: [python, jupyter]
  # One process uses every core, and reads each neighbouring file once.
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
