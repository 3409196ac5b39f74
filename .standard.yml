ruby_version: 3.1
ignore:
  - "pkg/**/*"
  - "target/**/*"
  # An op's attributes are its block's keywords, and may need more than one line.
  - "lib/tensor_stream_rs/exchange/**/ops/*":
      - Layout/MultilineBlockLayout
