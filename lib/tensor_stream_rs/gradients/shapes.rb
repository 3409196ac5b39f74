# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # The shape arithmetic of gradient rules.
    #
    # Lengths are read when the graph runs, since a feed or a checkpoint may contradict a declared one. The Rust
    # evaluator folds them to constants as it plans, so they cost nothing in a step.
    module Shapes
      # @return [TensorStream::Operation]
      def shape(tensor) = memo(:shape, tensor) { op(:shape, tensor) }

      # @return [TensorStream::Operation]
      def rank(tensor) = memo(:rank, tensor) { op(:size, shape(tensor)) }

      # The number of elements.
      def size(tensor) = memo(:size, tensor) { op(:prod, shape(tensor), [0]) }

      # The length of one axis.
      def length(tensor, axis) = op(:index, shape(tensor), positive_axis(axis, tensor))

      # 0, 1, ... up to `limit`.
      def range(limit, step = 1) = op(:range, 0, limit, step)

      # @param dims [TensorStream::Tensor, Array] an Array may hold scalar tensors
      def reshape(tensor, dims)
        op(:reshape, tensor, (dims.is_a?(Array) && dims.any?(TensorStream::Tensor)) ? op(:stack, *dims) : dims)
      end

      # Gives `tensor` the shape of `like`.
      def reshape_like(tensor, like) = reshape(tensor, shape(like))

      # An axis or axes of `tensor`, counted from the start.
      def positive_axis(axis, tensor)
        known = (axis.is_a?(TensorStream::Tensor) && axis.op.operation == :const) ? axis.op.const_value : axis
        return known if known.is_a?(Integer) && known >= 0

        mod(operand(axis), max(rank(tensor), 1))
      end

      # Sums `grad` over the axes along which `input` was broadcast against `other`.
      def unbroadcast(grad, input, other = grad)
        return grad if @origins.covers?(input, other)
        return sum(grad) if input.shape.ndims.eql?(0)

        mirrored = @memo[[:broadcast, other, input]]
        axes = mirrored || memo(:broadcast, input, other) { op(:broadcast_gradient_args, shape(input), shape(other)) }
        reshape_like(sum(grad, output(axes, mirrored ? 1 : 0)), input)
      end

      # The gradients of an op whose two inputs broadcast against each other.
      # @yieldparam position [Integer] the input whose gradient, still of the result's shape, is wanted
      def broadcasting(node, needed)
        each_needed(needed.first(2)) { |position| unbroadcast(yield(position), node.inputs[position], node.inputs[1 - position]) }
      end

      # Gives back the reduced axes, with length 1, to a value of the shape of the reduction `node`.
      def keep_axes(value, node)
        input, axes = node.inputs
        return value if axes.nil? || node.options[:keepdims].equal?(true) || node.shape.ndims.eql?(0)

        reshape(value, memo(:kept, node) do
          reduced = reshape(positive_axis(axes, input), [-1])
          op(:dynamic_stitch, range(rank(input)), reduced, shape(input), ones_like(reduced), n: 2)
        end)
      end

      # Repeats the gradient of the reduction `node` along the axes that it reduced.
      def spread(grad, node) = mul(ones_like(node.inputs[0]), keep_axes(grad, node))

      # Surrounds `grad` with zeros, so that it begins at `start` (nil for the origin) in a tensor like `input`.
      # A negative start counts from the end.
      def pad_to(grad, input, start = nil)
        room = sub(shape(input), shape(grad))
        return op(:pad, grad, op(:stack, zeros_like(room), room, axis: 1)) unless start

        given = pad_to(cast(start, :int32), room)
        before = add(given, mul(cast(less(given, 0), :int32), shape(input)))
        op(:pad, grad, op(:stack, before, sub(room, before), axis: 1))
      end
    end
  end
end
