# frozen_string_literal: true

require_relative "../errors"

module TensorStreamRs
  module Host
    # A node's name that is not text fails with NoMethodError, far from the call that gave it.
    module NameTypes
      def initialize(graph, inputs: [], options: {})
        Errors.check_name(options[:name])
        super
      end

      TensorStream::Operation.prepend(self)
    end
  end
end
