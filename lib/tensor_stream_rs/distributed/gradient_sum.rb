# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # Sums gradients over the ranks. Dense ones go in a few buckets, last layers first, each as soon as the backward pass has it.
    # @api private
    class GradientSum
      BUCKETS = 4
      BUCKET_ELEMENTS = (1 << 14)..(6 << 20)
      LABEL = "(the gradients of "

      # What one collective sends, and its options.
      Transfer = Struct.new(:input, :options)

      # The gradients among `pairs` that are computed from such sums.
      def self.summed(pairs)
        found = Set.new.compare_by_identity
        Traversal.postorder(pairs.filter_map { |gradient, _| gradient&.op }) { |node| Readers.sources(node) }.each do |node, inputs|
          found << node if node.options[:label]&.start_with?(LABEL) || inputs.any? { |input| found.include?(input) }
        end
        found
      end

      # @param pairs [Array] of a gradient and its variable
      def initialize(pairs)
        @pairs = pairs
        @transfers = []
        @results = {}
      end

      # @return [Array<TensorStream::Tensor>] each gradient's sum
      def build
        waiting = []
        @pairs.each_index.reverse_each do |at|
          rows = RowGradient.of(@pairs[at][0], @pairs[at][1])
          next add_rows(at, rows) if rows

          waiting = flush(waiting) if waiting.any? && !joins?(waiting, at)
          waiting << at
          waiting = flush(waiting) if waiting.sum { |member| elements(member) || limit } >= limit
        end
        flush(waiting) if waiting.any?
        finish
      end

      private

      def elements(at) = @pairs[at][1].shape.num_elements

      def limit
        @limit ||= (@pairs.each_index.sum { |at| RowGradient.scatters(@pairs[at][0].op) ? 0 : elements(at).to_i } / BUCKETS).clamp(BUCKET_ELEMENTS)
      end

      def joins?(waiting, at) = (elements(at) || limit) < limit && @pairs[waiting.fetch(0)][0].data_type == @pairs[at][0].data_type

      def transfer(input, kind, members)
        shapes = members.map { |at| @pairs[at][1].then { |variable| "#{variable.name} #{variable.shape.shape}" } }
        @transfers << Transfer.new(input, {kind:, label: "#{LABEL}#{shapes.join(", ")})"})
        @transfers.size - 1
      end

      def flush(members)
        gradients = members.map { |at| @pairs[at][0] }
        bucket = members.one? ? gradients.fetch(0) : TensorStream.concat(gradients.map { |gradient| TensorStream.reshape(gradient, [-1]) }, 0)
        number = transfer(bucket, "sum", members)
        first = 0
        members.each do |at|
          start, count = first, elements(at).to_i
          @results[at] = ->(drained, _) { members.one? ? drained[number] : TensorStream.reshape(drained[number][start...start + count], @pairs[at][1].shape) }
          first += count
        end
        []
      end

      def add_rows(at, gradient)
        rows = transfer(gradient.rows, "gather", [at])
        indices = transfer(gradient.indices, "gather", [at])
        @results[at] = ->(drained, received) { RowGradient.new(received[rows], drained[indices]).scattered(@pairs[at][1]) }
      end

      # Every transfer starts before any is waited for.
      def finish
        tickets = @transfers.map { |own| Ops::Collectives.start(own.input, **own.options) }
        started = TensorStream.control_dependencies(tickets) { tickets.map { |ticket| TensorStream.identity(ticket) } }
        received = @transfers.each_with_index.map { |own, number| Ops::Collectives.wait(own.input, started[number], **own.options) }
        # A result that no run waited for would be kept for ever.
        drained = TensorStream.control_dependencies(received) { received.map { |tensor| TensorStream.identity(tensor) } }
        @pairs.each_index.map { |at| @results.fetch(at).call(drained, received) }
      end
    end
  end
end
