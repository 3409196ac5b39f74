# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The inputs and outputs of a decoder that are caches of keys or values. They are told by the names that Optimum and
    # onnxruntime-genai give them, such as "past_key_values.0.key" and "present.0.key".
    class CachePorts
      # An input, and the output that is fed to it for the next token.
      Pair = Struct.new(:past, :present)

      PAST_PREFIX = /\Apast(_key_values)?/
      PRESENT_PREFIXES = %w[present present_key_values].freeze
      # The keys and values of an encoder's states are computed once, with the prompt.
      ENCODER_NAME = /encoder|cross/
      MASK_NAMES = %w[decoder_attention_mask attention_mask].freeze
      POSITIONS_AXIS = 2

      # @return [Hash{String => Pair}] those that gain a position with each token, by the input's name
      attr_reader :growing

      # @return [Hash{String => Pair}] the others
      attr_reader :fixed

      # @param inputs [Array<Port>]
      # @param outputs [Array<Port>]
      def initialize(inputs, outputs)
        @growing = {}
        @fixed = {}
        inputs.each do |past|
          present = present_for(past, outputs) if cache?(past)
          next unless present

          pairs = ENCODER_NAME.match?(past.name) ? @fixed : @growing
          pairs[past.name] = Pair.new(past, present)
        end
        @mask = (MASK_NAMES & inputs.select { |port| port.shape&.size == 2 }.map(&:name)).first
      end

      # @return [Integer, nil] the axis along which what is fed for an input grows with each token
      def growing_axis(name)
        return 0 if growing.key?(name)

        1 if name == @mask && growing.any?
      end

      # The engine's errors show a cache position-major, and name no input. This names the likely culprit,
      # though the layers of some models do differ.
      # @param feeds [Hash{String => Object}] those of a run that failed
      # @return [String, nil] nil if the growing caches all have one shape
      def describe_odd_shape(feeds)
        # What is fed is already position-major.
        shapes = feeds.slice(*growing.keys).transform_values { |stored| Inputs.present(stored).shape }
        usual, = shapes.values.tally.max_by { |_shape, count| count }
        name, odd = shapes.find { |_name, shape| shape != usual }
        "#{name} has the shape #{odd}, and #{shapes.key(usual)} has #{usual}" if name && usual
      end

      private

      # [batch, heads, positions, width], with any number of positions.
      def cache?(port)
        shape = port.shape
        return false unless shape && shape.size == 4 && !shape[POSITIONS_AXIS].is_a?(Integer)

        %i[float32 float16].include?(port.type) && port.name.valid_encoding? && PAST_PREFIX.match?(port.name)
      end

      def present_for(past, outputs)
        names = PRESENT_PREFIXES.map { |prefix| past.name.sub(PAST_PREFIX, prefix) }
        outputs.find { |port| names.include?(port.name) }
      end
    end
  end
end
