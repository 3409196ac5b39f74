# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The values of an imported model, by name.
    class Results
      # @param widths [DeclaredWidths, nil] nil in a graph whose integers always wrap
      def initialize(body, values, widths)
        @widths = widths
        @outputs = body.outputs.to_h { |port| [port.name, node_of(values.fetch(port.name))] }
        @values = values
        @lock = Mutex.new
      end

      # @return [TensorStream::Tensor]
      def [](name)
        value = @values[name.to_s] || @values[name.to_s.delete_suffix(":0")]
        unless value
          raise TensorStream::ValueError, "the model has no value named #{name.inspect}; its outputs are #{@outputs.keys.join(", ")}"
        end

        @lock.synchronize { node_of(value) }
      end

      # The outputs, in a Hash that also gives any inner value.
      def to_h = @outputs.dup.tap { |outputs| outputs.default_proc = ->(_, name) { self[name] } }

      private

      def node_of(value) = @widths ? @widths.keep(value.node) : value.node
    end
  end
end
