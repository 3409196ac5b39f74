# frozen_string_literal: true

module TensorStreamRs
  module Gradients
    # {Builder}'s helpers for shapes, axes and broadcasting.
    #
    # Lengths are read when the graph runs, since a feed or a checkpoint may contradict a declared one. The Rust
    # evaluator folds them to constants as it plans, so they cost nothing in a step.
    module Shapes
      # @return [TensorStream::Operation]
      def shape(tensor)
        memo(:shape, tensor) { op(:shape, tensor) }
      end

      # @return [TensorStream::Operation]
      def rank(tensor)
        memo(:rank, tensor) { op(:size, shape(tensor)) }
      end

      # The number of elements.
      def size(tensor)
        memo(:size, tensor) { op(:prod, shape(tensor), [0]) }
      end

      # The length of one axis.
      def length(tensor, axis)
        op(:index, shape(tensor), positive_axis(axis, tensor))
      end

      # 0, 1, ... up to `limit`.
      def range(limit, step = 1) = op(:range, 0, limit, step)

      # @param dims [TensorStream::Tensor, Array] an Array may hold scalar tensors
      def reshape(tensor, dims)
        dims = op(:stack, *dims) if dims.is_a?(Array) && dims.any?(TensorStream::Tensor)
        op(:reshape, tensor, dims)
      end

      # Gives `tensor` the shape of `like`.
      def reshape_like(tensor, like) = reshape(tensor, shape(like))

      # An axis or axes of `tensor`, counted from the start.
      def positive_axis(axis, tensor)
        is_constant = axis.is_a?(TensorStream::Tensor) && axis.op.operation == :const
        value = is_constant ? input_node(axis).const_value : axis
        return value if value.is_a?(Integer) && value >= 0

        mod(input_node(axis), max(rank(tensor), 1))
      end

      # Sums `grad` over the axes along which `input` was broadcast against `other`.
      def unbroadcast(grad, input, other = grad)
        return grad if @origins.covers?(input, other)
        return sum(grad) if input.shape.ndims.eql?(0)

        summed = sum(grad, broadcast_axes(input, other))
        reshape_like(summed, input)
      end

      # The gradients of an op whose two inputs broadcast against each other.
      # @yieldparam position [Integer] the input whose gradient, still of the result's shape, is wanted
      def broadcasting(node, needed)
        each_needed(needed.first(2)) do |position|
          input = node.inputs[position]
          other = node.inputs[1 - position]
          unbroadcast(yield(position), input, other)
        end
      end

      # Reshapes `value`, which has the shape of the reduction `node`, as if the reduction had `keepdims: true`.
      def keep_axes(value, node)
        axes = node.inputs[1]
        return value if axes.nil? || node.options[:keepdims].equal?(true) || node.shape.ndims.eql?(0)

        reshape(value, keepdims_shape(node))
      end

      # Repeats the gradient of the reduction `node` along the axes that it reduced.
      def spread(grad, node)
        mul(ones_like(node.inputs[0]), keep_axes(grad, node))
      end

      # Surrounds `grad` with zeros, so that it begins at `start` (nil for the origin) in a tensor like `input`.
      # A negative start counts from the end.
      def pad_to(grad, input, start = nil)
        padding = sub(shape(input), shape(grad))
        return op(:pad, grad, op(:stack, zeros_like(padding), padding, axis: 1)) unless start

        # `start` may leave out the last axes.
        full_start = pad_to(cast(start, :int32), padding)
        from_end = cast(less(full_start, 0), :int32)
        before = add(full_start, mul(from_end, shape(input)))
        after = sub(padding, before)
        op(:pad, grad, op(:stack, before, after, axis: 1))
      end

      private

      # One `broadcast_gradient_args` node has the axes of both operands, so use the other's if it has one already.
      def broadcast_axes(input, other)
        swapped = @memo[[:broadcast, other, input]]
        return output(swapped, 1) if swapped

        both = memo(:broadcast, input, other) { op(:broadcast_gradient_args, shape(input), shape(other)) }
        output(both, 0)
      end

      # The shape of a reduction's input, with 1 written over each reduced axis.
      def keepdims_shape(node)
        memo(:keepdims_shape, node) do
          input, axes = node.inputs
          reduced_axes = reshape(positive_axis(axes, input), [-1])
          all_axes = range(rank(input))
          op(:dynamic_stitch, all_axes, reduced_axes, shape(input), ones_like(reduced_axes), n: 2)
        end
      end
    end
  end
end
