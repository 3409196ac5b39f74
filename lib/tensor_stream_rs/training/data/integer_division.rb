# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Finds a `/` that rounds an input's values down before they are used as floats, as `pixels / 255` does if the
    # pixels are integers. Quotients that stay integers, such as ids, and arithmetic on shapes are meant.
    class IntegerDivision
      KINDS = Layers::Operations
      # The result is made of the values of all their inputs.
      COMBINING = (KINDS::ELEMENTWISE + %i[case concat conv2d mat_mul stack]).freeze
      # The result is made of the values of their first input. The others are indices, axes or shapes.
      CARRYING = (
        KINDS::IDENTITIES + KINDS::RESHAPES + KINDS::SELECTIONS +
        %i[broadcast_to cumsum mean pad prod reduce_max reduce_min reverse split sum tile transpose unstack]
      ).freeze

      # @param readers [Hash] for each node, those that read it
      def initialize(readers)
        @readers = readers
      end

      # @param placeholders [Array] the nodes of the inputs
      def check(placeholders)
        from_inputs = Layers::Operations.reach(placeholders) { |node| readers_of_elements(node) }
        quotients = from_inputs.select { |node| floors?(node) }
        integers = Layers::Operations.reach(quotients) do |node|
          readers_of_values(node).select { |reader| integer?(reader) }
        end
        uses = integers.flat_map { |node| readers_of_values(node) }
        return if uses.none? { |reader| Training.float?(reader.data_type) }

        Training.refuse("the net divides integers from x with /, which rounds down, and then uses the result as " \
          "floats; divide by a Float, as in x / 255.0, or cast x to :float32 first, or to round down use floor_div")
      end

      private

      def integer?(node) = Training.integer?(node.data_type)

      # `convert_image_dtype` rounds on purpose, and so does a model file.
      def floors?(node)
        return false unless node.operation == :div && integer?(node)

        !node.name.include?("convert_image_dtype") && !imported?(node)
      end

      # An import writes a quotient of integers as `(a - truncate_mod(a, b)) / b`.
      def imported?(quotient)
        dividend = KINDS.inputs(quotient).fetch(0)
        dividend.operation == :sub && KINDS.inputs(dividend).fetch(1).operation == :truncate_mod
      end

      def readers_of_elements(node)
        @readers[node].reject { |reader| KINDS::SHAPE_READERS.include?(reader.operation) }
      end

      def readers_of_values(node)
        @readers[node].select do |reader|
          next true if COMBINING.include?(reader.operation)

          CARRYING.include?(reader.operation) && KINDS.inputs(reader).first.equal?(node)
        end
      end
    end
  end
end
