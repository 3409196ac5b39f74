# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The ops that a graph starts from: constants, placeholders and generated tensors.
    module Sources
      # A placeholder that has the value of `input` when it is not fed.
      # @param shape [Array<Integer, nil>, nil] of the values that may be fed
      # @return [TensorStream::Tensor]
      def placeholder_with_default(input, shape, name:)
        check = Arguments.new(:placeholder_with_default)
        default = check.tensor(input)
        default_dims = default.shape.shape
        dims = Dims.from(shape)
        check.refuse("the default has shape #{default_dims}, not #{dims}") unless Dims.agree?(default_dims, dims)

        _op(:placeholder_with_default, default, shape: dims, name:)
      end

      Inference.define(:placeholder_with_default, varying: true) { |op| op.declared_shape }
      Gradients.define(:placeholder_with_default) { |_, grad| [grad] }

      # A constant's value is nested Arrays. The innermost items may be tensors, or arrays such as Numo's.
      Inference.define :const, routing: true do |op|
        item = op.options[:value]
        next item.shape if item.is_a?(Tensor)

        outer_dims = [] #: dims
        while item.is_a?(Array)
          outer_dims << item.size
          item = item.first
        end

        item = item.op if item.is_a?(TensorStream::Tensor)
        item_shape = item.respond_to?(:shape) ? item.shape : []
        item_dims = item_shape.is_a?(Array) ? item_shape : op.dims_of(item)
        outer_dims + item_dims if item_dims
      end

      # A tensor inside a constant, as in `[[1, x]]`, gets the part of the gradient that is at its own place.
      Gradients::Edges.define(:const) { |node| Gradients::Edges.embedded(node.const_value).map(&:node) }
      Gradients.define :const do |node, grad, needed|
        embedded = Gradients::Edges.embedded(node.const_value)
        each_needed(needed) do |position|
          embedded[position].path.reduce(grad) { |part, index| op(:index, part, index) }
        end
      end

      Inference.define(:placeholder, routing: true, outside_loops: true) { |op| op.declared_shape }
      Inference.define(:zeros, :ones, type: Types::REQUESTED) { |op| op.requested_shape }
      Inference.define(:zeros_like, :ones_like, shape_inputs: 1) { |op| op.dims(0) }
      Inference.define(:eye) { |op| Dims.from([op.value?(0), op.value?(1)]) }
      Gradients.non_differentiable :placeholder, :zeros, :ones, :zeros_like, :ones_like, :eye

      # Inputs: a shape and a value. A value that is not a scalar leaves the shape unknown.
      Inference.define(:fill) { |op| op.requested_shape unless op.dims?(1)&.any? }
      Gradients.define :fill do |node, grad|
        value = node.inputs[1]
        [nil, unbroadcast(grad, value)]
      end

      Inference.define :range, type: ->(op) { op.options[:dtype] || op.promoted_type } do |op|
        start = op.value?(0)
        limit = op.value?(1)
        step = op.value?(2)
        next [nil] unless start.is_a?(Integer) && limit.is_a?(Integer) && step.is_a?(Integer) && step != 0

        # TensorStream writes `range(n)` as a start of n and a limit of 0. The option `bounded` marks a real limit.
        counts_up_to_start = limit.zero? && !op.options[:bounded]
        next [Dims.range_size(start, limit, step)] unless counts_up_to_start
        next [nil] if start.negative? || step.negative?

        [Dims.range_size(0, start, step)]
      end
      Gradients.non_differentiable :range
    end
  end
end
