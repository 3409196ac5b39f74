# frozen_string_literal: true

module TensorStreamRs
  # Fetches in any nesting of Arrays and Hashes.
  # @api private
  module Fetches
    DEEPEST = 64

    class << self
      # The tensors in `fetch`, in order.
      # @param graph [TensorStream::Graph, nil] where names are looked up; by default the default graph
      def flatten(fetch, graph = nil, flat = [], depth = 0)
        raise TensorStream::ValueError, "the fetches contain themselves, or are nested too deeply" if depth > DEEPEST

        case fetch
        when TensorStream::Tensor then flat << fetch
        when String then flat << named(fetch, graph || TensorStream.get_default_graph, "a fetch")
        when Array then fetch.each { |item| flatten(item, graph, flat, depth + 1) }
        when Hash then fetch.each_value { |item| flatten(item, graph, flat, depth + 1) }
        else
          raise TensorStream::ValueError,
            "a fetch must be a tensor, its name, or an Array or Hash of them, not #{fetch.class}"
        end
        flat
      end

      # Nests the values as `fetch` is nested, taking them from the front of `values`.
      def rebuild(fetch, values)
        case fetch
        when Array then fetch.map { |item| rebuild(item, values) }
        when Hash then fetch.transform_values { |item| rebuild(item, values) }
        else values.shift
        end
      end

      # The keys and values of a `feed_dict`, in turn.
      def feeds(feed_dict)
        return feed_dict&.flatten if feed_dict in Hash | nil

        raise TensorStream::ValueError, "feed_dict must be a Hash, not #{feed_dict.class}"
      end

      # The tensor that a key of `feed_dict` stands for.
      def fed(key, graph)
        return key if key.is_a?(TensorStream::Tensor)
        return named(key, graph, "feed_dict") if key in String | Symbol

        raise TensorStream::ValueError, "a key of feed_dict must be a tensor or its name, not #{key.class}"
      end

      def named(name, graph, role)
        graph.tensor_named(name) || raise(TensorStream::ValueError, "#{role} names #{name}, which is not in the graph")
      end

      # Whether a Hash holds feeds, and not fetches. Only feeds have tensors as keys, or other things as values.
      def feeds?(hash) = hash.any? { |key, value| key.is_a?(TensorStream::Tensor) || !tensors?(value) }

      def tensors?(value, depth = 0)
        items = value.is_a?(Hash) ? value.values : value
        return value.is_a?(TensorStream::Tensor) unless items.is_a?(Array)

        depth > DEEPEST || items.all? { |item| tensors?(item, depth + 1) }
      end

      # A tensor may be fed only to one of its own type.
      def check_substitute(key, value)
        return if Inference::Types.same?(key.data_type, value.data_type) || IntegerArrays.variable?(value)

        problem = "expected #{key.data_type} values, not #{value.data_type} (in feed_dict)"
        raise NodeErrors.about(key.op, :Value, problem)
      end

      # Applies the block to each native tensor in a result.
      def map_tensors(value, &block)
        case value
        when Tensor then yield value
        when Array then value.map { |item| map_tensors(item, &block) }
        end
      end

      def plain(value) = map_tensors(value, &:to_a)
    end
  end
end
