# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The two nodes of a collective. `Distributed` has the functions that build them.
    # @api private
    module Collectives
      # @return [TensorStream::Tensor] the ticket
      def self.start(input, **options) = TF._op(:collective_start, input, **options)

      def self.wait(input, ticket, **options) = TF._op(:collective_wait, input, ticket, **options)

      def self.build(input, name: nil, **options) = wait(input, start(input, **options), name:, **options)

      Inference.define(:collective_start, type: :int64, varying: true) { [] }
      Gradients.non_differentiable :collective_start

      Inference.define(:collective_wait, varying: true) do |op|
        (op.options[:kind] == "gather") ? Inference::Dims.with(op.dims(0), 0, nil) : op.dims(0)
      end

      # The job's loss is the sum of the ranks' losses, so every rank's gradient reaches every input that it depends on.
      Gradients.define :collective_wait do |node, grad|
        x = node.inputs[0]
        across = ->(value, kind) { op(:collective_wait, value, op(:collective_start, value, kind:), kind:) }
        total = across.call(grad, "sum")
        case node.options[:kind]
        when "sum" then [total]
        when "broadcast" then [mul(total, cast(equal(op(:collective_rank), node.options[:root]), total.data_type))]
        when "gather"
          counts = across.call(reshape(length(x, 0), [1]), "gather")
          first = op(:gather, op(:cumsum, counts, axis: 0, exclusive: true), op(:collective_rank), axis: 0)
          [reshape_like(op(:gather, total, add(range(length(x, 0)), first), axis: 0), x)]
        else
          chosen = cast(equal(x, node), total.data_type)
          [mul(total, div(chosen, across.call(chosen, "sum")))]
        end
      end

      Inference.define(:collective_rank, type: :int32, varying: true) { [] }
      Gradients.non_differentiable :collective_rank
    end
  end
end
