# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The ops that combine a tensor across the ranks (processes) of a distributed job. `Distributed` has their
    # functions.
    #
    # A collective is two nodes, so that other work can overlap it. `collective_start` begins the exchange and gives a
    # ticket, and `collective_wait` trades the ticket for the result. The option `kind` says how the values combine.
    # @api private
    module Collectives
      # @return [TensorStream::Tensor] the ticket
      def self.start(input, **options) = TF._op(:collective_start, input, **options)

      def self.wait(input, ticket, **options) = TF._op(:collective_wait, input, ticket, **options)

      # Starts a collective and waits for it.
      def self.build(input, name: nil, **options)
        ticket = start(input, **options)
        wait(input, ticket, name:, **options)
      end

      Inference.define(:collective_start, type: :int64, varying: true) { [] }
      Gradients.non_differentiable :collective_start

      # A gather joins the ranks' rows, whose number is unknown.
      Inference.define :collective_wait, varying: true do |op|
        dims = op.dims(0)
        (op.options[:kind] == "gather") ? Dims.with(dims, 0, nil) : dims
      end

      # The job's loss is the sum of the ranks' losses, so the result's gradient is summed over the ranks first.
      # Each rank then takes the part of it that its own input caused.
      Gradients.define :collective_wait do |node, grad|
        x = node.inputs[0]
        across_ranks = ->(value, kind) { op(:collective_wait, value, op(:collective_start, value, kind:), kind:) }
        total_grad = across_ranks.call(grad, "sum")

        case node.options[:kind]
        when "sum"
          [total_grad]
        when "broadcast"
          is_root = equal(op(:collective_rank), node.options[:root])
          [mul(total_grad, cast(is_root, total_grad.data_type))]
        when "gather"
          row_counts = across_ranks.call(reshape(length(x, 0), [1]), "gather")
          first_rows = op(:cumsum, row_counts, axis: 0, exclusive: true)
          own_first_row = op(:gather, first_rows, op(:collective_rank), axis: 0)
          own_rows = add(range(length(x, 0)), own_first_row)
          [reshape_like(op(:gather, total_grad, own_rows, axis: 0), x)]
        else # A maximum or a minimum, whose gradient is shared among the ranks that tie.
          is_extreme = cast(equal(x, node), total_grad.data_type)
          tie_count = across_ranks.call(is_extreme, "sum")
          [mul(total_grad, div(is_extreme, tie_count))]
        end
      end

      # The number of this process.
      Inference.define(:collective_rank, type: :int32, varying: true) { [] }
      Gradients.non_differentiable :collective_rank
    end
  end
end
