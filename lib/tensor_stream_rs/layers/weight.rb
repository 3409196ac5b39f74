# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # One of a layer's tensors. It has a variable in each graph that calls the layer, and its value moves to the latest of them.
    # @api private
    class Weight
      attr_reader :shape, :latest

      def initialize(name, shape, initializer, learned)
        @name, @shape, @initializer, @learned = name, shape, initializer, learned
        @trainable = learned
        @variables = ObjectSpace::WeakMap.new
      end

      def trainable? = @trainable

      # Its variable in the default graph.
      def variable(dtype = @latest&.dtype || :float32)
        graph = TF.get_default_graph
        own = @variables[graph]
        own = @variables[graph] = declare(dtype) unless own && alive?(own)
        carried = value unless own.equal?(@latest)
        @latest = own
        store(carried) if carried
        own
      end

      # @return [Tensor, nil] nil until it is initialized
      def value
        @latest&.then { |held| TensorStream::Session.new(:rust_evaluator).run(held, as: :tensor) if alive?(held) && held.initialized? }
      end

      # Initializers that are built from now on give this value too.
      def store(tensor)
        held = @latest or raise TensorStream::ValueError, "#{@name} has no variable yet"
        held.load(tensor)
        held.graph.as_default { held.initial_value = TF.constant_initializer(tensor) }
      end

      def trainable=(flag)
        @trainable = flag && @learned
        @variables.values.select { |held| alive?(held) }.each do |held|
          held.trainable = @trainable
          listed = held.graph.get_collection(TensorStream::GraphKeys::TRAINABLE_VARIABLES)
          listed.reject! { |other| other.equal?(held) }
          listed << held if @trainable
        end
      end

      private

      def declare(dtype)
        initializer = @initializer || TF.glorot_uniform_initializer
        TF.control_dependencies(nil) { TF.variable(initializer.call(shape, dtype), name: @name, dtype:, trainable: @trainable) }
      end

      # A reset empties a graph, and keeps the object.
      def alive?(held) = held.graph[held.op.name].equal?(held.op)
    end
  end
end
