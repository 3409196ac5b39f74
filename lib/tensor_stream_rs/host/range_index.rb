# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `x[range]` raises or miscounts when the range is empty, has no beginning, or ends at a negative position.
    module RangeIndex
      def [](index)
        return super unless index.is_a?(Range)

        _op(:strided_slice, self, [index.begin || 0], [RangeIndex.limit(self, index)], [1])
      end

      # The two evaluators read a negative limit differently, so it is counted from the start.
      def self.limit(tensor, range)
        last = range.end
        step = range.exclude_end? ? 0 : 1
        return last + step if last.is_a?(TensorStream::Tensor) || (last && last >= 0)

        length = TensorStream.shape(tensor)[0]
        (last.nil? || (last + step).zero?) ? length : TensorStream.max(length + (last + step), 0)
      end

      TensorStream::TensorMixins.prepend(self)
    end
  end
end
