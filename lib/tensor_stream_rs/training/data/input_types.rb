# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Chooses the type in which a net takes each input, from what the net does with it.
    #
    # Integers that it only turns into floats are float32, so that it takes fractions later too. Other narrow integers
    # are widened, so that `pixels - 128` does not wrap.
    class InputTypes
      WIDER = {int8: :int32, uint8: :int32, int16: :int32, uint16: :int32, uint32: :int64}.freeze
      KINDS = Layers::Operations
      # These rearrange their first input, and compute nothing.
      MOVES = (KINDS::IDENTITIES + KINDS::RESHAPES + KINDS::SELECTIONS + %i[transpose reverse]).freeze
      # On integers that were narrow, these are exact in float32 too.
      EXACT = %i[add sub negate].freeze
      # With a float operand, these give the same for an integer as for its float.
      PROMOTING = %i[cast add sub mul div real_div].freeze

      def self.widened(dtype) = WIDER.fetch(dtype, dtype)

      def initialize(net, table)
        @net = net
        @table = table
      end

      # @return [Array<Column>] the table's columns, with those types
      def choose
        Training.in_new_graph do
          traces = trace_widened
          index_readers(TF.get_default_graph)
          IntegerDivision.new(@readers).check(traces.flat_map(&:placeholders).map(&:op))
          @table.columns.each_with_index.map do |column, index|
            placeholders = traces.map { |trace| trace.placeholders.fetch(index).op }
            column.as(type_of(column.dtype, placeholders))
          end
        end
      end

      private

      # A net may use an integer input only in training, so it is traced in both modes.
      def trace_widened
        columns = @table.columns.map { |column| column.as(InputTypes.widened(column.dtype)) }
        has_integers = columns.any? { |column| Training.integer?(column.dtype) }
        modes = has_integers ? [false, true] : [false]
        modes.map { |training| Trace.new(@net, columns, @table.shapes, training:) }
      end

      # Notes which nodes read each node.
      def index_readers(graph)
        @readers = Hash.new { |all, node| all[node] = [] }
        @readers.compare_by_identity
        graph.nodes.each_value do |node|
          KINDS.inputs(node).each { |input| @readers[input] << node }
        end
      end

      def type_of(given, placeholders)
        return given unless Training.integer?(given)
        return given if scaled_by_type?(placeholders)

        return :float32 if only_made_floats?(placeholders, narrow: WIDER[given] == :int32)

        InputTypes.widened(given)
      end

      # `convert_image_dtype` divides by the largest value of its input's type, so that type must stay.
      def scaled_by_type?(placeholders)
        reached = integer_descendants(placeholders)
        reached.any? { |node| @readers[node].any? { |reader| reader.name.include?("convert_image_dtype") } }
      end

      def only_made_floats?(placeholders, narrow:)
        reached = integer_descendants(placeholders)
        uses = reached.flat_map { |node| @readers[node].map { |reader| use_of(node, reader, narrow) } }
        uses.include?(:float) && !uses.include?(:integer)
      end

      # How a reader uses an integer node: as a `:float`, as an `:integer`, or in a `:neutral` way that suits both.
      def use_of(node, reader, narrow)
        operation = reader.operation
        return :neutral if %i[shape size rank].include?(operation)
        return :neutral if only_moves?(reader, node)
        return :float if PROMOTING.include?(operation) && reader.data_type == :float32
        return :neutral if narrow && EXACT.include?(operation)

        :integer
      end

      # A move's later inputs are indices or shapes, which must stay integers.
      def only_moves?(reader, node)
        MOVES.include?(reader.operation) && KINDS.inputs(reader).drop(1).none? { |input| input.equal?(node) }
      end

      # The placeholders, and the integer nodes that are computed from their values.
      def integer_descendants(placeholders)
        reached = Set.new.compare_by_identity
        pending = placeholders.dup
        while (node = pending.pop)
          next unless reached.add?(node)

          followers = @readers[node].reject { |reader| KINDS::SHAPE_READERS.include?(reader.operation) }
          pending.concat(followers.select { |reader| Training.integer?(reader.data_type) })
        end
        reached
      end
    end
  end
end
