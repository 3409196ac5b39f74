# frozen_string_literal: true

module TensorStreamRs
  class Bridge
    # The options that the engine gets with a node.
    # @api private
    module NodeOptions
      # The engine has no use for these, or gets them in another form. It would refuse an option that it did not read.
      NOT_SENT = %i[
        name internal_name internal __graph source use_locking value shape size pred seed data var_name variables
        unless_initialized listed
      ].to_set.freeze
      # These may be tensors, which the engine gets as further inputs.
      MAY_BE_TENSORS = %i[axis dimension keepdims reverse minval maxval mean stddev].freeze

      class << self
        # For a helper record: the type of the node that it serves, and the loop that this is in.
        def for_helper(node) = {declared: node.data_type, frame: node.options[:frame]}

        # For the record that gives the node's value: also whether a breakpoint watches it, and the shape of a feed.
        def for_result(node)
          options = for_helper(node)
          options[:observed] = true if node.breakpoint
          shape = feed_shape(node)
          options[:feed_shape] = shape if shape
          options
        end

        # What the op itself reads.
        # @param tensors [Hash] the options that are {tensor_valued}
        def for_op(node, tensors)
          options = plain(node, tensors)
          options[:tensor_options] = tensors.keys if tensors.any?
          options[:shape] = generated_shape(node) if node.inputs.first.nil?
          options[:sample_type] = node.inputs.first&.data_type if node.operation == :encode_png
          options.merge!(Seeds.options(node)) if Traits[node.operation.to_sym].random
          options
        end

        def tensor_valued(node)
          node.options.select { |key, value| MAY_BE_TENSORS.include?(key) && holds_tensor?(value) }
        end

        def holds_tensor?(value)
          value.is_a?(Array) ? value.flatten.any?(TensorStream::Tensor) : value.is_a?(TensorStream::Tensor)
        end

        private

        def plain(node, tensors)
          is_loop = node.operation == :while_loop
          options = {}
          node.options.each do |key, value|
            next if value.nil? || tensors.key?(key) || !key.is_a?(Symbol)
            next if is_loop ? key == :name : NOT_SENT.include?(key)

            value = value.op.const_value if value.is_a?(TensorStream::Tensor) && value.op.operation == :const
            # A loop's `variables` are its loop variables. To the engine, that word means stored ones.
            options[(key == :variables) ? :carried : key] = value
          end
          options
        end

        # -1 stands for any length.
        def feed_shape(node)
          traits = Traits[node.operation.to_sym]
          return if traits.variable == :read || traits.group

          dims = node.shape&.shape
          dims.map { |length| length.is_a?(Integer) ? length : -1 } if dims.is_a?(Array)
        end

        # An initializer has no shape input.
        def generated_shape(node)
          shape = node.options[:shape] || node.shape
          shape.is_a?(TensorStream::TensorShape) ? shape.shape : shape
        end
      end
    end
  end
end
