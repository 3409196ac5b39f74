# frozen_string_literal: true

module TensorStreamRs
  module Host
    # `unstack` miscounts on a negative axis, refuses an Array, and wants `num:` unless the whole shape is known.
    module Unstacking
      def unstack(value, num: nil, axis: 0, name: "unstack")
        value = TensorStream.convert_to_tensor(value)
        dims = value.shape.shape
        if dims
          axis = catch(:unknown) { Inference::Dims.axis(axis, dims.size) } ||
            raise(TensorStream::ValueError, "cannot unstack axis #{axis} of shape #{dims}")
        end
        count = (dims[axis] if dims) || num || raise(TensorStream::ValueError, "num is unspecified and cannot be inferred.")
        parts = _op(:unstack, value, num: num, axis: axis, name: name)
        return parts[0] if count == 1

        Array.new(count) { |position| index(parts, position, name: "unstack/index:#{position}") }
      end

      TensorStream::Ops.prepend(self)
    end
  end
end
