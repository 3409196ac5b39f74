# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The values of an imported model, by name.
    class Results
      # Keeping a larger constant that no node uses would hold weights twice: as the file had them, and as they were folded.
      LARGEST_SPARE = 4096

      def initialize(body, values)
        @outputs = body.outputs.to_h { |port| [port.name, values.fetch(port.name).node] }
        @values = values.reject { |_, value| spare?(held(value)) }
        values.each_value { |value| held(value).origin = nil }
        @lock = Mutex.new
      end

      # @return [TensorStream::Tensor]
      def [](name)
        value = @values[name.to_s] || @values[name.to_s.delete_suffix(":0")]
        unless value
          raise TensorStream::ValueError, "the model has no value named #{name.inspect}; its outputs are #{@outputs.keys.join(", ")}"
        end

        value.built? ? value.node : @lock.synchronize { value.node }
      end

      # The outputs, in a Hash that also gives any inner value.
      def to_h = @outputs.dup.tap { |outputs| outputs.default_proc = ->(_, name) { self[name] } }

      private

      def held(value) = value.is_a?(Unrounded) ? value.source : value

      def spare?(value) = value.constant && !value.built? && value.constant.size > LARGEST_SPARE
    end
  end
end
