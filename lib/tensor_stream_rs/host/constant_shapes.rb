# frozen_string_literal: true

require_relative "../literals"

module TensorStreamRs
  module Host
    # `constant(values, shape:)` nests the values wrongly from rank 3, and ignores the shape at other times.
    module ConstantShapes
      def initialize(data_type, rank, shape, options = {})
        value = options[:value]
        if value.is_a?(Array) && shape.is_a?(Array) && shape.all?(Integer) && shape.all?(1..) && shape != shape_eval(value)
          options = options.merge(value: Literals.nest(value.flatten, shape) || value)
        end
        super
        @shape = TensorStream::TensorShape.new(op.shape.shape)
        @rank = @shape.rank
      end

      TensorStream::Constant.prepend(self)

      # Nested Arrays cannot hold the lengths that follow a 0, so such a constant is made by an op.
      module Empty
        def constant(value, shape: nil, **options)
          hollow = shape.is_a?(Array) && shape.all?(Integer) && shape[...-1].to_a.include?(0)
          return super unless hollow
          return super unless value.is_a?(Numeric) || value.eql?([])

          TensorStream.zeros(shape, dtype: options[:dtype] || Literals.type(value) || :float32, name: options.fetch(:name, "Const"))
        end

        TensorStream::Utils.prepend(self)
      end
    end
  end
end
