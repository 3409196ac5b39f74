# frozen_string_literal: true

module TensorStreamRs
  # Graphs as TensorStream's YAML.
  # @api private
  module GraphFiles
    # A record is one node as plain data: `{op:, name:, data_type:, inputs:, attrs:}`, where `inputs` are names and
    # `attrs` its options. Whatever TensorStream itself can write is written just as it does.
    module Records
      # An option that is a node is written as `{REFERENCE => its name}`.
      REFERENCE = :__tensor
      UNSAVED_OPTIONS = %i[internal_name source __graph].freeze

      class << self
        # A {Tensor} among its options stays one.
        def write(node)
          record = {op: node.operation.to_s, name: node.name.to_s, data_type: node.data_type} #: record
          record[:inputs] = input_names(node)
          add_variable_details(record, node) if node.operation == :variable_v2
          record[:attrs] = attrs(node)
          record
        end

        # Replaces each reference in `value` with the node that the block gives for its name.
        def resolve(value, &node_named)
          case value
          when Array
            return value if value.all?(Numeric)

            value.map { |item| resolve(item, &node_named) }
          when Hash
            return yield(value[REFERENCE]) if value.key?(REFERENCE)

            value.transform_values { |item| resolve(item, &node_named) }
          else value
          end
        end

        private

        # A group's inputs may be nested Arrays.
        def input_names(node)
          inputs = node.inputs
          inputs = inputs.flatten.grep(TensorStream::Tensor) if node.operation == :flow_group
          inputs.map { |input| input&.op&.name }
        end

        def attrs(node)
          attrs = {}
          node.options.each do |key, value|
            attrs[key.to_sym] = plain(value) unless value.nil? || UNSAVED_OPTIONS.include?(key)
          end
          attrs
        end

        def plain(value)
          case value
          when nil, true, false, Integer, Float, String, Symbol, Tensor then value
          when Array then plain_items(value)
          when Hash then value.transform_values { |item| plain(item) }
          when Numeric then Float(value)
          when TensorStream::TensorShape then plain(value.shape)
          when TensorStream::Tensor then {REFERENCE => value.op.name}
          else
            return value.to_ruby if value.respond_to?(:to_ruby)

            raise TensorStream::ValueError, "cannot save an option of class #{value.class}"
          end
        end

        # Rows of numbers may be long, so they skip the walk.
        def plain_items(array)
          return array if array.all?(Float)
          # Psych would write a shape that is used twice as an alias, unless it is copied.
          return array.dup if array.all?(Integer)

          array.map { |item| plain(item) }
        end

        # What TensorStream's files leave out. Without `trainable`, training a loaded model would change its fixed
        # variables.
        def add_variable_details(record, node)
          record[:shape] = node.shape.shape if node.shape.ndims&.positive? && !shape_in_initializer?(node)
          variable = node.graph.variable_names[node.options[:var_name]]
          record[:trainable] = false if variable && !variable.trainable?
        end

        # Whether a reader will learn the variable's shape from its initializer.
        def shape_in_initializer?(node)
          shape = node.graph.readers.initial_value(node.options[:var_name])&.shape
          shape.instance_of?(TensorStream::TensorShape) && shape.shape == node.shape.shape
        end
      end
    end
  end
end
