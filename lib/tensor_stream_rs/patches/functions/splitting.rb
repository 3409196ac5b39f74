# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `split` wants `num:` unless the whole shape is known, and mishandles a negative axis and a size of -1.
    module Splitting
      def split(value, num_or_size_splits, axis: 0, num: nil, name: "split")
        value = TensorStream.convert_to_tensor(value)
        rank = value.shape.ndims
        axis += rank if rank && axis.is_a?(Integer) && axis.between?(-rank, -1)

        sizes = TensorStream.convert_to_tensor(Splitting.resolve_remainder(num_or_size_splits, value, axis))
        Splitting.check_sizes(sizes)
        Splitting.check_length(value, sizes.op.const_value, axis)
        count = Splitting.part_count(sizes.op) || num
        unless count
          raise TensorStream::ValueError, "Cannot automatically determine num, please specify num: in options"
        end

        parts = _op(:split, value, sizes, axis, name:)
        Array.new(count) { |position| index(parts, position, name: "split/index:#{position}") }
      end

      class << self
        # Replaces a size of -1 with what the others leave.
        def resolve_remainder(sizes, value, axis)
          return sizes unless sizes.is_a?(Array) && sizes.all?(Integer) && sizes.count(-1) == 1

          remainder = TensorStream.shape(value)[axis] - (sizes - [-1]).sum
          sizes.map { |size| (size == -1) ? remainder : size }
        end

        # `sizes` is a vector of the parts' sizes, or a scalar that is their number.
        # @return [Integer, nil] nil if it is not known before a run
        def part_count(sizes)
          vector_length = sizes.shape.shape&.first
          return vector_length if vector_length

          number = Inference::Integers.new(Inference::Operands.new(sizes)).of(sizes)
          number if number.is_a?(Integer)
        end

        def check_sizes(sizes)
          refuse("num_or_size_splits must be integer dtype") unless Inference::Types.integer?(sizes.data_type)
          refuse("Scalar or 1D Tensor expected for num_or_size_splits") if sizes.shape.ndims.to_i > 1

          number = sizes.op.const_value
          refuse("cannot split into #{number} parts") if number.is_a?(Integer) && number < 1
        end

        # Checks constant sizes against the length of the axis, if that is known.
        def check_length(value, sizes, axis)
          return unless axis.is_a?(Integer) && Inference::ProvisionalShape.hidden { value.shape.known? }

          dims = value.shape.shape
          length = dims[axis] || refuse("cannot split axis #{axis} of shape #{dims}")
          if sizes.is_a?(Integer) && length % sizes != 0
            refuse("num_or_size_splits must divide dimension #{length} evenly")
          elsif sizes.is_a?(Array) && sizes.all?(0..) && sizes.sum != length
            refuse("the sizes #{sizes} do not add up to the length #{length} of axis #{axis}")
          end
        end

        private

        def refuse(problem) = raise(TensorStream::ValueError, problem)
      end
    end

    # `unstack` miscounts on a negative axis, refuses an Array, and wants `num:` unless the whole shape is known.
    module Unstacking
      def unstack(value, num: nil, axis: 0, name: "unstack")
        value = TensorStream.convert_to_tensor(value)
        dims = value.shape.shape
        if dims
          axis = Unstacking.axis_from_start(axis, dims)
          length = dims[axis]
        end
        count = length || num
        raise TensorStream::ValueError, "num is unspecified and cannot be inferred." unless count

        parts = _op(:unstack, value, num: num || count, axis:, name:)
        return parts[0] if count == 1

        Array.new(count) { |position| index(parts, position, name: "unstack/index:#{position}") }
      end

      def self.axis_from_start(axis, dims)
        position = catch(:unknown) { Inference::Dims.axis(axis, dims.size) }
        position || raise(TensorStream::ValueError, "cannot unstack axis #{axis} of shape #{dims}")
      end
    end
  end
end
