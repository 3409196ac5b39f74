# frozen_string_literal: true

require_relative "host/loading"
require_relative "host/keyword_options"
require_relative "host/backtraces"
require_relative "host/consumers"
require_relative "host/node_names"
require_relative "host/name_types"
require_relative "host/scope_names"
require_relative "host/product_descriptions"
require_relative "host/default_graph"
require_relative "host/static_shapes"
require_relative "host/baked_shapes"
require_relative "host/shape_assertion"
require_relative "host/declared_types"
require_relative "host/type_checks"
require_relative "host/skipped_casts"
require_relative "host/missing_types"
require_relative "host/row_casts"
require_relative "host/literal_types"
require_relative "host/false_constants"
require_relative "host/constant_shapes"
require_relative "host/operand_literals"
require_relative "host/reflected_operators"
require_relative "host/range_index"
require_relative "host/range_arguments"
require_relative "host/unstacking"
require_relative "host/splitting"
require_relative "host/initializers"
require_relative "host/initial_values"
require_relative "host/variable_types"
require_relative "host/optimizer_types"
require_relative "host/clip_by_norm"
require_relative "host/partitioned_lookup"
require_relative "host/yaml_writing"
require_relative "host/yaml_reading"
require_relative "host/freezing"
require_relative "host/pbtxt_eval"
require_relative "host/pbtxt_bytes"
require_relative "host/pbtxt_import"
require_relative "host/differentiation"
require_relative "host/gathered_rows"

module TensorStreamRs
  # Repairs to TensorStream, one fault per file.
  # @api private
  module Host
  end
end
