# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # One call of `load_weights`.
    # @api private
    class Loading
      def initialize(root, tensors, layout, except)
        raise TensorStream::ValueError, "load_weights takes a Hash of names and tensors, not #{tensors.class}" unless tensors.is_a?(Hash)
        raise TensorStream::ValueError, "layout must be :pytorch or nil, not #{layout.inspect}" unless [nil, :pytorch].include?(layout)

        @root, @pytorch = root, !layout.nil?
        @except = Array(except).map { |path| path(path) }
        @tensors = tensors.to_h { |name, value| [path(name), Tensor.new(value)] }.select { |name, _| wanted?(name) }
      end

      def apply
        given = (@pytorch ? translate(@root, @tensors) : @tensors).select { |name, _| wanted?(name) }
        weights = Tree.weights(@root).select { |name, _| wanted?(name) }
        misshapen = weights.filter_map do |name, weight|
          "#{name} (#{given[name].shape}, not #{weight.shape})" if given.key?(name) && given[name].shape != weight.shape
        end
        problems = {
          "no value for" => weights.keys - given.keys, "no weight for" => given.keys - weights.keys,
          "another shape for" => misshapen
        }.filter_map { |kind, names| "#{kind} #{names.first(8).join(", ")}#{" and #{names.size - 8} more" if names.size > 8}" if names.any? }
        raise TensorStream::ValueError, "cannot load the weights: there is #{problems.join("; ")}" if problems.any?

        weights.each { |name, weight| weight.store(given.fetch(name)) }
      end

      private

      def path(name) = @pytorch ? name.to_s.tr(".", "/") : name.to_s

      def wanted?(name) = @except.none? { |path| name == path || name.start_with?("#{path}/") }

      def translate(layer, tensors)
        layer.layers.reduce(layer.from_pytorch(tensors)) do |all, (key, inner)|
          own = all.select { |name, _| name.start_with?("#{key}/") }
          all.except(*own.keys).merge(translate(inner, own.transform_keys { |name| name.delete_prefix("#{key}/") }).transform_keys { |name| "#{key}/#{name}" })
        end
      end
    end
  end
end
