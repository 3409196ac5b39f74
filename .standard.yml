ruby_version: 3.1
