# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # How the tensors of a loop's state, sequences or results are nested in Arrays, like TensorFlow's `tf.nest`.
      # The loop's node has only the leaves, so a Nest flattens values on their way in, and packs them on their way out.
      #
      # An Array that can be one literal tensor, such as `[1, 2]`, is a leaf. One that holds a tensor at any depth, or
      # is ragged, or mixes kinds, is a list of parts: `[x, [1, 2]]` has the two leaves `x` and `[1, 2]`.
      # @api private
      class Nest
        BOOLEAN = ->(item) { true.equal?(item) || false.equal?(item) }
        LITERAL_KINDS = [Numeric, String, BOOLEAN].freeze

        # @return [Array] the tensors and literals, in order
        attr_reader :leaves

        class << self
          def of(value)
            return list(value) if value.is_a?(Array) && several_tensors?(value)

            new(nil, [value])
          end

          # A nest with a child for each of `values`, even if they could be one literal.
          def list(values)
            children = values.map { |value| of(value) }
            new(children, children.flat_map(&:leaves))
          end

          private

          def several_tensors?(array)
            items = Literals.leaves(array)
            return true if items.any?(TensorStream::Tensor)
            return !rectangular?(array) if LITERAL_KINDS.any? { |kind| items.all?(kind) }

            # The kinds are mixed. If some item is no literal at all, the Array stays whole, for conversion to refuse.
            literal_count = LITERAL_KINDS.sum { |kind| items.grep(kind).size }
            literal_count == items.size
          end

          def rectangular?(rows)
            return true if rows.none?(Array)
            return false unless rows.all?(Array) && rows.uniq { |row| row.size }.one?

            rectangular?(rows.flatten(1))
          end
        end

        # @param children [Array<Nest>, nil] nil for a leaf
        def initialize(children, leaves)
          @children = children
          @leaves = leaves
        end

        # Nests `tensors`, one for each leaf, in the same way.
        def pack(tensors) = pack_from(tensors.dup)

        # The leaves of what a loop's body gave, which must be nested as this is.
        # @yieldparam problem [String] how its nesting differs; the block must raise
        def flatten(results, &refuse)
          children = @children
          return [results] unless children

          results = [results] if outer_array_omitted?(results, children)
          yield "its body gives #{results.size} values, not #{children.size}" unless results.size == children.size
          flatten_children(children, results, "", &refuse)
        end

        protected

        def leaf? = @children.nil?

        # Takes a tensor off the front of `queue` for each leaf.
        def pack_from(queue)
          children = @children
          return queue.shift unless children

          children.map { |child| child.pack_from(queue) }
        end

        # @param path [String] where this part is in the state, such as "[1][0]"
        def flatten_part(result, path, &refuse)
          children = @children
          return [result] unless children

          unless result.is_a?(Array) && result.size == children.size
            given = result.is_a?(Array) ? "one of #{result.size}" : "no Array"
            yield "its state at #{path} is an Array of #{children.size}, but its body gives #{given}"
          end
          flatten_children(children, result, path, &refuse)
        end

        private

        def flatten_children(children, results, path, &refuse)
          children.each_with_index.flat_map do |child, position|
            child.flatten_part(results[position], "#{path}[#{position}]", &refuse)
          end
        end

        # A body with one result may give `x` for `[x]`, and `[c, h]` for `[[c, h]]`.
        def outer_array_omitted?(results, children)
          return true unless results.is_a?(Array)

          children.one? && !children[0].leaf? && results.size > 1
        end
      end
    end
  end
end
