# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # PyTorch stores equal tensors once, such as a new norm's ones or the weights of a layer's deep copy, and gives the
    # others their names with an Identity. Those are separate weights. Tied weights have no Identity: their nodes read
    # one initializer.
    class Duplicates
      # What the exporter calls those nodes. The nodes of the model's own code are named for their modules.
      NODE_NAME = /\AIdentity_\d+\z/
      # What it calls a tensor that constant folding made, such as the transpose of a Linear's matrix.
      FOLDED_NAME = /\A(onnx::|\d+\z)/
      # The end of the path of a module's second or later call, as in "/encoder/query_1".
      REPEAT_SUFFIX = /_\d+\z/

      def initialize(body)
        @body = body
        @readers = Hash.new { |all, name| all[name] = [] }
        body.nodes.each do |node|
          node.names_read.each { |name| @readers[name] << node }
        end
      end

      # @return [Body] with an initializer in place of each such Identity
      def separated
        copies, nodes = @body.nodes.partition { |node| copy?(node) }
        separate = copies.to_h { |node| [node.outputs.first, @body.weights.fetch(node.inputs.first.to_s).dup] }
        Body.new(**@body.to_h.merge(nodes:, weights: @body.weights.merge(separate)))
      end

      private

      def copy?(node)
        return false unless node.op == "Identity"

        source = node.inputs.first.to_s
        tensor = stored_floats(source)
        return false unless tensor
        return true if NODE_NAME.match?(node.name.scrub) && !folded_tie?(source, node.outputs.first.to_s)

        @readers[source].size > 1 && Spread.of(tensor).uniform?
      end

      def stored_floats(name)
        tensor = @body.weights[name]
        return unless tensor.is_a?(Tensor) && Inference::Types.float?(tensor.dtype) && tensor.size.positive?

        tensor if @body.inputs.none? { |port| port.name == name }
      end

      # Constant folding makes a tensor for each use of a tied weight, and these are then stored once too. They are
      # tied if one module is called again, or if the module reads a stored weight, such as its bias: in a deep copy
      # that would be a duplicate as well.
      def folded_tie?(source, name)
        return false unless FOLDED_NAME.match?(name.scrub)

        first_modules = modules_reading(source)
        modules_reading(name).any? do |path|
          first_modules.include?(path.sub(REPEAT_SUFFIX, "")) || modules_with_weights.include?(path)
        end
      end

      def modules_reading(name)
        users = @readers[name].reject { |node| node.op == "Identity" }
        users.map { |node| node.name.scrub.rpartition("/").first }
      end

      def modules_with_weights
        @modules_with_weights ||= begin
          stored = @body.weights.keys.select { |name| stored_floats(name) }
          stored.flat_map { |name| modules_reading(name) }.to_set
        end
      end
    end
  end
end
