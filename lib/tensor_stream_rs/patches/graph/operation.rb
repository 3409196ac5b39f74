# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's nodes accept a misspelt type, declare wrong types, and are slow to build, as each walks everything
    # upstream to register itself as a consumer.
    module OperationBuilding
      TYPE_OPTIONS = %i[data_type dtype out_type output_type index_dtype].freeze
      # Builders look at every constant, but can use only such small ones as shapes and axes.
      LARGEST_AS_ARRAY = 1024

      # @return [Array] see {CallSite.capture}
      attr_reader :call_site

      # Unchecked, a misspelt type would become float32, and a name that is not text would fail far from its call.
      # TensorStream's own also makes lists of consumers, which {Readers} replaces.
      def initialize(graph, inputs: [], options: {})
        TYPE_OPTIONS.each { |key| Inference::Types.check(options[key]) } unless options.empty?
        Errors.check_name(options[:name])
        @op = self
        @graph = graph
        @inputs = inputs
        @options = options
        @call_site = CallSite.capture
      end

      # Gives a new node its op and its name, and infers the rest.
      def complete(operation, name)
        @operation = operation
        @shape = Inference.any_shape(self)
        @rank = @shape.rank
        @name = name
        @given_name = name
        @internal = @options[:internal]
        @data_type = set_data_type(@options[:data_type])
        @is_const = infer_const
      end

      # @return [Set<String>] the names of all nodes downstream of this one, oldest first
      def consumers = graph.readers.downstream_of([self]).to_set(&:name)

      # @return [Array<String>] the names of the nodes that read this one, oldest first
      def outputs = graph.readers.of(self).map(&:name)

      # TensorStream's builders expect nested Arrays, so a small {Tensor} is converted for them.
      def const_value
        value = super
        return value unless value.is_a?(Tensor)

        # An axis of length 0 counts as 1, since the Arrays around it are still made.
        array_size = value.shape.reduce(1) { |count, length| count * [length, 1].max }
        (array_size <= LARGEST_AS_ARRAY) ? value.to_a : value
      end

      # TensorStream takes any op that it does not know for a constant, if its inputs are.
      def infer_const
        return false if operation != :const && inputs.any? { |input| input && !input.is_const }

        traits = Traits[operation]
        !traits.random && !traits.varying && super
      end

      # Many ops declare their first input's type whatever they give, or ignore `dtype:`. Take types from {Inference}.
      def set_data_type(passed)
        return :int64 if operation == :where && inputs[1].nil? # The positions that are true.

        declared = super
        inferred = Inference.type(self)
        @type_corrected = inferred && inferred != declared && !Inference::Types.same?(inferred, declared)
        @type_corrected ? Inference::Types.canonical(inferred) : declared
      end

      # Whether its type differs from the one that TensorStream alone would give it, and write to its files.
      def type_corrected? = @type_corrected || false

      private

      # Groups and stitches call this in place of `initialize`.
      def setup_initial_state(options)
        super
        @call_site = CallSite.capture
      end

      # These two are the walk upstream. {Readers} finds consumers on demand instead.
      def propagate_consumer(_consumer) = nil

      def propagate_outputs = nil
    end
  end
end
