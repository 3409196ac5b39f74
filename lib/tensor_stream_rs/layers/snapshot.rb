# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # Copies the layers inside a layer, for `dup`. One that is used in two places is copied once, and stays shared.
    # @api private
    class Snapshot
      # Replaces the layers in the instance variables of `copy`, which are still those of `original`.
      # Copying an inner layer comes back here through its `dup`, and joins the snapshot that is under way.
      def self.fill(copy, original)
        outer = Thread.current[:tensor_stream_rs_snapshot]
        snapshot = outer || new
        Thread.current[:tensor_stream_rs_snapshot] = snapshot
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
        when Array then copied_array(value)
        when Method then copied_method(value)
        else value
        end
      end

      def copied_array(array)
        return array if Tree.plain_data?(array)

        array.map { |item| copied(item) }
      end

      # A layer's method is bound to that layer's copy.
      def copied_method(method)
        return method unless method.receiver.is_a?(Layer)

        copied(method.receiver).method(method.name)
      end
    end
  end
end
