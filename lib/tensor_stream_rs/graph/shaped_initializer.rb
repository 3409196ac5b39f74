# frozen_string_literal: true

module TensorStreamRs
  # An initializer whose block gets the variable's shape and type. TensorStream's own initializers get neither: they
  # build an op with no shape, which {complete} fills in afterwards.
  # @api private
  class ShapedInitializer < TensorStream::Initializer
    # These have no inputs either, but already know their shape.
    SELF_SHAPED = %i[const placeholder variable_v2].freeze

    # Gives its shape and type to an op that was built without a shape input. Any other op is left alone.
    def self.complete(node, dims, type)
      if node.operation == :identity
        # Under control dependencies, the op is wrapped in an identity.
        complete(node.inputs.first, dims, type)
      elsif node.inputs.first.nil? && !SELF_SHAPED.include?(node.operation)
        node.options.merge!(shape: dims, data_type: type)
      else
        return
      end

      node.data_type = node.set_data_type(node.options[:data_type])
      Inference.refresh(node)
    end

    def initialize(dtype, &builder)
      @dtype = dtype
      @builder = builder
      super(-> { build(nil, dtype) })
    end

    def build(dims, dtype) = @builder.call(dims, dtype)

    # A value of that shape, outside any variable.
    def call(shape, dtype = nil)
      dims = Inference::Dims.from(shape)
      value = build(dims, dtype || @dtype)
      ShapedInitializer.complete(value, dims, dtype || value.data_type)
      value
    end
  end
end
