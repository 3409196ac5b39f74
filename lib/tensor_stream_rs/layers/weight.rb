# frozen_string_literal: true

require "zlib"

module TensorStreamRs
  module Layers
    # One of a layer's tensors. It holds the value, and each graph that calls the layer has a variable for it.
    #
    # A graph's initializer draws the value only while that graph is its sole user. After it has been loaded, or has
    # served another graph, initializers leave it as it is.
    # @api private
    class Weight
      # What {#origin} is for a value that was drawn at random, or is yet to be.
      DRAWN = "drawn"

      # Extends a weight's variables, so that the weight can stop their initializers from drawing a new value.
      module Variable
        attr_accessor :layer_weight

        def initializer
          assignment = layer_weight.shared? ? assign(initialized_value) : super
          layer_weight.initializer_built(self, assignment)
        end
      end

      attr_reader :name, :shape

      # An object that a weight shares with all its copies, by which a copy knows the original's variables.
      attr_reader :family

      # @param learned [Boolean] false for state that no optimizer changes, such as a moving average
      def initialize(name, shape, initializer:, learned:, dtype:)
        @name = name
        @shape = shape
        @initializer = initializer
        @learned = learned
        @trainable = learned
        @dtype = dtype
        @family = Object.new
        start_storage
      end

      def learned? = @learned

      def trainable? = @trainable

      # Also updates its variables, and their graphs' lists of trainable variables.
      def trainable=(flag)
        trainable = flag && @learned
        return if trainable == @trainable

        @trainable = trainable
        live_variables.each { |variable| update_trainable(variable) }
      end

      # Its variable in the default graph, which is declared if need be.
      def variable(dtype = @dtype)
        @latest = existing_variable || declare(dtype)
      end

      # Its variable in the default graph if it has one there, and otherwise in the graph that used it last.
      def nearest_variable
        existing = existing_variable
        return existing if existing

        latest = @latest
        latest if latest && alive?(latest)
      end

      # Whether `variable` is one of this weight's, or of another in its {#family}.
      def source_of?(variable) = variable.layer_weight.family.equal?(family)

      # Whether several graphs have declared it.
      def shared? = @graph_count > 1

      def value? = @storage.initialized?

      # @return [Tensor, nil] a snapshot; nil until it is initialized
      def value = @storage.tensor&.cast(@dtype)

      # Gives it a value from outside, such as a file's.
      def load(tensor)
        replace(tensor)
        settle(nil)
      end

      # Stores a value and leaves its origin alone, as when an earlier value is put back.
      def replace(tensor) = @storage.store(tensor.cast(@dtype))

      # Notes where the present value came from, and keeps initializers from drawing another.
      # @param origin [String, nil] nil identifies the value by its contents
      def settle(origin)
        @origin = origin
        @settled_at = @storage.version
        keep_value
      end

      # Whether nothing has assigned it since {#settle}.
      def settled? = @settled_at == @storage.version

      # Identifies how it came by its value, or else the value itself.
      def origin
        noted = noted_origin
        return noted if noted

        by_contents = "loaded #{Zlib.crc32(value&.to_binary || "")}"
        @origin = by_contents if settled?
        by_contents
      end

      # As {#origin}, or nil if that would have to read the value.
      def noted_origin
        return DRAWN unless value?

        @origin if settled?
      end

      # Called with each op that initializes one of its variables.
      def initializer_built(variable, assignment)
        @initializers[assignment] = variable
        keep_value if value? && shared?
        assignment.inputs = [variable.op] if @value_kept
        assignment
      end

      private

      def initialize_copy(original)
        start_storage
        tensor = original.value
        return unless tensor

        replace(tensor)
        settle(original.noted_origin)
      end

      def start_storage
        @storage = TensorStream::Variable.new_storage(@name)
        # Both maps are weak, so that a layer keeps no graph alive but the latest. They are not keyed by graph, since
        # before Ruby 3.3 a key costs time in step with the number of WeakMaps that it is in.
        @variables = ObjectSpace::WeakMap.new
        @initializers = ObjectSpace::WeakMap.new
        @latest = nil
        @origin = nil
        @settled_at = nil
        @graph_count = 0
        @value_kept = false
      end

      def declare(dtype)
        keep_value if value?
        @graph_count += 1
        @dtype = dtype
        # The variable must not depend on ops that the caller happens to be waiting for.
        variable = TF.control_dependencies(nil) do
          drawn = (@initializer || TF.glorot_uniform_initializer).call(shape, dtype)
          TF.variable(drawn, name: @name, dtype:, trainable: @trainable)
        end
        variable.storage = @storage
        variable.extend(Variable)
        variable.layer_weight = self
        @variables[variable] = variable
      end

      # Turns its initializers, those that are built already too, into assignments of its own value.
      def keep_value
        return if @value_kept

        @value_kept = true
        @initializers.each_pair { |assignment, variable| assignment.inputs = [variable.op] }
      end

      def update_trainable(variable)
        variable.trainable = @trainable
        listed = variable.graph.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES)
        listed.reject! { |other| other.equal?(variable) }
        listed << variable if @trainable
      end

      def existing_variable
        live_variables.find { |variable| variable.graph.equal?(TF.get_default_graph) }
      end

      def live_variables = @variables.values.select { |variable| alive?(variable) }

      # `reset_default_graph` empties a graph but keeps the Graph, so check that it still has the variable's node.
      def alive?(variable) = variable.graph[variable.op.name].equal?(variable.op)
    end
  end
end
