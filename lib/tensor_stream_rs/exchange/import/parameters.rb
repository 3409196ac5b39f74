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
        **%w[
          DequantizeLinear GatherBlockQuantized QEmbedLayerNormalization QGemm QLinearAdd QLinearAveragePool
          QLinearGlobalAveragePool QLinearLeakyRelu QLinearMul QLinearSigmoid QLinearSoftmax QLinearWhere
          QuantizeLinear RotaryEmbedding
        ].to_h { |op| ["com.microsoft.#{op}", 1..] },
        "STFT" => (1..),
        "MelWeightMatrix" => (0..),
        "com.microsoft.DynamicQuantizeLSTM" => (8..),
        "com.microsoft.QLinearConcat" => (0..),
        "com.microsoft.GroupQueryAttention" => 7..8,
        "com.microsoft.MatMulNBits" => 2..3,
        "com.microsoft.QAttention" => 3..4,
        "com.microsoft.DynamicQuantizeMatMul" => 2..3,
        "com.microsoft.MatMulIntegerToFloat" => 2..5
      }.freeze

      # Ops that read only their inputs' shapes.
      SHAPE_READERS = %w[EyeLike OnesLike RandomNormalLike RandomUniformLike Rank Shape Size ZerosLike].freeze
      # Ops through which no gradient passes.
      FLAT = %w[
        ArgMax ArgMin Bernoulli Ceil Equal Floor Greater GreaterEqual GreaterOrEqual Hardmax IsInf IsNaN Less LessEqual
        LessOrEqual NonMaxSuppression NonZero NotEqual Round Sign StopGradient
      ].freeze
      # Unless it depends on the input, what a root takes is a variance, and what a wave takes is a position encoding's
      # angle.
      ROOTS = %w[Rsqrt Sqrt].freeze
      WAVES = %w[Cos Sin].freeze
      DIVISIONS = %w[Div RealDiv].freeze
      PRODUCTS = %w[Conv Conv2D ConvTranspose Gemm MatMul].freeze
      # What a mask of zeros and ones goes into.
      MASKING = %w[Mul Slice StridedSlice Sub].freeze
      # What makes a distance of a difference.
      SQUARES = %w[Abs Pow ReduceL1 ReduceL2 ReduceSumSquare Square].freeze

      # What PyTorch, Keras and our own layers call the buffers that may look like weights in a graph.
      BUFFER_NAME = /(running|moving)_(mean|var)|inv_freq|(cos|sin)_cache/
      # What exporters call a number that the program wrote out.
      LITERAL_NAME = /\A(val_\d+|scalar_tensor|onnx::(Add|Mul|Sub|Where))|const/i
      # What people call a single number that is learned.
      LEARNED_NAME = %r{(\A|[./])(bias|gain|gate|logit_scale|temperature|weight)\z}
      # PyTorch names a parameter or a buffer for the attributes that lead to it.
      ATTRIBUTE_NAME = /\A[a-z]\w*(\.\w+)*\z/i
      # Epsilons, and the literals that ONNX Runtime's optimizer has renamed.
      NOT_LEARNED_NAME = /(\A|[._])eps|\Aortshared/i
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
        return vertex.inputs.first(1).compact if DIVISIONS.include?(op) && !temperature?(vertex)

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
        return [] unless centred && factor && kind(centred) == "Sub"
        return [] if centres?(scaling, factor)

        centred.inputs.drop(1).compact
      end

      # A literal is a deviation only where raw inputs are normalized. Inside the net, or in a distance, what is
      # subtracted before it is learned, as the centres of radial basis functions are.
      def centres?(scaling, factor)
        in_distance = scaling.readers.any? && scaling.readers.all? { |reader| squares?(reader) }
        (hidden?(scaling) || in_distance) && literal?(factor)
      end

      def squares?(vertex)
        SQUARES.include?(kind(vertex)) || (kind(vertex) == "Mul" && vertex.inputs.uniq.one?)
      end

      # Whether it comes after one of the net's products or lookups, and so is no raw input.
      def hidden?(vertex) = hidden_values.include?(vertex)

      def hidden_values
        @hidden_values ||= begin
          layers = @activations.select do |own|
            table = own.inputs.first if kind(own).start_with?("Gather")
            PRODUCTS.include?(kind(own)) || (table && fixed?(table))
          end
          Dataflow.closure(layers, &:readers)
        end
      end

      def initializer_of(vertex) = initializers[vertex]

      def initializers
        @initializers ||= @flow.initializers.to_h { |initializer| [initializer.vertex, initializer] }
      end

      # Whether it is one number that the program wrote out.
      def literal?(factor)
        initializer = initializer_of(factor)
        return initializer.tensor.rank.zero? && !learned_number?(initializer) if initializer
        return false unless factor.op == "Constant"

        value = factor.node&.attributes&.values&.first
        value.is_a?(Numeric) || (value.is_a?(Tensor) && value.rank.zero?)
      end

      # Whether it divides hidden values, which are not centred as a norm's are, by learned numbers alone.
      def temperature?(division)
        dividend, divisor = division.inputs
        return false unless dividend && divisor && hidden?(dividend) && kind(dividend) != "Sub"

        stored = fixed_sources([divisor]).filter_map { |source| initializer_of(source) }
        stored.any? && stored.all? { |initializer| learned_number?(initializer) }
      end

      # Whether it is a single number with a parameter's name, which acts on hidden values.
      def learned_number?(initializer)
        name = initializer.name.scrub
        return false if initializer.tensor.size != 1 || LITERAL_NAME.match?(name) || NOT_LEARNED_NAME.match?(name)

        uses = Dataflow.closure([initializer.vertex]) { |own| fixed?(own) ? own.readers : [] }.to_a
        parameter_name?(name, uses) && uses.any? { |use| hidden?(use) }
      end

      # PyTorch's older exporter, whose nodes' names start with a slash, stores no literal under a plain name. Its newer
      # one does, such as "sqrt", so there only a path with a dot tells.
      def parameter_name?(name, readers)
        return true if LEARNED_NAME.match?(name)
        return false unless ATTRIBUTE_NAME.match?(name)

        name.include?(".") || readers.any? { |reader| reader.node&.name&.start_with?("/") }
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
        return false if tensor.size.zero? || BUFFER_NAME.match?(name)
        return false if tensor.rank.zero? && !learned_number?(initializer)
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
