# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # A model that is read once, and built any number of times with variables in place of its weights.
    class Blueprint
      # @param outputs [Array<String>, nil] any of its values, at which it is cut; by default its own outputs
      # @param trainable [true, Array<String>] the names of its weights, if they are not to be inferred
      def initialize(definition, outputs: nil, trainable: true)
        body = outputs ? cut(definition.body, outputs) : definition.body
        body = Duplicates.new(body).separated
        @definition = Definition.new(body:, functions: definition.functions, metadata: definition.metadata)
        # A trial, so that a refusal comes before any variable is made.
        Import.new(@definition).build_apart
        found = Parameters.new(@definition)
        @parameters = trainable.is_a?(Array) ? found.named(trainable.map(&:to_s)) : found.learned
      end

      # @return [Array<Port>] those that must be given
      def inputs = body.required_inputs

      # A float16 weight is trained in float32, where a small update is not rounded away.
      # @return [Hash{String => Tensor}]
      def weights
        @parameters.to_h do |parameter|
          tensor = parameter.tensor
          [parameter.name, (tensor.dtype == :float16) ? tensor.cast(:float32) : tensor]
        end
      end

      # @return [Hash{String => Array<String>}] for each weight, the names of the nodes that read it
      def modules = @parameters.to_h { |parameter| [parameter.name, parameter.modules] }

      # Builds it in the default graph.
      # @param given [Hash{String, Symbol => TensorStream::Tensor}] as for {Inputs.check}
      # @yieldreturn [Hash{String => TensorStream::Variable}] one for each of {#weights}
      # @return [Hash{String => TensorStream::Tensor}] as {Results#to_h}
      def build(given, &make_variables)
        checked = Inputs.check(body, given)
        by_name = LoopFrame.enter(nil, &make_variables)
        variables = {}.compare_by_identity
        @parameters.each { |parameter| variables[parameter.tensor] = by_name.fetch(parameter.name) }
        Import.new(@definition, variables:).build(checked).to_h
      end

      # As {#build}, with a new variable for each weight.
      def build_with_new_variables(given)
        build(given) do
          weights.to_h { |name, tensor| [name, TensorStream.variable(tensor, dtype: tensor.dtype, name:)] }
        end
      end

      def inspect = "#<#{self.class}>"

      private

      def body = @definition.body

      # Only what those values need.
      def cut(whole, names)
        producers = whole.producers
        unknown = names.find { |name| !producers.key?(name) }
        if unknown
          outputs = whole.outputs.map(&:name).join(", ")
          raise TensorStream::ValueError,
            "the model computes no value named #{unknown.inspect}; its outputs are #{outputs}"
        end

        needed = needed_names(names, producers)
        changes = {
          inputs: whole.inputs.select { |port| needed.include?(port.name) },
          outputs: names.map { |name| whole.outputs.find { |port| port.name == name } || Port.new(name:) },
          nodes: whole.nodes.select { |node| node.outputs.any? { |name| name && needed.include?(name) } },
          weights: whole.weights.slice(*(whole.weights.keys & needed.to_a))
        }
        Body.new(**whole.to_h.merge(changes))
      end

      def needed_names(names, producers)
        needed = Set.new
        pending = names.dup
        while (name = pending.pop)
          next unless needed.add?(name) && producers.key?(name)

          pending.concat(producers.fetch(name).names_read.compact)
        end
        needed
      end
    end
  end
end
