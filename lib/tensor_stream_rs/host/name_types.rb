# frozen_string_literal: true

module TensorStreamRs
  module Host
    # A node's name that is not text fails with NoMethodError, far from the call that gave it.
    module NameTypes
      def self.check(name)
        raise TensorStream::ValueError, "a name must be a String or a Symbol, not #{name.class}" if name && !name.is_a?(String) && !name.is_a?(Symbol)
      end

      def initialize(graph, inputs: [], options: {})
        NameTypes.check(options[:name])
        super
      end

      TensorStream::Operation.prepend(self)
    end
  end
end
