# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # A part of a model that owns weights. A subclass defines `call`, and keeps its own layers in instance variables,
    # alone or in Arrays and Hashes.
    #
    # Every `call` takes `training:`, a boolean or a boolean tensor, which the layers inside it inherit.
    #
    # The weights live in the layer, so they are the same in every graph that calls it. `dup` takes a snapshot of them.
    class Layer
      include Lifecycle
      include Padding
      include Checks

      # @return [String, nil] the start of its variables' names, or its key in a {Sequential}
      attr_reader :name

      # @return [Array<Integer, nil>, nil] the shape of its latest result
      attr_reader :output_shape

      # @api private
      def self.inherited(subclass)
        super
        subclass.prepend(Calling.wrapper(subclass))
      end

      # @param name [String, Symbol, nil]
      def initialize(name: nil)
        @name = name&.to_s
      end

      # Builds the layer's result in the default graph.
      def call(*_inputs) = refuse("must define call")

      # Learns the sizes of its weights without any data, as the first call would.
      # @param shape [Array<Integer, nil>] of the input, with the batch
      # @return [self]
      def build(shape, dtype: :float32)
        TF.graph.as_default { call(TF.placeholder(dtype, shape)) } unless called?
        self
      end

      # @return [Hash{String => Layer}] the layers directly inside it
      def layers
        instance_variables.each_with_object({}) do |variable, found|
          Tree.collect(instance_variable_get(variable), variable.name.delete("@"), found)
        end
      end

      # @return [Array<TensorStream::Variable>] its variables and those of its layers: in the default graph if that
      #   has called it, and otherwise in the graph that called it last
      def variables = Tree.weights(self).values.filter_map(&:nearest_variable)

      # @return [Array<TensorStream::Variable>] those that are learned, and not frozen
      def trainable_variables
        Tree.weights(self).values.select(&:trainable?).filter_map(&:nearest_variable)
      end

      # @return [Hash{String => Tensor}] the present values, by path
      def weights
        loaded = waiting_tensors
        present = Tree.weights(self).to_h do |path, weight|
          value = loaded[path] || weight.value
          refuse("has no value for #{path} yet; initialize its variables first") unless value

          [path, value]
        end
        present.merge(loaded)
      end

      # Sets every weight, or none. Before the layer's first call the tensors wait for it. If they do not fit then,
      # every call raises, until one does fit them or other tensors are loaded.
      # @param tensors [Hash{String, Symbol => Tensor, Array, Numo::NArray}] by path, as {#weights} gives them
      # @param layout [Symbol, nil] `:pytorch` for a state dict, with its names and its order of axes
      # @param except [Array<String>] paths of layers or weights to leave alone
      # @return [self]
      def load_weights(tensors, layout: nil, except: [])
        loading = Loading.new(tensors, layout, except)
        if called?
          loading.apply(self)
        else
          @loadings = [*waiting_loadings.reject(&:failed?), loading]
        end
        self
      end

      # @return [Boolean] false if it is frozen
      def trainable? = @trainable_setting != false

      # Freezes or thaws it and all its layers, those that it has yet to make too. A frozen {BatchNorm} uses its
      # averages, and keeps them.
      def trainable=(flag)
        Tree.layers(self).each_value { |layer| layer.train_own(!!flag) }
      end

      # Prints a table of its layers, their results' shapes and their sizes.
      # @param shape [Array<Integer, nil>, nil] as for {#build}, if it has not been called
      def summary(shape = nil, dtype: :float32)
        build(shape, dtype:) if shape
        refuse("has not been called, so summary needs the input's shape, such as [nil, 784]") unless called?

        puts Summary.of(self)
      end

      # @return [String] its class and size
      def inspect
        return "#<#{self.class} not yet called>" unless called?

        "#<#{self.class} #{Summary.count(Tree.weights(self).values)} parameters>"
      end

      # The part of a state dict that is under this layer, with our names and layouts.
      # @api private
      def from_pytorch(tensors) = tensors

      private

      def initialize_copy(original)
        super
        Snapshot.fill(self, original)
      end

      # The variable of that name, which the first call makes.
      # @param initializer [TensorStream::Initializer, nil] Glorot's by default
      def weight(name, shape, initializer: nil, trainable: true, dtype: :float32)
        lengths = shape.map { |length| Integer(length) }
        own = own_weights[name.to_s] ||= new_weight(name.to_s, lengths, initializer:, learned: trainable, dtype:)
        refuse("has a #{name} of shape #{own.shape}, but this input needs #{lengths}") unless own.shape == lengths

        own.variable(dtype)
      end

      def new_weight(name, shape, initializer:, learned:, dtype:)
        calling = Calling.current || Calling.new(self)
        calling.inherit_freezing(self)
        made = Weight.new(calling.variable_name(self, name), shape, initializer:, learned:, dtype:)
        made.trainable = trainable?
        made
      end

      # The tensors that {#load_weights} holds for a first call, by path.
      # An outer layer's loadings are applied after those of the layers inside it, so they win.
      def waiting_tensors
        Tree.layers(self).reverse_each.with_object({}) do |(path, layer), tensors|
          layer.waiting_loadings.each do |loading|
            tensors.merge!(loading.waiting.transform_keys { |name| Tree.join(path, name) })
          end
        end
      end

      # @return [Boolean, TensorStream::Tensor] the `training:` of the call that is under way
      def training = Calling.training

      # Calls the lambda `learning` in training, and `otherwise` outside it. If `training` is a tensor, both become
      # branches of a `cond`.
      def in_training(learning, otherwise)
        return TF.cond(training, learning, otherwise) if training.is_a?(TensorStream::Tensor)

        training ? learning.call : otherwise.call
      end
    end
  end
end
