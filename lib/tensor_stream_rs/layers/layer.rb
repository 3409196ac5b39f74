# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # A part of a model that owns variables. A subclass defines `call`, and keeps its own layers in instance variables,
    # alone or in Arrays and Hashes.
    #
    # Every `call` takes `training:`, a boolean or a boolean tensor, which the layers inside it inherit.
    class Layer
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
        TF.graph.as_default { call(TF.placeholder(dtype, shape)) } unless @called
        self
      end

      # @return [Hash{String => Layer}] the layers directly inside it
      def layers
        instance_variables.each_with_object({}) do |variable, found|
          Tree.collect(instance_variable_get(variable), variable.name.delete("@"), found)
        end
      end

      # @return [Array<TensorStream::Variable>] its variables and those of its layers, in the graph that called them last
      def variables = Tree.weights(self).values.filter_map(&:latest)

      # @return [Array<TensorStream::Variable>] those that are learned, and not frozen
      def trainable_variables = Tree.weights(self).values.select(&:trainable?).filter_map(&:latest)

      # @return [Hash{String => Tensor}] the present values, by path
      def weights
        Tree.weights(self).to_h do |path, weight|
          [path, weight.value || refuse("has no value for #{path} yet; initialize its variables first")]
        end
      end

      # Sets every weight, or none. Before the first call it keeps them, and any mismatch is raised by that call.
      # @param tensors [Hash{String, Symbol => Tensor, Array, Numo::NArray}] by path, as {#weights} gives them
      # @param layout [Symbol, nil] `:pytorch` for a state dict, with its names and its order of axes
      # @param except [Array<String>] paths of layers or weights to leave alone
      # @return [self]
      def load_weights(tensors, layout: nil, except: [])
        loading = Loading.new(self, tensors, layout, except)
        @called ? loading.apply : (@loadings ||= []) << loading
        self
      end

      # @return [Boolean] false if it is frozen
      def trainable? = !@frozen

      # Freezes or thaws it and all its layers. A frozen {BatchNorm} uses its averages, and keeps them.
      def trainable=(flag)
        Tree.layers(self).each_value { |layer| layer.train_own(flag ? true : false) }
      end

      # Prints a table of its layers, their results' shapes and their sizes.
      # @param shape [Array<Integer, nil>, nil] as for {#build}, if it has not been called
      def summary(shape = nil, dtype: :float32)
        build(shape, dtype:) if shape
        @called ? puts(Summary.of(self)) : refuse("has not been called, so summary needs the input's shape, such as [nil, 784]")
      end

      # @return [String] its class and size
      def inspect = "#<#{self.class} #{@called ? "#{Summary.count(Tree.weights(self).values)} parameters" : "not yet called"}>"

      # If its `call` takes only keywords: each of them, and whether it is required.
      # @api private
      def keywords
        parameters = Calling.own_call(self.class).parameters.reject { |_, name| name == :training }
        parameters.to_h { |kind, name| [name, kind == :keyreq] } if parameters.any? && parameters.all? { |kind, _| kind in :key | :keyreq }
      end

      # @api private
      def own_weights = @own_weights ||= {}

      # @api private
      def train_own(flag)
        @frozen = !flag
        own_weights.each_value { |weight| weight.trainable = flag }
      end

      # Notes a finished call.
      # @api private
      def called(result)
        @called = true
        @output_shape = [result].flatten.grep(TensorStream::Tensor).first&.shape&.shape
        waiting, @loadings = @loadings, nil
        waiting&.each(&:apply)
      end

      # The part of a state dict that is under this layer, with our names and layouts.
      # @api private
      def from_pytorch(tensors) = tensors

      private

      # The variable of that name, which the first call makes.
      # @param initializer [TensorStream::Initializer, nil] Glorot's by default
      def weight(name, shape, initializer: nil, trainable: true, dtype: :float32)
        lengths = shape.map { |length| Integer(length) }
        own = own_weights[name.to_s] ||= Weight.new("#{Calling.path(self)}/#{name}", lengths, initializer, trainable).tap { |made| made.trainable = trainable? }
        refuse("has a #{name} of shape #{own.shape}, but this input needs #{lengths}") unless own.shape == lengths
        own.variable(dtype)
      end

      def training = Calling.training

      # Builds the first block's result for training and the second's otherwise; if a tensor decides, both.
      def in_training(learning, otherwise)
        return TF.cond(training, learning, otherwise) if training.is_a?(TensorStream::Tensor)

        training ? learning.call : otherwise.call
      end

      # Integers, such as pixels or counts, become float32.
      def floats(input, rank: nil)
        tensor = TF.convert_to_tensor(input) || refuse("takes a tensor, not #{input.inspect[0, 60]}")
        unless rank.nil? || [nil, rank].include?(tensor.shape.ndims)
          refuse("takes an input of rank #{rank}, with the batch, not of shape #{tensor.shape.shape}")
        end
        refuse("takes numbers, not strings") if tensor.dtype == :string
        tensor.dtype.start_with?("float") ? tensor : TF.cast(tensor, :float32)
      end

      def features(input)
        input.shape[-1].value || refuse("needs to know the length of its input's last axis, but its shape is #{input.shape.shape.inspect}")
      end

      def count(value, role)
        (value.is_a?(Integer) && value.positive?) ? value : refuse("needs a positive Integer for #{role}, not #{value.inspect}")
      end

      def refuse(problem)
        kind, place = self.class.name&.delete_prefix("#{Layers}::") || "the layer", Calling.place(self)
        raise TensorStream::ValueError, "#{kind}#{" at #{place}" if place} #{problem}"
      end
    end
  end
end
