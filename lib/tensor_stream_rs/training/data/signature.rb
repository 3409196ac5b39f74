# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The inputs that a net takes: their keys, types and ranks. Their lengths are the net's to refuse.
    class Signature
      # `shape` is that of a row of the data that it was made from.
      Input = Struct.new(:column, :shape)

      attr_reader :inputs

      # @param table [Table] whose columns already have the types that the graph takes
      def self.of(table)
        inputs = table.to_h.map { |column, tensor| Input.new(column, tensor.shape.drop(1)) }
        new(inputs)
      end

      # The signature of a table's inputs, in the types that suit the net.
      def self.infer(net, table)
        columns = InputTypes.new(net, table).choose
        of(Table.new(columns, table.tensors))
      end

      def self.parse(records)
        inputs = records.map do |record|
          key = record[:symbol] ? record[:key].to_sym : record[:key]
          Input.new(Column.new(:x, key, record[:dtype].to_sym), record[:shape])
        end
        new(inputs)
      end

      def initialize(inputs)
        @inputs = inputs
      end

      def dump
        inputs.map do |input|
          key = input.column.key
          {key:, symbol: key.is_a?(Symbol), dtype: input.column.dtype, shape: input.shape}
        end
      end

      # One made-up row. Ones with a last zero suit ids, masks and lengths alike.
      def example(shapes = inputs.map(&:shape))
        columns = inputs.map(&:column)
        tensors = columns.each_with_index.map do |column, position|
          shape = [1] + shapes.fetch(position)
          ones = [shape.reduce(1, :*) - 1, 1].max
          values = Tensor.new(shape:) do |index|
            next (index % 7 + 1) / 8.0 if Training.float?(column.dtype)

            (index < ones) ? 1 : 0
          end
          values.cast(column.dtype)
        end
        Table.new(columns, tensors)
      end

      # @param given [Hash{Column => Tensor}]
      # @param optional [Array<String>] keys that may come and go
      # @return [Hash{Column => Tensor}] the same tensors, in its order and under its columns. Optional ones that it
      #   has not seen come last, with narrow integer types widened.
      def conform(given, optional)
        check_keys(given.keys, optional)
        unmatched = given.dup
        matched = inputs.each_with_object({}) do |input, tensors|
          column = given.keys.find { |own| own.key.to_s == input.column.key.to_s }
          next unless column

          tensors[input.column] = checked(input, given.fetch(column))
          unmatched.delete(column)
        end
        matched.merge(unmatched.transform_keys { |column| column.as(InputTypes.widened(column.dtype)) })
      end

      private

      # A key is nil if x is one tensor, and not a Hash.
      def check_keys(columns, optional)
        ours = inputs.map { |input| input.column.key }
        theirs = columns.map(&:key)
        # Only a Hash can lack a key.
        check_none_missing(ours, theirs, optional) if theirs.first

        same_form = ours.first.nil? == theirs.first.nil?
        unknown = theirs.map(&:to_s) - ours.map(&:to_s) - optional
        return if same_form && unknown.empty?

        Training.refuse("x has #{describe(theirs)}, but the net was fitted on #{describe(ours)}")
      end

      def check_none_missing(ours, theirs, optional)
        excused = theirs.map(&:to_s) + optional
        missing = ours.find { |key| !excused.include?(key.to_s) }
        return unless missing

        Training.refuse("x has no #{missing.inspect}, which the net reads; it has #{theirs.map(&:inspect).join(", ")}")
      end

      def describe(keys) = keys.first.nil? ? "one tensor" : "the keys #{keys.map(&:inspect).join(", ")}"

      def checked(input, tensor)
        column = input.column
        unless tensor.rank == input.shape.size + 1
          Training.refuse("#{column} has rows of shape #{tensor.shape.drop(1)}, " \
            "but the net was fitted on rows of shape #{input.shape}")
        end
        return tensor if tensor.dtype == column.dtype || Training.float?(column.dtype)

        survives_cast = tensor.cast(column.dtype).cast(:float64) == tensor.cast(:float64)
        return tensor if survives_cast

        Training.refuse("#{column} has values that are not #{column.dtype}, which is what the net was fitted on")
      end
    end
  end
end
