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
          def of(value, depth: Float::INFINITY)
            several = depth.positive? && value.is_a?(Array) && several?(value)
            several ? list(value, depth: depth) : new(nil, [value])
          end

          # The items of `values`, whatever they are.
          def list(values, depth: Float::INFINITY)
            items = values.map { |item| of(item, depth: depth - 1) }
            new(items, items.flat_map(&:leaves))
          end

          # With every inner Array as one tensor, and `value` too unless one of its own items is a tensor.
          def shallow(value) = of(value, depth: (value.is_a?(Array) && value.any?(TensorStream::Tensor)) ? 1 : 0)

          # For sequences and mapped results, which have no body to show what was meant.
          # @param count [Integer, nil] how many tensors there should be, if that is known
          def of_data(value, count: nil)
            nested, flat = of(value), shallow(value)
            if count ? count == flat.leaves.size : matrix?(value)
              flat
            else
              nested
            end
          end

          private

          # Plain values cannot be one tensor if they are ragged, or of more than one kind.
          def several?(array)
            items = Literals.leaves(array)
            return true if items.any?(TensorStream::Tensor)
            return !rectangular?(array) if KINDS.any? { |kind| items.all?(kind) }

            KINDS.sum { |kind| items.grep(kind).size } == items.size
          end

          # Whether `value` spells out a matrix, or a tensor of higher rank, in scalars of one type.
          def matrix?(value)
            return false unless value.is_a?(Array) && value.all?(Array) && rectangular?(value)

            tensors = value.flatten.grep(TensorStream::Tensor)
            tensors.any? && tensors.all? { |item| item.shape&.ndims.eql?(0) && Inference::Types.same?(item.data_type, tensors[0].data_type) }
          end

          def rectangular?(rows) = rows.none?(Array) || (rows.all?(Array) && rows.map(&:size).uniq.one? && rectangular?(rows.flatten(1)))
        end

        # @param items [Array<Nest>, nil] nil for a leaf
        def initialize(items, leaves)
          @items = items
          @leaves = leaves
        end

        def same?(other) = outline == other.outline

        # Nests `tensors` in the same way.
        # @param axis [Integer] along which an inner Array stacks, should it be used as one tensor
        def pack(tensors, axis: 0)
          packed = take(tensors.dup, axis)
          (packed.is_a?(Parts) && @items&.any? { |item| item.outline.nil? }) ? packed.to_a : packed
        end

        # The leaves of what a body gave. Where there is only one item, it need not be in an Array.
        # @yieldparam problem [String] how it is nested otherwise; the block must raise
        def flatten(results, &refuse)
          items = @items or return [results]
          bare = !results.is_a?(Array) || (items.one? && items[0].outline && results.size > 1)
          results = [results] if bare
          yield "its body gives #{results.size} values, not #{items.size}" unless results.size == items.size
          items.zip(results).each_with_index.flat_map { |(item, result), position| item.match(result, "[#{position}]", &refuse) }
        end

        protected

        def outline = @items&.map { |item| item.outline }

        def take(tensors, axis)
          items = @items
          items ? Parts.new(items.map { |item| item.take(tensors, axis) }, axis) : tensors.shift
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
