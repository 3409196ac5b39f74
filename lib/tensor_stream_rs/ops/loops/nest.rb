# frozen_string_literal: true

module TensorStreamRs
  module Ops
    module Loops
      # How the tensors of a loop's state, sequences or results are nested in Arrays. The loop's node has only the leaves.
      #
      # An Array stands for its items if it holds a tensor, at any depth, or cannot be one. Any other is one literal.
      # @api private
      class Nest
        KINDS = [Numeric, String, ->(item) { true.equal?(item) || false.equal?(item) }].freeze

        # @return [Array] the tensors and literals, in order
        attr_reader :leaves

        class << self
          def of(value)
            several = value.is_a?(Array) && several?(value)
            several ? list(value) : new(nil, [value])
          end

          # The items of `values`, whatever they are.
          def list(values)
            items = values.map { |item| of(item) }
            new(items, items.flat_map(&:leaves))
          end

          private

          # Plain values cannot be one tensor if they are ragged, or of more than one kind.
          def several?(array)
            items = Literals.leaves(array)
            return true if items.any?(TensorStream::Tensor)
            return !rectangular?(array) if KINDS.any? { |kind| items.all?(kind) }

            KINDS.sum { |kind| items.grep(kind).size } == items.size
          end

          def rectangular?(rows) = rows.none?(Array) || (rows.all?(Array) && rows.map(&:size).uniq.one? && rectangular?(rows.flatten(1)))
        end

        # @param items [Array<Nest>, nil] nil for a leaf
        def initialize(items, leaves)
          @items = items
          @leaves = leaves
        end

        # Nests `tensors` in the same way.
        def pack(tensors) = take(tensors.dup)

        # The leaves of what a body gave. Where there is only one item, it need not be in an Array.
        # @yieldparam problem [String] how it is nested otherwise; the block must raise
        def flatten(results, &refuse)
          items = @items or return [results]
          bare = !results.is_a?(Array) || (items.one? && !items[0].leaf? && results.size > 1)
          results = [results] if bare
          yield "its body gives #{results.size} values, not #{items.size}" unless results.size == items.size
          items.zip(results).each_with_index.flat_map { |(item, result), position| item.match(result, "[#{position}]", &refuse) }
        end

        protected

        def leaf? = @items.nil?

        def take(tensors)
          items = @items
          items ? items.map { |item| item.take(tensors) } : tensors.shift
        end

        def match(result, path, &refuse)
          items = @items or return [result]
          unless result.is_a?(Array) && result.size == items.size
            yield "its state at #{path} is an Array of #{items.size}, but its body gives #{result.is_a?(Array) ? "one of #{result.size}" : "no Array"}"
          end
          items.zip(result).each_with_index.flat_map { |(item, part), position| item.match(part, "#{path}[#{position}]", &refuse) }
        end
      end
    end
  end
end
