# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # Constants, placeholders and generated tensors.
    module Sources
      # A placeholder that has the value of `input` when it is not fed.
      # @param shape [Array<Integer, nil>, nil] of the values that may be fed
      # @return [TensorStream::Tensor]
      def placeholder_with_default(input, shape, name:)
        check = Arguments.new(:placeholder_with_default)
        default, dims = check.tensor(input), Inference::Dims.from(shape)
        check.refuse("the default has shape #{default.shape.shape}, not #{dims}") unless Inference::Dims.agree?(default.shape.shape, dims)
        _op(:placeholder_with_default, default, shape: dims, name:)
      end

      Inference.define(:placeholder_with_default, varying: true) { |op| op.declared(op.options[:shape]) }
      Gradients.define(:placeholder_with_default) { |_, grad| [grad] }

      Inference.define :const, routing: true do |op|
        dims = []
        value = op.options[:value]
        while value.is_a?(Array)
          dims << value.size
          value = value.first
        end
        value = value.op if value.is_a?(TensorStream::Tensor)
        inner = value.respond_to?(:shape) ? value.shape : []
        dims + (inner.is_a?(Array) ? inner : op.dims_of(value) || throw(:unknown))
      end
      Gradients::Edges.define(:const) { |node| Gradients::Edges.embedded(node.const_value).map(&:first) }
      Gradients.define :const do |node, grad, needed|
        paths = Gradients::Edges.embedded(node.const_value).map(&:last)
        each_needed(needed) { |position| paths[position].reduce(grad) { |part, index| op(:index, part, index) } }
      end

      Inference.define(:placeholder, routing: true, outside_loops: true) { |op| op.declared(op.options[:shape]) }
      Inference.define(:zeros, :ones, type: Inference::Types::REQUESTED) { |op| op.generated }
      Inference.define(:zeros_like, :ones_like, shape_inputs: 1) { |op| op.dims(0) }
      Inference.define(:eye) { |op| Inference::Dims.from([op.value?(0), op.value?(1)]) }
      Gradients.non_differentiable :placeholder, :zeros, :ones, :zeros_like, :ones_like, :eye

      Inference.define(:fill) { |op| op.generated unless op.dims?(1)&.any? }
      Gradients.define(:fill) { |node, grad| [nil, unbroadcast(grad, node.inputs[1])] }

      Inference.define :range, type: ->(op) { op.options[:dtype] || op.promoted } do |op|
        first, last, step = Array.new(3) { |position| op.value?(position) }
        next [nil] unless [first, last, step].all?(Integer) && step != 0
        # TensorStream writes `range(n)` as a start of n and a limit of 0.
        next [((0...first).step(step).size if first >= 0 && step.positive?)] if last.zero? && !op.options[:bounded]

        [(first...last).step(step).size]
      end
      Gradients.non_differentiable :range
    end
  end
end
