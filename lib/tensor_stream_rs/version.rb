# frozen_string_literal: true

module TensorStreamRs
  # The version of this gem.
  VERSION = "0.3.0"
end
