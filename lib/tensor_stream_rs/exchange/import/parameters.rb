# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Tells a model's weights from its other initializers: statistics, masks and settings. A file does not mark them, so
    # this goes by how each is used, and by what it holds.
    class Parameters
      # `modules` are the names of the nodes that read it, which tell where it belongs if an exporter has renamed it.
      Parameter = Struct.new(:name, :tensor, :modules)

      # The positions of inputs that are statistics or settings, though they are floats.
      SETTINGS = {
        **%w[
          Clip Dropout OneHot Pad Pow Resize RotaryEmbedding Upsample QuantizeLinear DequantizeLinear QLinearConv
          QLinearMatMul tensorflow.ClipByValue tensorflow.OneHot tensorflow.PadV2 tensorflow.Pow
        ].to_h { |op| [op, 1..] },
        **%w[
          BatchNormalization tensorflow.FusedBatchNorm tensorflow.FusedBatchNormV2 tensorflow.FusedBatchNormV3
        ].to_h { |op| [op, 3..] },
        **%w[Range tensorflow.Range].to_h { |op| [op, 0..] },
        **%w[NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss].to_h { |op| [op, 2..] },
        "com.microsoft.DynamicQuantizeMatMul" => 2..3,
        "com.microsoft.MatMulIntegerToFloat" => 2..5
      }.freeze

      # Ops that read only their inputs' shapes.
      SHAPE_READERS = %w[EyeLike OnesLike RandomNormalLike RandomUniformLike Rank Shape Size ZerosLike].freeze
      # Ops through which no gradient passes.
      FLAT = %w[
        ArgMax ArgMin Bernoulli Ceil Equal Floor Greater GreaterEqual GreaterOrEqual Hardmax IsInf IsNaN Less LessEqual
        LessOrEqual NonZero NotEqual Round Sign StopGradient
      ].freeze
      # Unless it depends on the input, what a root takes is a variance, and what a wave takes is a position encoding's
      # angle.
      ROOTS = %w[Rsqrt Sqrt].freeze
      WAVES = %w[Cos Sin].freeze
      DIVISIONS = %w[Div RealDiv].freeze
      PRODUCTS = %w[Conv Conv2D ConvTranspose Gemm MatMul].freeze
      # What a mask of zeros and ones goes into.
      MASKING = %w[Mul Slice StridedSlice Sub].freeze

      # What PyTorch, Keras and our own layers call the buffers that may look like weights in a graph.
      BUFFER_NAME = /(running|moving)_(mean|var)|inv_freq|(cos|sin)_cache/
      # What exporters call a number that the program wrote out.
      LITERAL_NAME = /\A(val_\d+|scalar_tensor|onnx::(Add|Mul|Sub|Where))|const/i
      # BERT hides a token by adding this.
      MASK_VALUE = -10_000
      # No weight is so far below zero.
      ONLY_IN_MASKS = -1e9

      def initialize(definition)
        @flow = Dataflow.new(definition)
        @activations = Dataflow.closure(@flow.inputs) do |vertex|
          vertex.readers.select { |reader| elements_read(reader).include?(vertex) }
        end
      end

      # @return [Array<Parameter>] the weights
      def learned
        reached = Dataflow.closure([*@activations, *@flow.outputs]) { |vertex| differentiable_inputs(vertex) }
        settings = fixed_sources(@flow.vertices.flat_map { |vertex| settings_of(vertex) })
        chosen = floats.select do |initializer|
          reached.include?(initializer.vertex) && !settings.include?(initializer.vertex) && holds_weights?(initializer)
        end
        parameters(chosen)
      end

      # @return [Array<Parameter>] the initializers of those names, whatever they seem to be
      def named(names)
        missing = names - floats.map(&:name)
        if missing.any?
          raise TensorStream::ValueError, "the model has no float initializer named #{missing.first.inspect}"
        end

        parameters(floats.select { |initializer| names.include?(initializer.name) })
      end

      private

      def floats = @flow.initializers.select { |initializer| Inference::Types.float?(initializer.tensor.dtype) }

      # A function's subgraph is traced for each call, and two branches may use one name.
      def parameters(initializers)
        seen = Hash.new(0)
        initializers.uniq { |initializer| initializer.tensor.__id__ }.map do |initializer|
          name = initializer.name.scrub
          earlier = seen[name]
          seen[name] += 1
          Parameter.new(earlier.zero? ? name : "#{name}_#{earlier}", initializer.tensor, modules(initializer.vertex))
        end
      end

      def modules(vertex)
        uses = Dataflow.closure([vertex]) { |own| fixed?(own) ? own.readers : [] }
        uses.filter_map { |use| use.node&.name&.scrub }.uniq - [""]
      end

      # Whether it is the same for all inputs of one shape.
      def fixed?(vertex) = !@activations.include?(vertex)

      def kind(vertex) = vertex.op.to_s.delete_prefix("tensorflow.")

      def elements_read(vertex)
        return [] if SHAPE_READERS.include?(kind(vertex))

        ((vertex.op == "CastLike") ? vertex.inputs.first(1) : vertex.inputs).compact
      end

      def differentiable_inputs(vertex)
        op = kind(vertex)
        return [] if [FLAT, ROOTS, WAVES].any? { |ops| ops.include?(op) } || leaves_floats?(vertex)
        return vertex.inputs.first(1).compact if DIVISIONS.include?(op)

        elements_read(vertex) - settings_of(vertex)
      end

      def leaves_floats?(vertex)
        return false unless kind(vertex) == "Cast"

        attributes = vertex.node&.attributes || {}
        type = attributes["DstT"] || attributes["to"]
        type = Onnx::TYPES[type] if type.is_a?(Integer)
        type.is_a?(Symbol) && !Inference::Types.float?(type)
      end

      def settings_of(vertex)
        positions = SETTINGS[vertex.op]
        return (vertex.inputs[positions] || []).compact if positions

        case kind(vertex)
        when "Attention" then attention_masks(vertex)
        when "Mul", *DIVISIONS then means(vertex) + scaled_means(vertex) + quantization_scales(vertex)
        else []
        end
      end

      # A bias that is looked up in a table, as T5's is, is learned.
      def attention_masks(attention)
        attention.inputs.drop(3).compact.reject do |mask|
          fixed_sources([mask]).any? { |source| source.op == "Gather" }
        end
      end

      # The mean in `(x - mean) / deviation`.
      def means(scaling)
        centred, factor = scaling.inputs.compact.partition { |input| !fixed?(input) }.map(&:first)
        (centred && factor && kind(centred) == "Sub") ? centred.inputs.drop(1).compact : []
      end

      # The mean in TensorFlow's form of a batch norm, `x * factor + (offset - mean * factor)`.
      def scaled_means(product)
        return [] unless fixed?(product)

        factors, others = product.inputs.compact.partition { |input| normalizes?(input) }
        factors.any? ? others : []
      end

      # Whether it is one over a deviation, perhaps scaled, by which an activation is multiplied.
      def normalizes?(factor)
        factor.readers.any? { |reader| kind(reader) == "Mul" && !fixed?(reader) } &&
          fixed_sources([factor]).any? { |source| ROOTS.include?(kind(source)) }
      end

      # A quantized product is scaled by its input's scale times its weights'.
      def quantization_scales(product)
        inputs = product.inputs.compact
        (inputs.any? { |input| input.op == "DynamicQuantizeLinear" }) ? inputs : []
      end

      # Those of `vertices` that do not depend on the input, and all that they are computed from.
      def fixed_sources(vertices)
        Dataflow.closure(vertices.select { |vertex| fixed?(vertex) }) { |vertex| elements_read(vertex) }
      end

      def holds_weights?(initializer)
        tensor = initializer.tensor
        name = initializer.name.scrub
        return false if tensor.rank.zero? || tensor.size.zero? || BUFFER_NAME.match?(name)
        return false if tensor.size == 1 && LITERAL_NAME.match?(name) && !read_by?(initializer.vertex, PRODUCTS)

        !mask?(Spread.of(tensor), initializer.vertex)
      end

      def mask?(spread, vertex)
        return true if !spread.finite || spread.lowest <= ONLY_IN_MASKS
        return false unless spread.two_valued
        return true if spread.lowest <= MASK_VALUE && [spread.lowest, 0].include?(spread.highest)

        spread.lowest == 0 && spread.highest == 1 && read_by?(vertex, MASKING)
      end

      def read_by?(vertex, ops) = vertex.readers.all? { |reader| ops.include?(kind(reader)) }
    end
  end
end
