# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # What this gem keeps with a node, and the methods of `TensorStream::Operation` that maintain it.
    module OperationState
      TYPE_OPTIONS = %i[data_type dtype out_type output_type index_dtype].freeze
      # Builders look at every constant, but can use only such small ones as shapes and axes.
      LARGEST_READ = 1024

      # @return [Native::Variable, nil] where the engine reads this node's value, if it is an {AdjustableConstant}
      attr_accessor :adjustable_value

      attr_reader :call_site
      attr_writer :exported, :inferred_shape

      # Unchecked, a misspelt type would become float32, and a name that is not text would fail far from its call.
      def initialize(graph, inputs: [], options: {})
        TYPE_OPTIONS.each { |key| Inference::Types.check(options[key]) }
        Errors.check_name(options[:name])
        super
        @call_site = CallSite.capture
        @consumers = @outputs = nil
      end

      # @return [Set<String>] the names of all nodes downstream of this one, oldest first
      def consumers = graph.readers.downstream_of([self]).to_set(&:name)

      # @return [Array<String>] the names of the nodes that read this one, oldest first
      def outputs = graph.readers.of(self).map(&:name)

      # Whether its type is not the one that TensorStream alone gives it, and writes to its files.
      def type_corrected? = @type_corrected || false

      def const_value
        value = super
        (value.is_a?(Tensor) && value.shape.reduce(1) { |count, size| count * [size, 1].max } <= LARGEST_READ) ? value.to_a : value
      end

      # TensorStream takes any op that it does not know for a constant, if its inputs are.
      def infer_const = !Traits[operation].random && !Traits[operation].varying && super

      # Many ops declare their first input's type whatever they give, or ignore `dtype:`. Take types from {Inference}.
      def set_data_type(passed)
        return :int64 if operation == :where && inputs[1].nil? # The positions that are true.

        declared = super
        inferred = Inference.type(self)
        @type_corrected = inferred && inferred != declared && !Inference::Types.same?(inferred, declared)
        @type_corrected ? Inference::Types.canonical(inferred) : declared
      end

      # Keeps the inferred shape when TensorStream wraps its lengths in a new one.
      def shape=(shape)
        inferred = @inferred_shape
        @inferred_shape = nil
        super((inferred && inferred.shape.equal?(shape&.shape)) ? inferred : shape)
        invalidate_plans
      end

      def set_input(index, value)
        super
        Inference.refresh(self)
        invalidate_plans
        data_type
      end

      def set_option(key, value) = super.tap { invalidate_plans }

      %i[name= inputs= breakpoint= device= operation= data_type=].each do |setter|
        # Not `define_method`, which would slow the building of every node.
        module_eval <<~RUBY, __FILE__, __LINE__ + 1
          def #{setter}(value)
            super.tap { invalidate_plans }
          end
        RUBY
      end

      private

      def invalidate_plans = (graph.revise if @exported)

      # Groups and stitches call this in place of `initialize`.
      def setup_initial_state(options)
        super
        @call_site = CallSite.capture
      end

      # TensorStream walks everything upstream of each new node. {Readers} finds consumers on demand instead.
      def propagate_consumer(_consumer) = nil

      def propagate_outputs = nil
    end
  end
end
