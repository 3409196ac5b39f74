# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Copies the layers inside a layer, for `dup`. One that is used in two places is copied once, and stays shared.
    # @api private
    class Snapshot
      # Replaces the layers in the instance variables of `copy`, which are still those of `original`.
      def self.fill(copy, original)
        outer = Thread.current[:tensor_stream_rs_snapshot]
        snapshot = Thread.current[:tensor_stream_rs_snapshot] = outer || new
        snapshot.fill(copy, original)
      ensure
        Thread.current[:tensor_stream_rs_snapshot] = outer
      end

      def initialize
        @copies = {}.compare_by_identity
      end

      def fill(copy, original)
        @copies[original] = copy
        copy.instance_variables.each do |name|
          copy.instance_variable_set(name, copied(copy.instance_variable_get(name)))
        end
      end

      private

      def copied(value)
        case value
        when Layer, Weight then @copies[value] ||= value.dup
        when Hash then value.dup.transform_values! { |item| copied(item) }
        when Array then Tree.plain_data?(value) ? value : value.map { |item| copied(item) }
        when Method then value.receiver.is_a?(Layer) ? copied(value.receiver).method(value.name) : value
        else value
        end
      end
    end
  end
end
