# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # A model file as a layer, for fine-tuning. Its weights start at the file's values, and keep the file's names.
    #
    # It computes what the file does, in training too: a batch norm keeps its statistics, and channels stay where the file has them.
    class Imported < Layer
      # Some of an imported model's weights.
      class Part
        # @api private
        def initialize(weights)
          @weights = weights
        end

        # @return [Array<String>] the weights' names
        def names = @weights.keys

        # @return [Boolean] whether any of them is trained
        def trainable? = @weights.each_value.any?(&:trainable?)

        # Freezes or thaws them.
        def trainable=(flag)
          @weights.each_value { |weight| weight.trainable = flag ? true : false }
        end

        # @return [String] its size
        def inspect = "#<#{self.class} #{Summary.count(@weights.values)} parameters>"
      end

      # @param source [String, Pathname, IO] as for {Model.load}
      # @param output [String, Symbol, Array<String, Symbol>, nil] any of the model's values; by default its outputs.
      #   What comes after them is left out.
      # @param weights [Array<String>, nil] the initializers that are its weights; by default they are inferred, as by
      #   {TensorStreamRs.import_onnx}
      # @raise [FormatError] as {Model.load} does
      def initialize(source, output: nil, weights: nil, name: nil)
        super(name:)
        refuse("needs at least one output") if output == []
        @several = output.is_a?(Array)
        @blueprint = Model.blueprint(source, outputs: output && [output].flatten.map(&:to_s), trainable: weights ? Array(weights) : true)
        @blueprint.weights.each { |key, tensor| adopt(key, tensor) }
      end

      # @return [Array<String>] the names of the inputs that it needs
      def input_names = @blueprint.inputs.map(&:name)

      # A part of the model, to freeze or to thaw. An exporter may have renamed a weight, so the names of the nodes that
      # read it count too.
      # @param patterns [Array<String, Regexp>] a String is a name or its start, such as "encoder.layer.0", in which dots and slashes are alike
      # @return [Part] the weights that match any of them
      def [](*patterns)
        keys = patterns.flatten.flat_map { |pattern| matching(pattern) }
        Part.new(own_weights.slice(*keys))
      end

      # @param inputs [TensorStream::Tensor, Hash] its one input, or a Hash of them by name, which may be given as keywords.
      #   Numbers are cast to the model's types.
      # @return [TensorStream::Tensor, Hash{String => TensorStream::Tensor}] a Hash if there are several outputs
      def call(inputs = nil, **named)
        refuse("takes one tensor or a Hash, not both") if inputs && named.any?
        given = by_name(inputs || named)
        converted = @blueprint.inputs.to_h { |port| [port.name, converted(given.fetch(port.name), port.type)] }
        results = @blueprint.build(converted) { own_weights.transform_values(&:variable) }
        outputs = results.transform_values { |tensor| (tensor.dtype == :float16) ? TF.cast(tensor, :float32) : tensor }
        (@several || outputs.size > 1) ? outputs : outputs.values.fetch(0)
      end

      # As {Layer#summary}. The file tells the inputs' shapes.
      def summary(shape = nil, dtype: :float32)
        TF.graph.as_default { call(@blueprint.inputs.to_h { |port| [port.name, placeholder_for(port)] }) } unless shape || called?
        super
      end

      private

      def adopt(key, tensor)
        weight = Weight.new([name, key].compact.join("/"), tensor.shape, initializer: TF.zeros_initializer, learned: true, dtype: tensor.dtype)
        weight.load(tensor)
        own_weights[key] = weight
      end

      def placeholder_for(port) = TF.placeholder(port.type, port.shape&.map { |length| length if length.is_a?(Integer) })

      def by_name(inputs)
        wanted = input_names
        return {wanted.fetch(0) => inputs} if wanted.one? && !inputs.is_a?(Hash)

        given = inputs.is_a?(Hash) ? inputs.transform_keys(&:to_s) : {}
        return given if given.keys.sort == wanted.sort

        refuse("takes the inputs #{wanted.join(", ")}, but was given #{inputs.is_a?(Hash) ? given.keys.join(", ") : "one tensor"}")
      end

      # The import refuses any other mismatch, such as fractions for ids.
      def converted(input, type)
        return input unless input.is_a?(TensorStream::Tensor) && input.dtype != type && ![input.dtype, type].include?(:string)
        return input if input.dtype.start_with?("float") && !type.start_with?("float")

        TF.cast(input, type)
      end

      def matching(pattern)
        found = @blueprint.modules.select do |key, readers|
          [key, *readers].any? { |name| matches?(pattern, name) }
        end
        return found.keys if found.any?

        refuse("has no weight that matches #{pattern.inspect}; its weights are #{own_weights.keys.first(5).join(", ")} and so on")
      end

      def matches?(pattern, name)
        return pattern.match?(name) || pattern.match?(dotted(name)) if pattern.is_a?(Regexp)

        "#{dotted(name)}.".start_with?("#{dotted(pattern.to_s)}.")
      end

      def dotted(name) = name.tr("/", ".").delete_prefix(".").delete_suffix(".")
    end
  end
end
