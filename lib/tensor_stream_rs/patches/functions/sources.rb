# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `range` cannot tell a limit of 0 from no limit, and ignores `dtype:`.
    module RangeArguments
      def range(start = 0, limit = nil, delta = 1, name: "range", dtype: nil, output_type: :int32)
        Inference::Types.check(dtype)
        options = {name:, dtype:, output_type:} #: Hash[Symbol, top]
        options[:bounded] = true if RangeArguments.ambiguous?(start, limit)
        return _op(:range, start, limit || 0, delta, options) unless Inference::Types.float?(dtype)

        bounds = limit ? [start, limit, delta] : [0, start, delta]
        float_bounds = bounds.map { |bound| TensorStream.convert_to_tensor(bound, dtype:) }
        _op(:range, *float_bounds, options)
      end

      # The op takes a limit of 0 for none, and then counts up to `start`. Only a node where that could happen by
      # mistake is marked as bounded, so that other saved graphs stay as they were.
      def self.ambiguous?(start, limit)
        return false if !limit || 0.eql?(start)

        !limit.is_a?(Numeric) || limit.zero?
      end
    end

    # `eye` makes only one matrix, and has no `batch_shape:`.
    module BatchedEye
      def eye(num_rows, batch_shape: nil, **options)
        return super(num_rows, **options) unless batch_shape

        matrix = super(num_rows, **options, name: nil)
        batch_lengths = Ops::Indexing.shape_vector(Ops::Arguments.new(:eye), batch_shape)
        shape = TensorStream.concat([batch_lengths, _op(:shape, matrix)], 0)
        TensorStream.broadcast_to(matrix, shape, name: options[:name])
      end
    end
  end
end
