# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # Says how a TensorFlow op is built here, where its name, its inputs or its options differ.
    module TensorflowOps
      extend TensorStream::StringHelper

      NAMES = {
        "AddV2" => :add, "All" => :reduce_all, "Any" => :reduce_any, "BatchMatMul" => :mat_mul, "BatchMatMulV2" => :mat_mul,
        "Conv2D" => :conv2d, "Conv2DBackpropFilter" => :conv2d_backprop_filter, "Conv2DBackpropInput" => :conv2d_backprop_input,
        "DecodeJpeg" => :decode_jpg, "DepthwiseConv2dNative" => :depthwise_conv2d, "GatherV2" => :gather, "Inv" => :reciprocal,
        "ListDiff" => :setdiff1d, "MirrorPad" => :pad, "Pack" => :stack, "PlaceholderWithDefault" => :identity,
        "PreventGradient" => :stop_gradient, "ReverseV2" => :reverse, "Snapshot" => :identity,
        "SplitV" => :split, "TopKV2" => :top_k, "Unpack" => :unstack
      }.freeze
      OPTIONS = {
        keep_dims: :keepdims, adj_x: :transpose_a, adj_y: :transpose_b, squeeze_dims: :axis, DstT: :data_type, out_idx: :index_dtype
      }.freeze
      # The options that TensorFlow passes as a last input, and the number of inputs before it.
      LAST_INPUTS = {gather: [:axis, 2], cumsum: [:axis, 1], cumprod: [:axis, 1], slice: [:size, 2]}.freeze

      # @return [Array(Symbol, Array, Hash)] the op, its inputs and its options
      def self.translate(name, inputs, attributes, from_tensorflow:)
        operation = NAMES[name] || underscore(name).to_sym
        options = attributes.transform_keys { |key| OPTIONS.fetch(key, key) }.reject { |key, _| key.match?(/\A[A-Z_]/) }
        key, position = LAST_INPUTS[operation]
        if key && position && inputs.size > position
          options[key] = inputs[position].const_value || inputs[position]
          inputs = inputs.take(position)
        end
        (homonym(operation, inputs, options) if from_tensorflow) || special(operation, inputs, options, attributes) ||
          [operation, inputs, options]
      end

      # The ops that mean one thing in TensorFlow, and another in TensorStream.
      def self.homonym(operation, inputs, options)
        first, second, third = inputs
        case operation
        when :max, :min then [:"reduce_#{operation}", inputs, options]
        when :mod then [:truncate_mod, inputs, options]
        when :div then [:div, [first - TensorStream._op(:truncate_mod, first, second), second], options] if Inference::Types.integer?(first.data_type)
        when :tanh_grad then [:mul, [second, -TensorStream.square(first) + 1], options]
        when :sigmoid_grad then [:mul, [second, first * (-first + 1)], options]
        when :rsqrt_grad then [:mul, [second, first**3 * -0.5], options]
        when :max_pool_grad then [operation, [first, third], window(options)]
        when :arg_max, :arg_min then [operation, inputs, {output_type: :int64}.merge(options)]
        end
      end

      def self.special(operation, inputs, options, attributes)
        first, second = inputs
        case operation
        when :max, :min then [:"reduce_#{operation}", inputs, options] if attributes.key?(:Tidx) || attributes.key?(:keep_dims)
        when :relu then [:max, [first, Literals.beside(first, 0)], options.merge(relu: true)]
        when :relu_grad then [:mul, [first, TensorStream.cast(second > 0, first.data_type)], options]
        when :assign, :assign_add, :assign_sub then [operation, [second], options.merge(var_name: first.options[:var_name])] if second
        when :split then [:split, [second, options[:num_split], first], options] if inputs.size == 2
        when :gather
          unless options[:batch_dims].to_i.zero?
            raise FormatError, "a gather with batch_dims needs TensorStreamRs::Model.load or import_onnx"
          end

          [:gather, inputs, {axis: 0}.merge(options)]
        when :select_v2
          # With the whole shape, a vector of flags cannot be taken to pick rows.
          flags = inputs.drop(1).reduce(first) do |all, value|
            TensorStream._op(:broadcast_to, all, TensorStream._op(:shape, value), mutual: true)
          end
          [:select, [flags, *inputs.drop(1)], options]
        when :cast then [:cast, inputs, {data_type: attributes[:T]}.merge(options)]
        when :squeeze then [:squeeze, inputs, {axis: []}.merge(options)]
        when :dynamic_stitch then [operation, inputs, options.merge(n: inputs.size / 2)]
        when :strided_slice then masked_slice(inputs, options)
        when :random_standard_normal, :truncated_normal, :random_uniform then [operation, inputs, random(operation, options)]
        when :conv2d, :depthwise_conv2d, :max_pool, :avg_pool, :conv2d_backprop_input, :conv2d_backprop_filter then [operation, inputs, window(options)]
        end
      end

      # TensorFlow writes 0 for "no seed".
      def self.random(operation, options)
        defaults = (operation == :random_uniform) ? {minval: 0, maxval: 1} : {mean: 0.0, stddev: 1.0}
        seed = options.key?(:seed2) ? (options[:seed].to_i ^ options[:seed2]).nonzero? : options[:seed]
        defaults.merge(options.except(:seed2), seed: seed)
      end

      def self.window(options)
        unless options.fetch(:data_format, "NHWC") == "NHWC"
          raise FormatError, "only NHWC images are supported, not #{options[:data_format]}"
        end

        (options[:padding] == "EXPLICIT") ? options.merge(padding: options[:explicit_paddings].each_slice(2).to_a) : options
      end

      def self.masked_slice(inputs, options)
        begins, ends, shrinks, *others = %i[begin_mask end_mask shrink_axis_mask ellipsis_mask new_axis_mask].map { |mask| options[mask].to_i }
        return if [begins, ends, shrinks, *others].all?(0)

        bounds = inputs.drop(1).map(&:const_value)
        raise FormatError, "StridedSlice needs constant bounds, and no ellipsis or new axis" unless others.all?(0) && bounds.all?(Array)

        far = 2**31 - 1
        slices = bounds.transpose.each_with_index.map do |(first, last, step), axis|
          next [first, (first == -1) ? far : first + 1, 1] if shrinks[axis] == 1

          edge = step.positive? ? far : -far
          [(begins[axis] == 1) ? -edge : first, (ends[axis] == 1) ? edge : last, step]
        end
        shrunk = slices.each_index.select { |axis| shrinks[axis] == 1 }
        return [:strided_slice, [inputs.first, *slices.transpose], {}] if shrunk.empty?

        [:squeeze, [TensorStream.strided_slice(inputs.first, *slices.transpose)], {axis: shrunk}]
      end
      private_class_method :homonym, :special, :random, :window, :masked_slice
    end
  end
end
