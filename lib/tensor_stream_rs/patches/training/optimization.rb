# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # Computes and filters the pairs of gradient and variable that an optimizer applies.
    module Optimization
      STAND_IN_ZEROS = %r{(\A|/)gradients(_\d+)?/zeros_like(_\d+)?\z}

      class << self
        # @return [Array] pairs of a gradient and its variable
        def gradients(loss, variables, grad_loss)
          variables = variables.uniq(&:name)
          gradients = TensorStream.gradients(grad_loss.nil? ? loss : weighted(loss, grad_loss), variables)
          if gradients.all? { |gradient| unconnected?(gradient) }
            losses = [loss].flatten.map(&:name).join(", ")
            raise TensorStream::ValueError, "no gradient of the loss #{losses} reaches any variable, so minimizing it would train nothing"
          end

          gradients.zip(variables)
        end

        # Whether a gradient is only the zeros that backpropagation gives where no path leads, perhaps scaled or clipped.
        def unconnected?(gradient)
          return false unless gradient.is_a?(TensorStream::Tensor)

          upstream = Traversal.postorder([gradient.op]) do |node|
            next [] if stand_in_zeros?(node)

            # An identity's further input is a control dependency.
            sources = (node.operation == :identity) ? node.inputs.first(1) : Readers.sources(node)
            return false if Traits[node.operation].random || (sources.empty? && node.operation != :const)

            sources
          end
          upstream.keys.any? { |node| stand_in_zeros?(node) }
        end

        # Leaves out an integer variable that the loss does not reach: a step counter is trainable by default.
        # One that it reaches is refused, as its gradient's divisions would floor, and its rate would be cast to 0.
        def without_integers(pairs)
          integers, others = pairs.partition { |_gradient, variable| Inference::Types.integer?(variable.data_type) }
          _, reached = integers.find { |gradient, _variable| !unconnected?(gradient) }
          return others unless reached

          raise TensorStream::ValueError, "cannot train variable #{reached.name}, which is #{reached.data_type}. " \
            "Start it at a Float, such as 0.0, or make it with trainable: false"
        end

        def checked(var_list)
          raise TensorStream::ValueError, "var_list must be an array" unless var_list.is_a?(Array)
          raise TensorStream::ValueError, "var_list is empty, so there is nothing to train" if var_list.empty?

          stranger = var_list.index { |variable| !variable.is_a?(TensorStream::Variable) }
          stranger ? raise(TensorStream::ValueError, "var #{stranger} not a Variable") : var_list
        end

        # Leaves out nil gradients, and a gradient that comes again for a variable that `get_variable` gave twice.
        def applicable(pairs)
          first = {}
          pairs.select { |gradient, variable| !gradient.nil? && (first[[gradient.__id__, variable.name]] ||= variable).equal?(variable) }
        end

        # Whether the graph picks rows of this variable.
        def gathered?(variable)
          variable.graph.nodes.each_value.any? do |node|
            next unless node.is_a?(TensorStream::Operation) && %i[gather gather_nd].include?(node.operation)

            table = node.inputs[0]
            table = table.inputs[0] while %i[identity cast].include?(table.operation)
            Gradients::Edges.source_key(table).eql?(Gradients::Edges.source_key(variable.op))
          end
        end

        private

        def weighted(loss, weight)
          return weighted_list(loss, weight) if loss.is_a?(Array)

          weight = weight.first if weight.is_a?(Array) && weight.size == 1 && weight.first.is_a?(TensorStream::Tensor)
          weight = TensorStream.convert_to_tensor(weight, dtype: loss.data_type)
          unless fits?(weight, loss)
            raise TensorStream::ValueError, "grad_loss has shape #{weight.shape.shape}, but the loss has #{loss.shape.shape}"
          end

          loss * TensorStream.stop_gradient(TensorStream.cast(weight, loss.data_type))
        end

        def weighted_list(losses, weights)
          unless weights.is_a?(Array) && weights.size == losses.size
            raise TensorStream::ValueError, "grad_loss must have one entry for each loss"
          end

          losses.zip(weights).map { |loss, weight| weight.nil? ? loss : weighted(loss, weight) }
        end

        def fits?(weight, loss) = weight.shape.shape&.all?(1) || Inference::Dims.agree?(weight.shape.shape, loss.shape.shape)

        # Zeros that a program builds itself are a gradient like any other.
        def stand_in_zeros?(node) = node.operation == :zeros_like && node.name.b.match?(STAND_IN_ZEROS)
      end
    end
  end
end
