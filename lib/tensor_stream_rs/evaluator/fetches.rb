# frozen_string_literal: true

module TensorStreamRs
  # Reads the arguments of `Session#run`. Users nest fetches in Arrays and Hashes, and may give tensors by name; the
  # engine takes flat lists of tensors.
  # @api private
  module Fetches
    MAX_DEPTH = 64

    class << self
      # The tensors in `fetch`, in order.
      # @param graph [TensorStream::Graph, nil] where names are looked up; by default the default graph
      def flatten(fetch, graph = nil, flat = [], depth = 0)
        if depth > MAX_DEPTH
          raise TensorStream::ValueError, "the fetches contain themselves, or are nested too deeply"
        end

        case fetch
        when TensorStream::Tensor then flat << fetch
        when String then flat << look_up(fetch, graph || TensorStream.get_default_graph, "a fetch")
        when Array then fetch.each { |item| flatten(item, graph, flat, depth + 1) }
        when Hash then fetch.each_value { |item| flatten(item, graph, flat, depth + 1) }
        else
          raise TensorStream::ValueError,
            "a fetch must be a tensor, its name, or an Array or Hash of them, not #{fetch.class}"
        end
        flat
      end

      # The inverse of {flatten}: nests `values` as `fetch` is nested. It empties `values` from the front.
      def rebuild(fetch, values)
        case fetch
        when Array then fetch.map { |item| rebuild(item, values) }
        when Hash then fetch.transform_values { |item| rebuild(item, values) }
        else values.shift
        end
      end

      # A `feed_dict` as the engine takes it: `[key, value, key, value, ...]`.
      def feeds(feed_dict)
        return feed_dict.flatten if feed_dict.is_a?(Hash)
        return if feed_dict.nil?

        raise TensorStream::ValueError, "feed_dict must be a Hash, not #{feed_dict.class}"
      end

      # The tensor that a key of `feed_dict` stands for.
      def fed(key, graph)
        case key
        when TensorStream::Tensor then key
        when String, Symbol then look_up(key, graph, "feed_dict")
        else raise TensorStream::ValueError, "a key of feed_dict must be a tensor or its name, not #{key.class}"
        end
      end

      # Whether a Hash that was passed by position holds feeds, and not fetches. A Hash of fetches has labels as its
      # keys, and only tensors as its values.
      def feeds?(hash)
        hash.any? { |key, value| key.is_a?(TensorStream::Tensor) || !only_tensors?(value) }
      end

      # A feed's value may be another tensor of the graph, if that has the same type.
      def check_substitute(key, value)
        return if Inference::Types.same?(key.data_type, value.data_type) || IntegerArrays.variable?(value)

        problem = "expected #{key.data_type} values, not #{value.data_type} (in feed_dict)"
        raise NodeErrors.about(key.op, :Value, problem)
      end

      # Applies the block to each {Tensor} in a result. The result of an op with several outputs is an Array.
      def map_tensors(result, &block)
        case result
        when Tensor then yield result
        when Array then result.map { |item| map_tensors(item, &block) }
        end
      end

      # A result with nested Arrays in place of each {Tensor}.
      def plain(result) = map_tensors(result, &:to_a)

      private

      def look_up(name, graph, role)
        tensor = graph.tensor_named(name)
        raise TensorStream::ValueError, "#{role} names #{name}, which is not in the graph" unless tensor

        tensor
      end

      def only_tensors?(value, depth = 0)
        items = value.is_a?(Hash) ? value.values : value
        return value.is_a?(TensorStream::Tensor) unless items.is_a?(Array)
        return true if depth > MAX_DEPTH # `flatten` will report it.

        items.all? { |item| only_tensors?(item, depth + 1) }
      end
    end
  end
end
