# frozen_string_literal: true

module TensorStreamRs
  # Graphs as YAML and as TensorFlow's text format.
  # @api private
  module GraphFiles
    # One node as plain data. Whatever TensorStream itself can write is written just as it does.
    module Records
      REFERENCE = :__tensor
      UNSAVED = %i[internal_name source __graph].freeze

      # A {Tensor} among its options stays one.
      def self.write(node)
        attrs = {}
        node.options.each { |key, value| attrs[key.to_sym] = plain(value) unless value.nil? || UNSAVED.include?(key) }
        details = (node.operation == :variable_v2) ? variable_details(node) : {}
        {
          op: node.operation.to_s,
          name: node.name.to_s,
          data_type: node.data_type,
          inputs: input_names(node),
          **details,
          attrs:
        }
      end

      def self.plain(value)
        case value
        when nil, true, false, Integer, Float, String, Symbol then value
        when Tensor then value
        when Array then plain_items(value)
        when Hash then value.transform_values { |item| plain(item) }
        when Numeric then Float(value)
        when TensorStream::TensorShape then plain(value.shape)
        when TensorStream::Tensor then {REFERENCE => value.op.name}
        else value.respond_to?(:to_ruby) ? value.to_ruby : raise(TensorStream::ValueError, "cannot save an option of class #{value.class}")
        end
      end

      # Tables of numbers skip the walk. Psych would write a shape that is used twice with an alias, unless it is copied.
      def self.plain_items(array)
        return array if array.all?(Float)

        array.all?(Integer) ? array.dup : array.map { |item| plain(item) }
      end

      # Replaces each reference with the node that the block gives for its name.
      def self.resolve(value, &node_named)
        case value
        when Array then value.all?(Numeric) ? value : value.map { |item| resolve(item, &node_named) }
        when Hash then value.key?(REFERENCE) ? yield(value[REFERENCE]) : value.transform_values { |item| resolve(item, &node_named) }
        else value
        end
      end

      def self.input_names(node)
        inputs = node.inputs
        inputs = inputs.flatten.grep(TensorStream::Tensor) if node.operation == :flow_group
        inputs.map { |input| input&.op&.name }
      end

      # What TensorStream's files leave out. Without `trainable`, training a loaded model would change its fixed variables.
      def self.variable_details(node)
        variable = node.graph.variable_names[node.options[:var_name]]
        details = {}
        details[:shape] = node.shape.shape if node.shape.ndims&.positive? && !initialized_alike?(node)
        details[:trainable] = false if variable && !variable.trainable?
        details
      end

      # Whether a reader will learn the variable's shape from its initializer.
      def self.initialized_alike?(variable)
        shape = variable.graph.readers.initial_value(variable.options[:var_name])&.shape
        shape.instance_of?(TensorStream::TensorShape) && shape.shape == variable.shape.shape
      end
      private_class_method :plain_items, :input_names, :variable_details, :initialized_alike?
    end
  end
end
