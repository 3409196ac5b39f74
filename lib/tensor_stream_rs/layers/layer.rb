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
      # @return [String, nil] the start of its variables' names, or its key in a {Sequential}
      attr_reader :name

      # @return [Array<Integer, nil>, nil] the shape of its latest result
      attr_reader :output_shape

      # What `trainable=` last said; nil if it has not reached this layer.
      # @api private
      attr_reader :trainable_setting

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
      def trainable_variables = Tree.weights(self).values.select(&:trainable?).filter_map(&:nearest_variable)

      # @return [Hash{String => Tensor}] the present values, by path
      def weights
        loaded = waiting_tensors
        present = Tree.weights(self).to_h do |path, weight|
          [path, loaded[path] || weight.value || refuse("has no value for #{path} yet; initialize its variables first")]
        end
        present.merge(loaded)
      end

      # Sets every weight, or none. Before the first call it keeps them, and calls raise until they or others fit.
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
        Tree.layers(self).each_value { |layer| layer.train_own(flag ? true : false) }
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
        size = called? ? "#{Summary.count(Tree.weights(self).values)} parameters" : "not yet called"
        "#<#{self.class} #{size}>"
      end

      # If its `call` takes only keywords: each of them, and whether it is required.
      # @api private
      def keywords
        parameters = Calling.own_call(self.class).parameters.reject { |_, name| name == :training }
        return unless parameters.any? && parameters.all? { |kind, _| kind in :key | :keyreq }

        parameters.to_h { |kind, name| [name, kind == :keyreq] }
      end

      # @api private
      def own_weights = @own_weights ||= {}

      # @api private
      def train_own(flag)
        @trainable_setting = flag
        own_weights.each_value { |weight| weight.trainable = flag }
      end

      # @api private
      def called? = @called || false

      # A layer may remember what `weight` gave it. That variable is one graph's, so each call puts this graph's in its place.
      # @api private
      def rebind_variables
        instance_variables.each do |name|
          held = instance_variable_get(name)
          next unless held.is_a?(Weight::Variable)

          weight = Tree.weights(self).each_value.find { |own| own.source_of?(held) }
          instance_variable_set(name, weight.variable) if weight
        end
      end

      # Notes a finished call.
      # @api private
      def called(result)
        waiting_loadings.each { |loading| loading.apply(self) }
        @loadings = nil
        @called = true
        @output_shape = [result].flatten.grep(TensorStream::Tensor).first&.shape&.shape
      end

      # Undoes its part in a first call that failed. Weights that have values stay.
      # @api private
      def unbuild
        own_weights.select! { |_, weight| weight.value? }
        @called = false
      end

      # The calls of {#load_weights} that wait for its first call.
      # @api private
      def waiting_loadings = @loadings || []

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

      # An outer layer's loadings are applied after those of the layers inside it, so they win.
      def waiting_tensors
        Tree.layers(self).reverse_each.with_object({}) do |(path, layer), tensors|
          layer.waiting_loadings.each do |loading|
            tensors.merge!(loading.waiting.transform_keys { |name| Tree.join(path, name) })
          end
        end
      end

      # Which steps of `sequences` are real, and not padding.
      # @return [TensorStream::Tensor, nil] booleans, without the last axis; nil if no mask has reached it
      def mask_of(sequences)
        mask = Masks.of(sequences)
        return mask unless mask.is_a?(Masks::Lost)

        refuse("cannot tell which steps are padding, as their mask does not pass through #{mask.operation}; " \
          "give that result a mask, or nil, with with_mask")
      end

      # Tells the layers that follow which steps of `sequences` are real.
      # @param mask [TensorStream::Tensor, nil] as {#mask_of} gives it
      # @return [TensorStream::Tensor] the same values
      def with_mask(sequences, mask)
        return sequences unless mask || Masks.of(sequences)

        Masks.attach(TF.identity(sequences), mask)
      end

      # It selects, where multiplying by the mask would let a NaN through.
      def zero_padding(sequences, mask)
        mask ? TF.where(TF.expand_dims(mask, -1), sequences, TF.zeros_like(sequences)) : sequences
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
        kind = self.class.name&.delete_prefix("#{Layers}::") || "the layer"
        path = Calling.current&.path(self).to_s
        raise TensorStream::ValueError, path.empty? ? "#{kind} #{problem}" : "#{kind} at #{path} #{problem}"
      end
    end
  end
end
