# frozen_string_literal: true

module TensorStreamRs
  # An initializer that builds its value once the variable's shape and type are known.
  # @api private
  class ShapedInitializer < TensorStream::Initializer
    # Tells an op that has no shape input what to make. Under control dependencies it is behind an identity.
    def self.complete(node, dims, type)
      if node.operation == :identity
        complete(node.inputs.first, dims, type)
      elsif node.inputs.first.nil? && !%i[const placeholder variable_v2].include?(node.operation)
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

    def call(shape, dtype = nil)
      dims = Inference::Dims.from(shape)
      value = build(dims, dtype || @dtype)
      ShapedInitializer.complete(value, dims, dtype || value.data_type)
      value
    end
  end
end
