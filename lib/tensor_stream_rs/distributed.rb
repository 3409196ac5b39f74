# frozen_string_literal: true

require_relative "distributed/launcher"
require_relative "distributed/job"
require_relative "distributed/row_gradient"
require_relative "distributed/transfer"
require_relative "distributed/gradient_sum"
require_relative "distributed/optimizer"

module TensorStreamRs
  # Training on several processes, under Open MPI's `mpirun`. Every rank must run the same collectives
  # in the same order. With no launcher there is one rank, and every collective is the identity.
  module Distributed
    class << self
      # @return [Integer] this process's number, from 0
      def rank = Job.place.rank

      # @return [Integer] the number of ranks
      def size = Job.place.size

      # @return [Numeric] the seconds after which a rank that waits for the others raises {LimitError}
      attr_reader :timeout

      # @param seconds [Numeric] by default `TENSOR_STREAM_MPI_TIMEOUT` if that is set, or else 600
      def timeout=(seconds)
        Native.rank_timeout = Ops::Arguments.new(:Distributed).positive(seconds, "the timeout")
        @timeout = seconds
      end

      # Combines the ranks' tensors, element by element, into the same bits on each.
      # @param reduction [Symbol] `:sum`, `:mean`, `:min` or `:max`, by position or as `op:`
      # @return [TensorStream::Tensor]
      def all_reduce(tensor, reduction = :sum, op: reduction, name: nil)
        check = Ops::Arguments.new(:all_reduce)
        kind = check.choice(op, "the reduction", %w[sum mean min max])
        return collective(check.numeric(tensor), kind:, name:) unless kind == "mean"

        HalfPrecision.compute(check.float(tensor)) do |input|
          sum = collective(input, kind: "sum")
          TensorStream.div(sum, size, name:)
        end
      end

      # Joins the ranks' tensors along the first axis, whose lengths may differ.
      # @return [TensorStream::Tensor]
      def all_gather(tensor, name: nil)
        check = Ops::Arguments.new(:all_gather)
        input = check.ranked(check.tensor(tensor), 1..)
        collective(input, kind: "gather", name:)
      end

      # Gives every rank the tensor of the rank `root`. The others' must have its type and shape.
      # @param from [Integer] that rank, by position or as `root:`
      # @return [TensorStream::Tensor]
      def broadcast(tensor, from = 0, root: from, name: nil)
        check = Ops::Arguments.new(:broadcast)
        is_rank = root.is_a?(Integer) && root.between?(0, size - 1)
        check.refuse("the root must be a rank below #{size}, not #{root.inspect}") unless is_rank

        collective(check.tensor(tensor), kind: "broadcast", root:, name:)
      end

      # An op that gives variables the values that they have on the rank `root`.
      # Run it after they are initialized or restored.
      # @param variables [Array<TensorStream::Variable>] all of the default graph's by default,
      #   optimizers' slots included
      # @return [TensorStream::Tensor]
      def broadcast_variables(variables = TensorStream.global_variables, root: 0)
        check = Ops::Arguments.new(:broadcast_variables)
        assignments = variables.map { |variable| check.variable(variable).assign(broadcast(variable, root)) }
        TensorStream.group(assignments)
      end

      # Exchanges Ruby values now, outside any graph.
      # @param value [Object] anything that JSON can hold
      # @return [Array] every rank's, in their order, as JSON gives them back
      def all_gather_object(value)
        return Job.exchange(value) if size > 1

        # A lone rank goes through JSON too, so that a program sees the same types with any number of ranks.
        text = JSON.generate([value], allow_nan: true)
        JSON.parse(text, allow_nan: true)
      end

      private

      def collective(input, **options)
        Job.place # Joins the job, if this is its first use.
        Ops::Collectives.build(input, **options)
      end

      def timeout_from_environment
        text = ENV.fetch("TENSOR_STREAM_MPI_TIMEOUT", "600")
        seconds = Float(text, exception: false)
        return seconds if seconds

        raise TensorStream::ValueError, "TENSOR_STREAM_MPI_TIMEOUT must be a number of seconds, not #{text.inspect}"
      end
    end

    self.timeout = timeout_from_environment
  end
end
