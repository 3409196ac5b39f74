# frozen_string_literal: true

module TensorStreamRs
  module Distributed
    # One collective that carries gradients. Its start and its wait are built apart, so that it can overlap
    # the backward pass.
    # @api private
    class Transfer
      LABEL = "(the gradients of "

      # @return [TensorStream::Tensor] its result, once {.build_all} has built it
      attr_reader :received

      # The same value, but a run that reads it waits for all the transfers. The engine would keep for ever
      # a result that was sent and that no run waited for.
      # @return [TensorStream::Tensor]
      attr_accessor :drained

      class << self
        # Builds the transfers' nodes, such that every one starts before any is waited for.
        def build_all(transfers)
          tickets = after_all(transfers.map(&:start))
          transfers.each_with_index { |transfer, index| transfer.wait(tickets.fetch(index)) }
          drained = after_all(transfers.map(&:received))
          transfers.each_with_index { |transfer, index| transfer.drained = drained.fetch(index) }
        end

        # Whether a transfer built this node.
        def built?(node) = node.options[:label]&.start_with?(LABEL) || false

        private

        # Copies of the tensors, each of which depends on them all.
        def after_all(tensors)
          TensorStream.control_dependencies(tensors) do
            tensors.map { |tensor| TensorStream.identity(tensor) }
          end
        end
      end

      # @param kind [String] "sum" or "gather"
      # @param variables [Array<TensorStream::Variable>] whose gradients it carries; named if the ranks disagree
      def initialize(input, kind, variables)
        descriptions = variables.map { |variable| "#{variable.name} #{variable.shape.shape}" }
        @input = input
        @kind = kind
        @label = "#{LABEL}#{descriptions.join(", ")})"
      end

      # @return [TensorStream::Tensor] the ticket for {#wait}
      def start
        Ops::Collectives.start(@input, kind: @kind, label: @label)
      end

      def wait(ticket)
        @received = Ops::Collectives.wait(@input, ticket, kind: @kind, label: @label)
      end
    end
  end
end
