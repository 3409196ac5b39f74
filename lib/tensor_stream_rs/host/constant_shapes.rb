# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `constant(values, shape:)` nests the values wrongly from rank 3, and ignores the shape at other times.
    module ConstantShapes
      def initialize(data_type, rank, shape, options = {})
        value = options[:value]
        if value.is_a?(Array) && shape.is_a?(Array) && shape.all?(Integer) && shape.all?(1..) && shape != shape_eval(value)
          options = options.merge(value: ConstantShapes.nest(value.flatten, shape) || value)
        end
        super
        @shape = TensorStream::TensorShape.new(op.shape.shape)
        @rank = @shape.rank
      end

      # As in TensorFlow, the last item fills any places left over.
      def self.nest(items, shape)
        count = shape.reduce(1, :*)
        return unless items.size.between?(1, count)

        items = items.fill(items.last, items.size...count)
        shape.reverse.reduce(items) { |rows, length| rows.each_slice(length).to_a }.first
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
