# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Helpers for the patches in optimizers.rb. They compute and filter an optimizer's `[gradient, variable]` pairs.
    module Optimization
      # The name of the zeros that `gradients` gives for a variable that the loss does not depend on.
      UNCONNECTED_ZEROS = %r{(\A|/)gradients(_\d+)?/zeros_like(_\d+)?\z}

      class << self
        # @param grad_loss [Object, nil] a weight for the loss, or one for each of several
        # @return [Array] pairs of a gradient and its variable
        def gradients(loss, variables, grad_loss)
          variables = variables.uniq(&:name)
          objective = grad_loss.nil? ? loss : weighted(loss, grad_loss)
          gradients = TensorStream.gradients(objective, variables)
          if gradients.all? { |gradient| unconnected?(gradient) }
            names = [loss].flatten.map(&:name).join(", ")
            raise TensorStream::ValueError,
              "no gradient of the loss #{names} reaches any variable, so minimizing it would train nothing"
          end

          gradients.zip(variables)
        end

        # Whether a gradient is made only of constants and those zeros, as it still is after scaling or clipping.
        def unconnected?(gradient)
          return false unless gradient.is_a?(TensorStream::Tensor)

          upstream = Traversal.postorder([gradient.op]) do |node|
            next [] if unconnected_zeros?(node)

            # An identity's further input is a control dependency.
            sources = (node.operation == :identity) ? node.inputs.first(1) : Readers.sources(node)
            brings_data = Traits[node.operation].random || (sources.empty? && node.operation != :const)
            return false if brings_data

            sources
          end
          upstream.keys.any? { |node| unconnected_zeros?(node) }
        end

        # Leaves out an integer variable that the loss does not reach: a step counter is trainable by default.
        # One that it reaches is refused, as its gradient's divisions would floor, and its rate would be cast to 0.
        def without_integers(pairs)
          integers, others = pairs.partition { |_gradient, variable| Inference::Types.integer?(variable.data_type) }
          _gradient, reached = integers.find { |gradient, _variable| !unconnected?(gradient) }
          return others unless reached

          raise TensorStream::ValueError, "cannot train variable #{reached.name}, which is #{reached.data_type}. " \
            "Start it at a Float, such as 0.0, or make it with trainable: false"
        end

        def check_var_list(var_list)
          raise TensorStream::ValueError, "var_list must be an array" unless var_list.is_a?(Array)
          raise TensorStream::ValueError, "var_list is empty, so there is nothing to train" if var_list.empty?

          position = var_list.index { |variable| !variable.is_a?(TensorStream::Variable) }
          raise TensorStream::ValueError, "var #{position} not a Variable" if position
        end

        # Leaves out nil gradients. If `get_variable` gave two objects for one variable, and both come with the same
        # gradient, it leaves out the second.
        def applicable(pairs)
          first_objects = {}
          pairs.select do |gradient, variable|
            next false if gradient.nil?

            first_object = (first_objects[[gradient.__id__, variable.name]] ||= variable)
            first_object.equal?(variable)
          end
        end

        # Whether any node gathers rows of this variable, as it would of an embedding table.
        def gathered?(variable)
          variable.graph.nodes.each_value.any? do |node|
            next false unless node.is_a?(TensorStream::Operation) && %i[gather gather_nd].include?(node.operation)

            table = node.inputs[0]
            table = table.inputs[0] while %i[identity cast].include?(table.operation)
            # A key may be a node, whose `==` would build an op.
            Gradients::Edges.source_key(table).eql?(Gradients::Edges.source_key(variable.op))
          end
        end

        private

        def weighted(loss, weight)
          return weighted_list(loss, weight) if loss.is_a?(Array)

          weight = weight.first if weight in [TensorStream::Tensor]
          weight = TensorStream.convert_to_tensor(weight, dtype: loss.data_type)
          check_weight_shape(weight.shape.shape, loss.shape.shape)
          loss * TensorStream.stop_gradient(TensorStream.cast(weight, loss.data_type))
        end

        def weighted_list(losses, weights)
          unless weights.is_a?(Array) && weights.size == losses.size
            raise TensorStream::ValueError, "grad_loss must have one entry for each loss"
          end

          losses.zip(weights).map { |loss, weight| weight.nil? ? loss : weighted(loss, weight) }
        end

        # A weight is one number, or has the loss's shape.
        def check_weight_shape(weight_dims, loss_dims)
          return if weight_dims&.all?(1) || Inference::Dims.agree?(weight_dims, loss_dims)

          raise TensorStream::ValueError, "grad_loss has shape #{weight_dims}, but the loss has #{loss_dims}"
        end

        # Told by name, since zeros that a program builds itself are a gradient like any other.
        def unconnected_zeros?(node)
          node.operation == :zeros_like && node.name.b.match?(UNCONNECTED_ZEROS)
        end
      end
    end
  end
end
