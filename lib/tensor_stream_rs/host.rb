# frozen_string_literal: true

require_relative "host/loading"
require_relative "host/keyword_options"
require_relative "host/yaml_loading"

module TensorStreamRs
  # Repairs to TensorStream, one fault per file.
  # @api private
  module Host
  end
end
