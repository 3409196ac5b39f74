# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Runs a model's float16 arithmetic in float32, as ONNX Runtime does on CPUs. Published models rely on that: the
    # square inside a norm is often beyond 65,504. A rule gets float32 inputs, and its results stay {Unrounded}.
    module Float16
      # Ops whose rules get float16 inputs as they are, because they pass them on or depend on their type.
      TYPED_OPS = %w[
        Cast CastLike Identity If Loop Scan SequenceAt SequenceConstruct SequenceInsert SplitToSequence
        ConcatFromSequence Bernoulli EyeLike IsInf OneHot RandomNormalLike RandomUniformLike QuantizeLinear
        DequantizeLinear tensorflow.Cast tensorflow.Identity tensorflow.IdentityN tensorflow.ResizeBilinear
        com.microsoft.QuantizeLinear com.microsoft.DequantizeLinear com.microsoft.EmbedLayerNormalization
        com.microsoft.GroupQueryAttention com.microsoft.MultiHeadAttention Shape Size
      ].to_set.freeze

      # Ops that are exact in float16. A cast before one takes effect, and a table that is only gathered from stays
      # narrow.
      EXACT_OPS = %w[
        Concat Expand Flatten Gather GatherElements GatherND Reshape Slice Split Squeeze Transpose Unsqueeze
        Clip Max Min Relu Round Sign Equal Greater GreaterOrEqual Less LessOrEqual
      ].to_set.freeze

      # The positions of inputs that may be a decoder's caches. The rule widens them itself, unless they are.
      CACHE_INPUTS = {"Attention" => [1, 2, 4, 5]}.freeze

      # For each output, the position of the input whose type it has, or nil for none. Other ops' outputs have the
      # type of their first float input.
      OUTPUT_TYPES = {
        "Attention" => [0, 0, 2, 0],
        "BatchNormalization" => [0, 3, 4],
        "LayerNormalization" => [0, nil, nil],
        "RMSNormalization" => [1],
        "SimplifiedLayerNormalization" => [1, nil]
      }.freeze

      class << self
        # @yieldparam inputs [Array] what the rule for `op` should be given
        # @return [Array] the block's results, with the types that the model declares
        def compute(op, inputs)
          return yield(inputs) if inputs.none? { |input| half?(input) } || TYPED_OPS.include?(op)

          if EXACT_OPS.include?(op)
            inputs = inputs.map { |input| input&.with_cast_applied }
            return yield(inputs) if inputs.none?(Unrounded)
          end
          results = yield(widened(op, inputs))
          results.each_with_index.map do |result, position|
            result && declared_like(type_source(op, inputs, position), result)
          end
        end

        # A result in float32, as float16 if `input` is.
        def declared_like(input, result)
          (half?(input) && result.dtype == :float32) ? Unrounded.new(result) : result
        end

        private

        def half?(value) = value.is_a?(Value) && value.dtype == :float16

        def widened(op, inputs)
          caches = CACHE_INPUTS[op]
          inputs.map.with_index { |input, position| caches&.include?(position) ? input : input&.widened }
        end

        # The input whose type the output at `position` has.
        def type_source(op, inputs, position)
          sources = OUTPUT_TYPES[op]
          return inputs.find { |input| input&.float? } unless sources

          source = sources[position]
          source && inputs[source]
        end
      end
    end
  end
end
