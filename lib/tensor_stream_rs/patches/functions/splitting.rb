# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `split` wants `num:` unless the whole shape is known, and mishandles a negative axis and a size of -1.
    module Splitting
      def split(value, num_or_size_splits, axis: 0, num: nil, name: "split")
        value = TensorStream.convert_to_tensor(value)
        rank = value.shape.ndims
        axis += rank if rank && axis.is_a?(Integer) && axis.between?(-rank, -1)
        sizes = TensorStream.convert_to_tensor(Splitting.fill_in(num_or_size_splits, value, axis))
        Splitting.check(value, sizes, axis)
        count = Splitting.count(sizes.op) || num ||
          raise(TensorStream::ValueError, "Cannot automatically determine num, please specify num: in options")
        parts = _op(:split, value, sizes, axis, name: name)
        Array.new(count) { |position| index(parts, position, name: "split/index:#{position}") }
      end

      # Replaces a size of -1 with what the others leave.
      def self.fill_in(sizes, value, axis)
        return sizes unless sizes.is_a?(Array) && sizes.all?(Integer) && sizes.count(-1) == 1

        sizes.map { |size| (size == -1) ? TensorStream.shape(value)[axis] - (sizes.sum + 1) : size }
      end

      def self.count(sizes)
        known = Inference::Integers.new(Inference::Operands.new(sizes)).of(sizes)
        sizes.shape.shape&.first || (known if known.is_a?(Integer))
      end

      def self.check(value, sizes, axis)
        raise TensorStream::ValueError, "num_or_size_splits must be integer dtype" unless Inference::Types.integer?(sizes.data_type)
        raise TensorStream::ValueError, "Scalar or 1D Tensor expected for num_or_size_splits" if sizes.shape.ndims.to_i > 1

        wanted = sizes.op.const_value
        raise TensorStream::ValueError, "cannot split into #{wanted} parts" if wanted.is_a?(Integer) && wanted < 1
        return unless axis.is_a?(Integer) && Inference::ProvisionalShape.hidden { value.shape.known? }

        length = value.shape.shape[axis] || raise(TensorStream::ValueError, "cannot split axis #{axis} of shape #{value.shape.shape}")
        if wanted.is_a?(Integer) && length % wanted != 0
          raise TensorStream::ValueError, "num_or_size_splits must divide dimension #{length} evenly"
        elsif wanted.is_a?(Array) && wanted.all?(0..) && wanted.sum != length
          raise TensorStream::ValueError, "the sizes #{wanted} do not add up to the length #{length} of axis #{axis}"
        end
      end
    end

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
        parts = _op(:unstack, value, num: num || count, axis: axis, name: name)
        return parts[0] if count == 1

        Array.new(count) { |position| index(parts, position, name: "unstack/index:#{position}") }
      end
    end
  end
end
