ruby_version: 3.1
ignore:
  - "pkg/**/*"
  - "target/**/*"
