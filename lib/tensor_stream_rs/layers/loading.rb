# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # One call of `load_weights`: it checks all the tensors against a layer's weights, and only then stores them.
    # @api private
    class Loading
      # How many weights an error names for each kind of mismatch.
      MOST_NAMED = 8

      def initialize(tensors, layout, except)
        unless tensors.is_a?(Hash)
          raise TensorStream::ValueError, "load_weights takes a Hash of names and tensors, not #{tensors.class}"
        end
        unless [nil, :pytorch].include?(layout)
          raise TensorStream::ValueError, "layout must be :pytorch or nil, not #{layout.inspect}"
        end

        @pytorch = layout == :pytorch
        @except = Array(except).map { |name| path(name) }
        @tensors = without_excepted(tensors.to_h { |name, value| [path(name), Tensor.new(value)] })
        @failed = false
      end

      # Whether the latest {#apply} raised.
      def failed? = @failed

      # The tensors by path, while they wait for the layer's first call.
      def waiting
        return @tensors.transform_values(&:dup) unless @pytorch

        raise TensorStream::ValueError,
          "PyTorch's weights are rearranged by the layer's first call, so call or build it first"
      end

      def apply(root)
        @failed = true
        given = @pytorch ? without_excepted(translate(root, @tensors)) : @tensors
        weights = without_excepted(Tree.weights(root))
        check(weights, given)
        @failed = false
        # An interrupt must not leave half of the weights loaded.
        Thread.handle_interrupt(Object => :never) do
          weights.each { |name, weight| weight.load(given.fetch(name)) }
        end
      end

      private

      def path(name) = @pytorch ? name.to_s.tr(".", "/") : name.to_s

      def without_excepted(by_path)
        by_path.reject do |name, _value|
          @except.any? { |excepted| name == excepted || name.start_with?("#{excepted}/") }
        end
      end

      def check(weights, given)
        mismatches = {
          "no value for" => weights.keys - given.keys,
          "no weight for" => given.keys - weights.keys,
          "another shape for" => shape_mismatches(weights, given),
          "text for" => given.select { |_name, tensor| tensor.dtype == :string }.keys
        }
        problems = mismatches.filter_map { |kind, names| "#{kind} #{listed(names)}" if names.any? }
        return if problems.empty?

        raise TensorStream::ValueError, "cannot load the weights: there is #{problems.join("; ")}"
      end

      def shape_mismatches(weights, given)
        weights.filter_map do |name, weight|
          tensor = given[name]
          "#{name} (#{tensor.shape}, not #{weight.shape})" if tensor && tensor.shape != weight.shape
        end
      end

      def listed(names)
        shown = names.first(MOST_NAMED).join(", ")
        (names.size > MOST_NAMED) ? "#{shown} and #{names.size - MOST_NAMED} more" : shown
      end

      # Gives PyTorch's tensors our names and layouts. Each layer converts its own, and then those inside it do.
      def translate(layer, tensors)
        layer.layers.reduce(layer.from_pytorch(tensors)) do |all, (key, inner)|
          translate_under("#{key}/", inner, all)
        end
      end

      # Translates the tensors whose names start with `prefix`, and keeps the rest.
      def translate_under(prefix, layer, tensors)
        inside = tensors.select { |name, _tensor| name.start_with?(prefix) }
        outside = tensors.except(*inside.keys)
        translated = translate(layer, inside.transform_keys { |name| name.delete_prefix(prefix) })
        outside.merge(translated.transform_keys { |name| prefix + name })
      end
    end
  end
end
