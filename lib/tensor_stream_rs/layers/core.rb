# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Applies a function with no weights.
    class Activation < Layer
      NAMES = %i[relu relu6 gelu silu elu selu leaky_relu softplus sigmoid tanh softmax log_softmax].freeze
      private_constant :NAMES

      # @param given [Symbol, #call, nil] one of `TensorStream.nn`'s activations, a function of a tensor, or nil for none
      # @return [#call]
      def self.function(given)
        return given || :itself.to_proc if given.nil? || given.respond_to?(:call)

        known = NAMES.find { |name| name.name == given.to_s }
        raise TensorStream::ValueError, "an activation must be a lambda or one of #{NAMES.join(", ")}, not #{given.inspect}" unless known

        TF.nn.method(known)
      end

      # @param function [Symbol, #call] as for {.function}
      def initialize(function, name: nil)
        super(name:)
        @function = Activation.function(function)
      end

      # @return [TensorStream::Tensor]
      def call(input) = @function.call(input)
    end

    # Layers that are applied in turn.
    class Sequential < Layer
      # @return [Hash{String => Layer}] by their names, or else their positions
      attr_reader :layers

      # @param layers [Array<Layer, Symbol, #call>] anything but a layer is an {Activation}
      def initialize(*layers, name: nil)
        super(name:)
        listed = layers.flatten.map { |layer| layer.is_a?(Layer) ? layer : Activation.new(layer) }
        @layers = listed.each_with_index.to_h { |layer, at| [layer.name || at.to_s, layer] }.freeze
        @order = listed
        refuse("has two layers of one name") if @layers.values.uniq.size < listed.uniq.size
      end

      # @param key [Integer, String, Symbol] a position or a name
      # @return [Layer]
      def [](key) = (key.is_a?(Integer) ? @order[key] : layers[key.to_s]) || refuse("has no layer #{key.inspect}")

      # @return [TensorStream::Tensor]
      def call(input) = @order.reduce(input) { |value, layer| layer.call(value) }
    end

    # `activation(input * kernel + bias)`, along the last axis.
    class Dense < Layer
      # @param activation [Symbol, #call, nil] as for {Activation.function}
      # @param initializer [TensorStream::Initializer, nil] of the kernel; Glorot's by default
      def initialize(units, activation: nil, bias: true, initializer: nil, name: nil)
        super(name:)
        @units, @activation, @bias, @initializer = count(units, "units"), Activation.function(activation), bias, initializer
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = floats(input)
        refuse("takes rows of features, not shape #{x.shape.shape}") if x.shape.ndims&.<(2)
        product = TF.matmul(x, weight(:kernel, [features(x), @units], initializer: @initializer, dtype: x.dtype))
        @activation.call(@bias ? product + weight(:bias, [@units], initializer: TF.zeros_initializer, dtype: x.dtype) : product)
      end

      # @api private
      def from_pytorch(tensors) = tensors.to_h { |name, tensor| (name == "weight") ? ["kernel", tensor.transpose] : [name, tensor] }
    end

    # Looks up a learned vector for each id.
    class Embedding < Layer
      # @param mask_zero [Boolean] whether the id 0 is padding, which the layers that follow and the loss then skip
      # @param initializer [TensorStream::Initializer, nil] by default uniform within 0.05
      def initialize(ids, width, mask_zero: false, initializer: nil, dtype: :float32, name: nil)
        super(name:)
        @shape = [count(ids, "the number of ids"), count(width, "width")]
        @mask_zero = mask_zero
        @initializer = initializer || TF.random_uniform_initializer(-0.05, 0.05)
        @dtype = dtype
      end

      # @return [Boolean] whether the id 0 is padding
      def mask_zero? = @mask_zero

      # @return [TensorStream::Tensor] with a new last axis
      def call(ids)
        vectors = TF.gather(table, ids, name: "embedding")
        return vectors unless mask_zero? && vectors.shape.ndims != 2

        with_mask(vectors, TF.not_equal(ids, 0))
      end

      # @return [TensorStream::Variable] the vectors, as for tying them to an output layer
      def table = weight(:embeddings, @shape, initializer: @initializer, dtype: @dtype)

      # @api private
      def from_pytorch(tensors) = tensors.transform_keys { |name| (name == "weight") ? "embeddings" : name }
    end

    # In training, zeroes a share of the values and scales the rest up.
    class Dropout < Layer
      # @param rate [Numeric] the share to drop
      def initialize(rate, name: nil)
        super(name:)
        @rate = (rate.is_a?(Numeric) && rate >= 0 && rate < 1) ? rate : refuse("needs a rate in [0, 1), not #{rate.inspect}")
      end

      # @return [TensorStream::Tensor]
      def call(input) = floats(input).then { |x| in_training(-> { TF.nn.dropout(x, rate: @rate) }, -> { x }) }
    end

    # Merges all axes but the batch.
    class Flatten < Layer
      # @param channels_first [Boolean, nil] true puts the last axis first, which is the order that PyTorch's convolutional models have
      def initialize(channels_first: nil, name: nil)
        super(name:)
        @channels_first = channels_first
      end

      # @return [TensorStream::Tensor]
      def call(input)
        x = TF.convert_to_tensor(input)
        size = x.shape[1..].num_elements || refuse("needs to know all its input's lengths but the batch, and has #{x.shape.shape.inspect}")
        rank = x.shape.ndims
        @order_matters = rank > 2 && x.shape[-1].value.between?(2, size - 1)
        x = TF.transpose(x, [0, rank - 1, *1...rank - 1]) if @channels_first && @order_matters
        TF.reshape(x, [-1, size])
      end

      # @api private
      def from_pytorch(tensors)
        return tensors unless @order_matters && @channels_first.nil?

        refuse("needs channels_first: true to suit PyTorch's weights after a convolution, or else channels_first: false")
      end
    end
  end
end
