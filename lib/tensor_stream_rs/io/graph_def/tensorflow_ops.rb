# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # For {TextImport}: which of our ops stands for one node of a file, where the name, inputs or options differ.
    class TensorflowOps
      include TensorStream::StringHelper

      Op = Struct.new(:operation, :inputs, :options)

      # Any other op has the same name in snake case.
      NAMES = {
        "AddV2" => :add, "All" => :reduce_all, "Any" => :reduce_any, "BatchMatMul" => :mat_mul,
        "BatchMatMulV2" => :mat_mul, "Conv2D" => :conv2d, "Conv2DBackpropFilter" => :conv2d_backprop_filter,
        "Conv2DBackpropInput" => :conv2d_backprop_input, "DecodeJpeg" => :decode_jpg,
        "DepthwiseConv2dNative" => :depthwise_conv2d, "GatherV2" => :gather, "Inv" => :reciprocal,
        "ListDiff" => :setdiff1d, "MirrorPad" => :pad, "Pack" => :stack, "PlaceholderWithDefault" => :identity,
        "PreventGradient" => :stop_gradient, "ReverseV2" => :reverse, "Snapshot" => :identity, "SplitV" => :split,
        "TopKV2" => :top_k, "Unpack" => :unstack
      }.freeze

      OPTION_NAMES = {
        keep_dims: :keepdims, adj_x: :transpose_a, adj_y: :transpose_b, squeeze_dims: :axis, DstT: :data_type,
        out_idx: :index_dtype
      }.freeze

      # Options that TensorFlow passes as an input, and that input's position.
      OPTIONS_AS_INPUTS = {gather: [:axis, 2], cumsum: [:axis, 1], cumprod: [:axis, 1], slice: [:size, 2]}.freeze

      WINDOW_OPS = %i[conv2d conv2d_backprop_filter conv2d_backprop_input depthwise_conv2d max_pool avg_pool].freeze

      # @param attributes [Hash{Symbol => Object}]
      def initialize(name, inputs, attributes)
        @operation = NAMES[name] || underscore(name).to_sym
        @inputs = inputs
        @attributes = attributes
        renamed = attributes.transform_keys { |key| OPTION_NAMES.fetch(key, key) }
        # Capitals name the inputs' types and number, and an underscore marks a hint for TensorFlow itself.
        @options = renamed.reject { |key, _| key.match?(/\A[A-Z_]/) }
        move_input_to_options
      end

      # @param from_tensorflow [Boolean] false if TensorStream wrote the file
      # @return [Op]
      def translate(from_tensorflow:)
        op = tensorflow_meaning if from_tensorflow
        op || adapted || Op.new(operation, inputs, options)
      end

      private

      attr_reader :operation, :inputs, :options

      def move_input_to_options
        key, position = OPTIONS_AS_INPUTS[operation]
        return unless key && position && inputs.size > position

        input = inputs[position]
        options[key] = input.const_value || input
        @inputs = inputs.take(position)
      end

      # The ops whose name means one thing in TensorFlow, and another in TensorStream.
      def tensorflow_meaning
        case operation
        when :max, :min then reduction
        when :mod then Op.new(:truncate_mod, inputs, options)
        when :div then truncating_div
        when :tanh_grad then chain_rule { |y| -TensorStream.square(y) + 1 }
        when :sigmoid_grad then chain_rule { |y| y * (-y + 1) }
        when :rsqrt_grad then chain_rule { |y| y**3 * -0.5 }
        # Its second input is the pool's result, which ours does not need.
        when :max_pool_grad then Op.new(operation, inputs.values_at(0, 2), window_options)
        when :arg_max, :arg_min then with_defaults(output_type: :int64)
        end
      end

      # The ops that need the same change whoever wrote them.
      def adapted
        case operation
        when :max, :min then reduction if @attributes.key?(:Tidx) || @attributes.key?(:keep_dims)
        when :relu then relu
        when :relu_grad then relu_grad
        when :assign, :assign_add, :assign_sub then assignment
        when :split then even_split
        when :gather then gather
        when :select_v2 then broadcasting_select
        when :cast then with_defaults(data_type: @attributes[:T])
        when :squeeze then with_defaults(axis: [])
        when :dynamic_stitch then Op.new(operation, inputs, options.merge(n: inputs.size / 2))
        when :strided_slice then MaskedSlice.new(inputs, options).translate
        when :random_uniform then random(minval: 0, maxval: 1)
        when :random_standard_normal, :truncated_normal then random(mean: 0.0, stddev: 1.0)
        when *WINDOW_OPS then Op.new(operation, inputs, window_options)
        end
      end

      def with_defaults(defaults) = Op.new(operation, inputs, defaults.merge(options))

      def reduction = Op.new(:"reduce_#{operation}", inputs, options)

      # Our integer division floors.
      def truncating_div
        dividend, divisor = inputs
        return unless Inference::Types.integer?(dividend.data_type)

        multiple = dividend - TensorStream._op(:truncate_mod, dividend, divisor)
        Op.new(:div, [multiple, divisor], options)
      end

      # For ops whose inputs are a function's result and the upstream gradient.
      # The block gives the slope at that result.
      def chain_rule
        result, gradient = inputs
        Op.new(:mul, [gradient, yield(result)], options)
      end

      def relu
        x = inputs.first
        Op.new(:max, [x, Literals.operand_for(x, 0)], options.merge(relu: true))
      end

      def relu_grad
        gradient, x = inputs
        Op.new(:mul, [gradient, TensorStream.cast(x > 0, gradient.data_type)], options)
      end

      # TensorFlow passes the variable as an input, and TensorStream names it in an option.
      def assignment
        variable, value = inputs
        Op.new(operation, [value], options.merge(var_name: variable.options[:var_name])) if value
      end

      def even_split
        axis, x = inputs
        Op.new(:split, [x, options[:num_split], axis], options) if inputs.size == 2
      end

      def gather
        unless options[:batch_dims].to_i.zero?
          raise FormatError, "a gather with batch_dims needs TensorStreamRs::Model.load or import_onnx"
        end

        with_defaults(axis: 0)
      end

      # Once the flags have the whole shape, `select` cannot take a vector of them to pick rows.
      def broadcasting_select
        condition, *values = inputs
        flags = values.reduce(condition) do |grown, value|
          TensorStream._op(:broadcast_to, grown, TensorStream._op(:shape, value), mutual: true)
        end
        Op.new(:select, [flags, *values], options)
      end

      # TensorFlow has two seeds, and writes 0 for none.
      def random(defaults)
        seed = options[:seed]
        seed = (seed.to_i ^ options[:seed2]).nonzero? if options.key?(:seed2)
        Op.new(operation, inputs, defaults.merge(options.except(:seed2), {seed:}))
      end

      def window_options
        layout = options.fetch(:data_format, "NHWC")
        raise FormatError, "only NHWC images are supported, not #{layout}" unless layout == "NHWC"
        return options unless options[:padding] == "EXPLICIT"

        options.merge(padding: options[:explicit_paddings].each_slice(2).to_a)
      end
    end
  end
end
