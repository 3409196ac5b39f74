# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # Sums gradients over the ranks. Dense gradients are joined into a few buckets, last layers first, so that each
    # bucket is sent as soon as the backward pass has filled it. Of an embedding table, only the used rows are sent.
    # @api private
    class GradientSum
      # A bucket's capacity is the dense elements divided by BUCKETS, within BUCKET_ELEMENTS.
      BUCKETS = 4
      BUCKET_ELEMENTS = (1 << 14)..(6 << 20)

      # One rank's gradient for one variable.
      Term = Struct.new(:gradient, :variable)

      # The nodes that lead to these gradients and that depend on such a sum, so that none is summed twice.
      def self.summed_nodes(gradients)
        summed = Set.new.compare_by_identity
        inputs_by_node = Traversal.postorder(gradients.map(&:op)) { |node| Readers.sources(node) }
        inputs_by_node.each do |node, inputs|
          summed << node if Transfer.built?(node) || inputs.any? { |input| summed.include?(input) }
        end
        summed
      end

      # @param terms [Array<Term>] in the order of the forward pass
      def initialize(terms)
        @terms = terms
        @capacity = bucket_capacity
        @bucket = []
        @transfers = []
        # For each term, a lambda that builds its sum once the transfers have results.
        @sum_builders = {}.compare_by_identity
      end

      # @return [Array<TensorStream::Tensor>] each gradient's sum
      def build
        @terms.reverse_each do |term|
          rows = RowGradient.of(term.gradient, term.variable)
          rows ? send_rows(term, rows) : add_to_bucket(term)
        end
        send_bucket
        Transfer.build_all(@transfers)
        @terms.map { |term| @sum_builders.fetch(term).call }
      end

      private

      def bucket_capacity
        dense_terms = @terms.reject { |term| RowGradient.scatters(term.gradient.op) }
        dense_elements = dense_terms.sum { |term| term.variable.shape.num_elements || 0 }
        (dense_elements / BUCKETS).clamp(BUCKET_ELEMENTS)
      end

      # A variable of unknown size counts as a full bucket, so that it travels alone.
      def elements(term) = term.variable.shape.num_elements || @capacity

      def add_to_bucket(term)
        send_bucket unless joins_bucket?(term)
        @bucket << term
        send_bucket if @bucket.sum { |member| elements(member) } >= @capacity
      end

      def joins_bucket?(term)
        same_type = @bucket.all? { |member| member.gradient.data_type == term.gradient.data_type }
        same_type && elements(term) < @capacity
      end

      def send_bucket
        return if @bucket.empty?

        @bucket.one? ? send_alone(@bucket.fetch(0)) : send_joined(@bucket)
        @bucket = []
      end

      def send_alone(term)
        transfer = add_transfer(term.gradient, "sum", [term])
        @sum_builders[term] = -> { transfer.drained }
      end

      def send_joined(terms)
        flattened = terms.map { |term| TensorStream.reshape(term.gradient, [-1]) }
        transfer = add_transfer(TensorStream.concat(flattened, 0), "sum", terms)
        offset = 0
        terms.each do |term|
          span = offset...(offset + elements(term))
          @sum_builders[term] = -> { TensorStream.reshape(transfer.drained[span], term.variable.shape) }
          offset += elements(term)
        end
      end

      # All the ranks' rows together are the sum, since rows of one index add up when they are scattered.
      def send_rows(term, gradient)
        rows = add_transfer(gradient.rows, "gather", [term])
        indices = add_transfer(gradient.indices, "gather", [term])
        @sum_builders[term] = -> { RowGradient.new(rows.received, indices.drained).scattered(term.variable) }
      end

      def add_transfer(input, kind, terms)
        transfer = Transfer.new(input, kind, terms.map(&:variable))
        @transfers << transfer
        transfer
      end
    end
  end
end
