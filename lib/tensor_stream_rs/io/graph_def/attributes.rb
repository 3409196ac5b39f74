# frozen_string_literal: true

module TensorStreamRs
  module GraphDef
    # Turns a node's attributes into Ruby values.
    module Attributes
      class << self
        # An attribute should have one field. TensorStream 1.0.9 puts the value's `to_s` before the real one.
        # @param exact [Boolean] as for {Tensors.read}
        def read(key, message, exact:)
          kind, field = message.to_a.last
          return Unknown.new("the kind of the attribute #{key}") unless kind

          (kind == :tensor) ? Tensors.read(field, exact:) : value(kind, field)
        end

        # @return [Array<Integer, nil>, nil] with nil for an unknown length; nil for an unknown rank
        def shape(message)
          return unless message.fetch(:unknown_rank, 0).zero?

          lengths = message.fetch(:dim, []).map { |dim| dim.fetch(:size, 0) }
          raise FormatError, "a shape has a length beyond 64 bits" if lengths.any? { |length| length.bit_length > 63 }

          Inference::Dims.from(lengths)
        end

        private

        def value(kind, field)
          case kind
          when :s then GraphDef.text(field)
          when :sym then GraphDef.text(field).to_sym
          when :b then field != 0
          when :type, :dtype then Types.dtype(field)
          when :shape then shape(field)
          when :list then list(field)
          else field
          end
        end

        def list(message)
          kind, items = message.to_a.last
          kind ? items.to_a.map { |item| value(kind, item) } : []
        end
      end
    end
  end
end
