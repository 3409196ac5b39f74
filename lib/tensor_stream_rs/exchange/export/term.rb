# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A value of a model that is being exported. Its type is the one that the engine would give it.
    class Term
      attr_reader :dtype, :dims

      # @return [Tensor, nil]
      attr_reader :constant

      # @yieldreturn [String] its name, which is asked for when something first reads it
      def initialize(dtype, dims = nil, constant = nil, &name)
        @dtype, @dims, @constant, @naming = dtype, dims, constant, name
      end

      def name = @name ||= @naming.call

      def rank = dims&.size

      def float? = Inference::Types.float?(dtype)

      def with_dims(dims) = (constant || dims.nil?) ? self : Term.new(dtype, dims) { name }
    end
  end
end
