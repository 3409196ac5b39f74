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

      def table(x, y = nil, sample_weights = nil)
        tensors = {}
        add(tensors, :x, x)
        add(tensors, :y, y) unless y.nil?
        add(tensors, :sample_weights, sample_weights) unless sample_weights.nil?
        check_rows(tensors)
        Table.of(tensors)
      end

      private

      def add(tensors, side, given)
        Training.refuse("#{side} is an empty Hash") if given.is_a?(Hash) && given.empty?
        parts = given.is_a?(Hash) ? given : {nil => given}
        Training.refuse("#{side} has a key twice, as a String and as a Symbol") if parts.keys.uniq(&:to_s).size < parts.size
        parts.each do |key, value|
          column = Column.new(side, key, :float32)
          tensor, lengths = convert(column, value)
          tensors[column.as(tensor.dtype)] = tensor
          tensors[Column.new(:present, key, :boolean)] = presence(lengths) if lengths && side == :y
        end
      end

      # @return [Array] the tensor, and the rows' own lengths if it had to pad them
      def convert(column, value)
        Training.refuse("it is missing") if value.nil?
        lengths = ragged_lengths(value)
        tensor = Tensor.new(lengths ? padded(value, lengths) : value)
        check_paddable(column, tensor, lengths) if lengths
        [checked(column, tensor), lengths]
      rescue TensorStream::ValueError => error
        blank = value.index { |row| [row].flatten.include?(nil) } if value.is_a?(Array)
        Training.refuse("cannot use #{column}: #{blank ? "row #{blank} has a nil" : error.message}")
      end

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
        wrong ? Training.refuse("it has the weight #{wrong}, but weights must be finite and not negative") : weights
      end

      def ragged_lengths(value)
        return unless value.is_a?(Array) && value.all?(Array)

        lengths = value.map(&:size)
        lengths if lengths.uniq.size > 1
      end

      # The filler for labels is one of them, so that it is valid. The marks of their presence keep it from counting.
      def padded(rows, lengths)
        longest = lengths.max.to_i
        filler = blank_like(rows.fetch(lengths.index(longest).to_i).first)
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
        return if @pad || (@pad.nil? && masks_zero? && (column.side != :x || Training.integer?(tensor.dtype)))

        other = lengths.index { |length| length != lengths.first }.to_i
        Training.refuse("row 0 has #{lengths.first} values, but row #{other} has #{lengths[other]}; " \
          "to pad sequences with zeros, give the Trainer pad: true, or the Embedding mask_zero: true")
      end

      def masks_zero? = Layers::Tree.layers(@net).each_value.any? { |layer| layer.is_a?(Layers::Embedding) && layer.mask_zero? }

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
