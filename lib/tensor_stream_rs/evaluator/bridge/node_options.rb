# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # Chooses the options that the engine gets with a node. A node's own record has those {for_result} and those
    # {for_op}; a helper record has only those {for_helper}.
    # @api private
    module NodeOptions
      # The engine has no use for these, or gets them in another form. It would refuse an option that it did not read.
      NOT_SENT = %i[
        name internal_name internal __graph source use_locking value shape size pred seed data var_name variables
        unless_initialized listed
      ].to_set.freeze
      # These may be tensors, which the engine gets as further inputs.
      MAY_BE_TENSORS = %i[axis dimension keepdims reverse minval maxval mean stddev].freeze
      ANY_LENGTH = -1

      class << self
        # The node's declared type, and the loop that it is in.
        def for_helper(node)
          {declared: node.data_type, frame: node.options[:frame]}
        end

        # Those {for_helper}, whether a breakpoint watches the node, and the shape that a feed for it must have.
        def for_result(node)
          options = for_helper(node)
          options[:observed] = true if node.breakpoint
          shape = feed_shape(node)
          options[:feed_shape] = shape if shape
          options
        end

        # The settings that the op itself reads, such as an axis.
        # @param tensor_options [Hash] the options that are {tensor_valued}
        def for_op(node, tensor_options)
          options = plain_valued(node, tensor_options)
          options[:tensor_options] = tensor_options.keys if tensor_options.any?
          options[:shape] = initializer_shape(node) if node.inputs.first.nil?
          options[:sample_type] = node.inputs.first&.data_type if node.operation == :encode_png
          options.merge!(Seeds.options(node)) if Traits[node.operation.to_sym].random
          options
        end

        # The options whose values are computed by other nodes.
        def tensor_valued(node)
          node.options.select { |key, value| MAY_BE_TENSORS.include?(key) && holds_tensor?(value) }
        end

        def holds_tensor?(value)
          return value.flatten.any?(TensorStream::Tensor) if value.is_a?(Array)

          value.is_a?(TensorStream::Tensor)
        end

        private

        def plain_valued(node, tensor_options)
          is_loop = node.operation == :while_loop
          options = {}
          node.options.each do |key, value|
            next if value.nil? || tensor_options.key?(key) || !key.is_a?(Symbol)

            left_out = is_loop ? key == :name : NOT_SENT.include?(key)
            next if left_out

            # A loop's `variables` are its loop variables. To the engine, that word means stored ones.
            key = :carried if key == :variables
            value = value.op.const_value if value.is_a?(TensorStream::Tensor) && value.op.operation == :const
            options[key] = value
          end
          options
        end

        def feed_shape(node)
          traits = Traits[node.operation.to_sym]
          return if traits.variable == :read || traits.group

          dims = node.shape&.shape
          return unless dims.is_a?(Array)

          dims.map { |length| length.is_a?(Integer) ? length : ANY_LENGTH }
        end

        # An initializer has no shape input. Its variable writes the shape into it later.
        def initializer_shape(node)
          shape = node.options[:shape] || node.shape
          shape.is_a?(TensorStream::TensorShape) ? shape.shape : shape
        end
      end
    end
  end
end
