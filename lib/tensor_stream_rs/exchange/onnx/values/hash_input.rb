# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    module Onnx
      # An input that is a map. In the graph it is a matrix, with a row for each Hash. The op that reads it chooses the
      # columns.
      class HashInput < Value
        def initialize(port, rows)
          super(rows.dtype, rows.dims) { rows.node } # steep:ignore
          @port = port
          @rows = rows
          @is_read = false
          @columns = nil
          @blank = nil
        end

        # A column for each of `keys`. Other keys are ignored.
        # @param blank [Object] for a key that a Hash lacks
        # @return [Value]
        def vectorized(keys, blank = (dtype == :string) ? "" : 0)
          raise FormatError, "its keys do not suit those of #{@port.name}" unless keys.all?(key_class)

          start_reading
          distinct = keys.uniq
          columns = distinct.each_with_index.to_h
          @columns = columns
          @blank = blank
          rows = op(:ensure_shape, @rows, [-1, distinct.size])
          (distinct.size == keys.size) ? rows : rows.take(1, Value.from(keys.map(&columns)))
        end

        # The values of each Hash, in the order of their keys.
        # @return [Value]
        def in_key_order
          start_reading
          @rows
        end

        # @param given [Hash, Array<Hash>]
        # @return [Array<Array>, Tensor] what to feed for it
        def rows(given)
          hashes = given.is_a?(Array) ? given : [given]
          refuse "a Hash or an Array of them" unless hashes.all?(Hash)
          return Tensor.new(shape: [0, @columns&.size || 0], dtype:) if hashes.empty?

          hashes.map { |hash| values_of(hash.transform_keys { |key| checked_key(key) }) }
        end

        private

        def start_reading
          raise Unsupported, "a map that another op reads too" if @is_read

          @is_read = true
        end

        def key_class = (@port.key_type == :string) ? String : Integer

        def checked_key(key)
          key = key.name if key.is_a?(Symbol)
          refuse("#{key_class}s as keys, not #{key.inspect}") unless key.is_a?(key_class)

          key.is_a?(String) ? Utf8.from(key) : key
        end

        def values_of(hash)
          columns = @columns or return hash.sort_by(&:first).map(&:last)

          values = Array.new(columns.size, @blank)
          hash.each do |key, value|
            column = columns[key]
            next values[column] = value if column

            counts = categories(key, value).filter_map { |name| columns[name] }.tally
            counts.each { |position, count| values[position] = count }
          end
          values
        end

        # scikit-learn has a column for each text that a key took, such as "plan=pro", and counts those of a list.
        def categories(key, value)
          return [] if dtype == :string

          texts = [value].flatten.select { |item| item.is_a?(String) || item.is_a?(Symbol) }
          texts.map { |text| "#{key}=#{Utf8.from(text.to_s)}" }
        end

        def refuse(wanted) = raise(TensorStream::ValueError, "the input #{@port.name} takes #{wanted}")
      end
    end
  end
end
