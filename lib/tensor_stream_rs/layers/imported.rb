# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # A model file as a layer, for fine-tuning. Its weights start at the file's values, and keep the file's names.
    #
    # It computes what the file does, in training too: a batch norm keeps its statistics,
    # and channels stay where the file has them.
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
          @weights.each_value { |weight| weight.trainable = !!flag }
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

        @gives_hash = output.is_a?(Array)
        outputs = [output].flatten.map(&:to_s) if output
        @blueprint = Model.blueprint(source, outputs:, trainable: weights ? Array(weights) : true)
        @blueprint.weights.each { |key, tensor| add_weight(key, tensor) }
      end

      # @return [Array<String>] the names of the inputs that it needs
      def input_names = @blueprint.inputs.map(&:name)

      # A part of the model, to freeze or to thaw. An exporter may have renamed a weight, so the names of the nodes
      # that read it count too.
      # @param patterns [Array<String, Regexp>] a String is a name or its start, such as "encoder.layer.0",
      #   in which dots and slashes are alike
      # @return [Part] the weights that match any of them
      def [](*patterns)
        keys = patterns.flatten.flat_map { |pattern| keys_matching(pattern) }
        Part.new(own_weights.slice(*keys))
      end

      # @param inputs [TensorStream::Tensor, Hash] its one input, or a Hash of them by name, which may be given
      #   as keywords. Numbers are cast to the model's types.
      # @return [TensorStream::Tensor, Hash{String => TensorStream::Tensor}] a Hash if there are several outputs
      def call(inputs = nil, **named)
        refuse("takes one tensor or a Hash, not both") if inputs && named.any?

        given = by_name(inputs || named)
        typed = @blueprint.inputs.to_h { |port| [port.name, cast_input(given.fetch(port.name), port.type)] }
        results = @blueprint.build(typed) { own_weights.transform_values(&:variable) }
        outputs = results.transform_values { |tensor| Precision.widen(tensor) }
        return outputs if @gives_hash || outputs.size > 1

        outputs.values.fetch(0)
      end

      # As {Layer#summary}. The file tells the inputs' shapes.
      def summary(shape = nil, dtype: :float32)
        call_on_placeholders unless shape || called?
        super
      end

      private

      def add_weight(key, tensor)
        path = [name, key].compact.join("/")
        weight = Weight.new(path, tensor.shape, initializer: TF.zeros_initializer, learned: true, dtype: tensor.dtype)
        weight.load(tensor)
        own_weights[key] = weight
      end

      def call_on_placeholders
        TF.graph.as_default do
          call(@blueprint.inputs.to_h { |port| [port.name, placeholder_for(port)] })
        end
      end

      # A length that the file gives by name is unknown.
      def placeholder_for(port)
        shape = port.shape&.map { |length| length if length.is_a?(Integer) }
        TF.placeholder(port.type, shape)
      end

      def by_name(inputs)
        wanted = input_names
        return {wanted.fetch(0) => inputs} if wanted.one? && !inputs.is_a?(Hash)

        given = inputs.is_a?(Hash) ? inputs.transform_keys(&:to_s) : {}
        return given if given.keys.sort == wanted.sort

        description = inputs.is_a?(Hash) ? given.keys.join(", ") : "one tensor"
        refuse("takes the inputs #{wanted.join(", ")}, but was given #{description}")
      end

      # Casts between types of numbers. The import refuses any mismatch that is left, such as fractions for ids.
      def cast_input(input, type)
        return input unless input.is_a?(TensorStream::Tensor)
        return input if input.dtype == type
        return input if input.dtype == :string || type == :string
        return input if input.dtype.start_with?("float") && !type.start_with?("float")

        TF.cast(input, type)
      end

      def keys_matching(pattern)
        found = @blueprint.modules.select do |key, readers|
          [key, *readers].any? { |name| matches?(pattern, name) }
        end
        return found.keys if found.any?

        examples = own_weights.keys.first(5).join(", ")
        refuse("has no weight that matches #{pattern.inspect}; its weights are #{examples} and so on")
      end

      def matches?(pattern, name)
        return pattern.match?(name) || pattern.match?(dotted(name)) if pattern.is_a?(Regexp)

        # The final dots keep "layer.1" from matching "layer.10".
        "#{dotted(name)}.".start_with?("#{dotted(pattern.to_s)}.")
      end

      def dotted(name) = name.tr("/", ".").delete_prefix(".").delete_suffix(".")
    end
  end
end
