# frozen_string_literal: true

require_relative "host/loading"
require_relative "host/keyword_options"
require_relative "host/yaml_loading"
require_relative "host/backtraces"
require_relative "host/consumers"
require_relative "host/node_names"
require_relative "host/scope_names"
require_relative "host/product_descriptions"
require_relative "host/default_graph"

module TensorStreamRs
  # Repairs to TensorStream, one fault per file.
  # @api private
  module Host
  end
end
