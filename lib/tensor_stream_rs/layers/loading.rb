# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # One call of `load_weights`.
    # @api private
    class Loading
      MOST_NAMED = 8

      def initialize(tensors, layout, except)
        raise TensorStream::ValueError, "load_weights takes a Hash of names and tensors, not #{tensors.class}" unless tensors.is_a?(Hash)
        raise TensorStream::ValueError, "layout must be :pytorch or nil, not #{layout.inspect}" unless [nil, :pytorch].include?(layout)

        @pytorch = !layout.nil?
        @except = Array(except).map { |name| path(name) }
        @tensors = wanted(tensors.to_h { |name, value| [path(name), Tensor.new(value)] })
        @failed = false
      end

      def failed? = @failed

      # The tensors by path, while they wait for the layer's first call.
      def waiting
        return @tensors.transform_values(&:dup) unless @pytorch

        raise TensorStream::ValueError, "PyTorch's weights are rearranged by the layer's first call, so call or build it first"
      end

      def apply(root)
        @failed = true
        given = @pytorch ? wanted(translate(root, @tensors)) : @tensors
        weights = wanted(Tree.weights(root))
        check(weights, given)
        @failed = false
        Thread.handle_interrupt(Object => :never) do
          weights.each { |name, weight| weight.load(given.fetch(name)) }
        end
      end

      private

      def path(name) = @pytorch ? name.to_s.tr(".", "/") : name.to_s

      def wanted(by_path)
        by_path.reject { |name, _| @except.any? { |path| name == path || name.start_with?("#{path}/") } }
      end

      def check(weights, given)
        misshapen = weights.filter_map do |name, weight|
          "#{name} (#{given[name].shape}, not #{weight.shape})" if given.key?(name) && given[name].shape != weight.shape
        end
        problems = {
          "no value for" => weights.keys - given.keys,
          "no weight for" => given.keys - weights.keys,
          "another shape for" => misshapen,
          "text for" => given.select { |_, tensor| tensor.dtype == :string }.keys
        }
        found = problems.filter_map { |kind, names| "#{kind} #{listed(names)}" if names.any? }
        raise TensorStream::ValueError, "cannot load the weights: there is #{found.join("; ")}" if found.any?
      end

      def listed(names)
        shown = names.first(MOST_NAMED).join(", ")
        (names.size > MOST_NAMED) ? "#{shown} and #{names.size - MOST_NAMED} more" : shown
      end

      def translate(layer, tensors)
        layer.layers.reduce(layer.from_pytorch(tensors)) do |all, (key, inner)|
          prefix = "#{key}/"
          inside = all.select { |name, _| name.start_with?(prefix) }
          translated = translate(inner, inside.transform_keys { |name| name.delete_prefix(prefix) })
          all.except(*inside.keys).merge(translated.transform_keys { |name| prefix + name })
        end
      end
    end
  end
end
