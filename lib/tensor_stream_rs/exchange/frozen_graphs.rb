# frozen_string_literal: true

require_relative "importing"

# Loads what reads TensorFlow's frozen graphs.
TensorStreamRs::Exchange.require_files "tensorflow/**/*"
