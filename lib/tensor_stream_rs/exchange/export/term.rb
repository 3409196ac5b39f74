# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A value of a model that is being exported. Its type is the one that the engine would give it.
    class Term
      attr_reader :dtype
      # @return [Array<Integer, nil>, nil] nil if not even the rank is known
      attr_reader :dims
      # @return [Tensor, nil] its elements, if it is an initializer
      attr_reader :constant

      # @yieldreturn [String] its name, which is asked for when something first reads it
      def initialize(dtype, dims = nil, constant = nil, &naming)
        @dtype = dtype
        @dims = dims
        @constant = constant
        @naming = naming
      end

      def name
        @name ||= @naming.call
      end

      def rank = dims&.size

      # The rank, for a rule that cannot do without it.
      def rank!
        rank or raise Unsupported, "its input's rank is unknown"
      end

      def float? = Inference::Types.float?(dtype)

      # The same value, with a shape that has become known.
      def with_dims(dims)
        return self if constant || dims.nil?

        Term.new(dtype, dims) { name }
      end
    end
  end
end
