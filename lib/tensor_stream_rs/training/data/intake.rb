# frozen_string_literal: true

module TensorStreamRs
  module Training
    # Turns what the user gave into a {Table}, and says what is wrong with it.
    class Intake
      # @param pad [Boolean, nil] whether ragged rows are padded; nil pads ids, if the net masks the id 0
      def initialize(net, pad)
        Training.refuse("pad must be true or false, not #{pad.inspect}") unless pad in true | false | nil
        @net = net
        @pad = pad
      end

      # @param lengths [Boolean] whether to add a column with the lengths of each ragged input
      def table(x, y = nil, sample_weights = nil, lengths: false)
        tensors = {}
        ragged = RowLengths.new
        add(tensors, ragged, :x, x)
        add(tensors, ragged, :y, y) unless y.nil?
        add(tensors, ragged, :sample_weights, sample_weights) unless sample_weights.nil?
        check_rows(tensors)
        ragged.check(masked_ids(tensors)) if ragged.any?
        tensors.merge!(ragged.of_inputs) if lengths
        Table.of(tensors)
      end

      private

      def add(tensors, ragged, side, given)
        parts = given.is_a?(Hash) ? given : {nil => given}
        Training.refuse("#{side} is an empty Hash") if parts.empty?
        repeats = parts.keys.uniq(&:to_s).size < parts.size
        Training.refuse("#{side} has a key twice, as a String and as a Symbol") if repeats

        parts.each do |key, value|
          column = Column.new(side, key, :float32)
          lengths = ragged_lengths(value)
          tensor = convert(column, value, lengths)
          tensors[column.as(tensor.dtype)] = tensor
          ragged.add(column.as(tensor.dtype), lengths) if lengths
          tensors[Column.new(:present, key, :boolean)] = presence(lengths) if lengths && side == :y
        end
      end

      # @param lengths [Array<Integer>, nil] of the rows, if they are ragged
      def convert(column, value, lengths)
        Training.refuse("it is missing") if value.nil?

        tensor = to_tensor(lengths ? padded(value, lengths) : value)
        check_paddable(column, tensor, lengths) if lengths
        checked(column, tensor)
      rescue TensorStream::ValueError => error
        row_with_nil = value.index { |row| [row].flatten.include?(nil) } if value.is_a?(Array)
        problem = row_with_nil ? "row #{row_with_nil} has a nil" : error.message
        Training.refuse("cannot use #{column}: #{problem}")
      end

      # Both share a Tensor's memory. But `Tensor.new` reports all of it to the garbage collector as new, which for a
      # data set costs a full collection.
      def to_tensor(value) = value.is_a?(Tensor) ? value.dup : Tensor.new(value)

      def checked(column, tensor)
        Training.refuse("it is one value, and not rows") if tensor.rank.zero?
        if tensor.dtype == :string && column.side != :y
          Training.refuse("it holds strings; number each category, or convert the text to numbers")
        end
        return checked_weights(tensor.cast(:float32)) if column.side == :sample_weights

        Training.float?(tensor.dtype) ? tensor.cast(:float32) : tensor
      end

      def checked_weights(weights)
        wrong = weights.reshape(-1).to_a.find { |weight| !(weight.finite? && weight >= 0) }
        Training.refuse("it has the weight #{wrong}, but weights must be finite and not negative") if wrong

        weights
      end

      def ragged_lengths(value)
        return unless value.is_a?(Array) && value.all?(Array)

        lengths = value.map(&:size)
        lengths if lengths.uniq.size > 1
      end

      # Numbers are padded with zeros, and class names with a name that occurs, so that the padding is a valid label.
      # The `:present` column keeps it from counting.
      def padded(rows, lengths)
        longest = lengths.max.to_i
        longest_row = rows.fetch(lengths.index(longest).to_i)
        filler = blank_like(longest_row.first)
        rows.map { |row| row + Array.new(longest - row.size, filler) }
      end

      def blank_like(element)
        case element
        when Array then element.map { |part| blank_like(part) }
        when String, Symbol then element
        when true, false then false
        else 0
        end
      end

      def check_paddable(column, tensor, lengths)
        return if pads?(column, tensor)

        other = lengths.index { |length| length != lengths.first }.to_i
        Training.refuse("row 0 has #{lengths.first} values, but row #{other} has #{lengths[other]}; " \
          "to pad sequences with zeros, give the Trainer pad: true, or the Embedding mask_zero: true")
      end

      def masks_zero?
        Layers::Tree.layers(@net).each_value.any? { |layer| layer.is_a?(Layers::Embedding) && layer.mask_zero? }
      end

      def masked_ids(tensors)
        return {} unless masks_zero?

        tensors.select { |column, _| column.side == :x && Training.integer?(column.dtype) }
      end

      # Unless the user has said, padding is safe only if the net masks it, and among inputs it masks only ids.
      def pads?(column, tensor)
        return @pad unless @pad.nil?

        masks_zero? && (column.side != :x || Training.integer?(tensor.dtype))
      end

      # True where a padded row has a value of its own.
      def presence(lengths)
        longest = lengths.max.to_i
        Tensor.new(lengths.map { |length| Array.new(longest) { |step| step < length } })
      end

      def check_rows(tensors)
        counts = tensors.transform_values { |tensor| tensor.shape.fetch(0) }
        first, rows = counts.first
        other, other_rows = counts.find { |_, count| count != rows }
        Training.refuse("#{first} has #{rows} rows, but #{other} has #{other_rows}") if other
        Training.refuse("#{first} has no rows") if rows == 0
      end
    end
  end
end
