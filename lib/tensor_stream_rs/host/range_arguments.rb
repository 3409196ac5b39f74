# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `range` cannot tell a limit of 0 from no limit, and ignores `dtype:`.
    module RangeArguments
      def range(start = 0, limit = nil, delta = 1, name: "range", dtype: nil, output_type: :int32)
        options = {name: name, dtype: dtype, output_type: output_type}
        # Only where it can matter, so that other saved graphs stay as they were.
        options[:bounded] = true if limit && !0.eql?(start) && (!limit.is_a?(Numeric) || limit.zero?)
        bounds = [start, limit || 0, delta]
        if Inference::Types.float?(dtype)
          bounds = (limit ? bounds : [0, start, delta]).map { |bound| TensorStream.convert_to_tensor(bound, dtype: dtype) }
        end
        _op(:range, *bounds, options)
      end

      TensorStream::Ops.prepend(self)
    end
  end
end
