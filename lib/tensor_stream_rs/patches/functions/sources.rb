# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `range` cannot tell a limit of 0 from no limit, and ignores `dtype:`. `eye` makes only one matrix.
    module RangeArguments
      def eye(num_rows, batch_shape: nil, **options)
        return super(num_rows, **options) unless batch_shape

        matrix = super(num_rows, **options, name: nil)
        TensorStream.broadcast_to(matrix, TensorStream.concat([Ops::Indexing.shape_vector(Ops::Arguments.new(:eye), batch_shape), _op(:shape, matrix)], 0), name: options[:name])
      end

      def range(start = 0, limit = nil, delta = 1, name: "range", dtype: nil, output_type: :int32)
        Inference::Types.check(dtype)
        options = {name: name, dtype: dtype, output_type: output_type}
        # Only where it can matter, so that other saved graphs stay as they were.
        options[:bounded] = true if limit && !0.eql?(start) && (!limit.is_a?(Numeric) || limit.zero?)
        bounds = [start, limit || 0, delta]
        if Inference::Types.float?(dtype)
          bounds = (limit ? bounds : [0, start, delta]).map { |bound| TensorStream.convert_to_tensor(bound, dtype: dtype) }
        end
        _op(:range, *bounds, options)
      end
    end
  end
end
