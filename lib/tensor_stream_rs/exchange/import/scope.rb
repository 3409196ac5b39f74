# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Builds the nodes of one {Body}, and knows its values by name. A value that depends on something we lack is an
    # {Unsupported}, so that the rest of the model is still surveyed.
    class Scope
      DEEPEST = 64
      # What a damaged node makes a rule raise.
      FAULTS = [FormatError, ArgumentError, TypeError, NoMethodError, IndexError, RangeError, ZeroDivisionError, TensorStream::ValueError].freeze
      BLOCKED = Unsupported.new.freeze

      attr_reader :values

      # @param outer [Scope, nil] the scope whose names a branch or a loop's body may use
      # @param attributes [Hash] those of the enclosing function
      def initialize(import, outer: nil, attributes: {}, depth: 0)
        raise LimitError, "its functions and subgraphs are nested more than #{DEEPEST} deep" if depth > DEEPEST

        @import, @outer, @attributes, @depth = import, outer, attributes, depth
        @values = {}
      end

      # @param inputs [Hash{String => Value}]
      # @return [Array] the outputs
      def build(body, inputs)
        body.weights.each { |name, tensor| @values[name] = tensor.is_a?(Tensor) ? @import.weight(tensor) : tensor }
        @values.merge!(inputs)
        in_order(body).each do |node|
          results = results_of(node)
          node.outputs.each_with_index { |name, position| @values[name] = ranked(results[position], body.declared[name]) if name }
        end
        body.outputs.map { |port| self[port.name] }
      end

      def inner(body, inputs)
        results = Scope.new(@import, outer: self, attributes: @attributes, depth: @depth + 1).build(body, bind(body, inputs))
        results.any?(Unsupported) ? throw(:blocked) : results
      end

      def [](name) = @values.fetch(name) { (@outer || raise(FormatError, "nothing computes #{name.inspect}"))[name] }

      private

      def bind(body, inputs)
        raise FormatError, "a subgraph takes #{body.inputs.size} inputs, not #{inputs.size}" if inputs.size > body.inputs.size

        body.inputs.map(&:name).zip(inputs).to_h
      end

      # Not every tool leaves the nodes sorted.
      def in_order(body)
        makers = body.nodes.flat_map { |node| node.outputs.compact.product([node]) }.to_h
        Traversal.postorder(body.nodes.reverse) { |node| node.names_read.filter_map { |name| makers[name] } }.keys
      end

      def results_of(node)
        @import.count_node
        inputs = node.inputs.map { |name| name && self[name] }
        inputs.pop while inputs.last.nil? && !inputs.empty?
        results = catch(:blocked) { run(node, inputs) } unless @import.survey.refused?(node) || inputs.any?(Unsupported)
        results || node.outputs.map { BLOCKED }
      rescue Unsupported => lack
        @import.survey.note("#{node.op} with #{lack.message}")
        node.outputs.map { BLOCKED }
      rescue *FAULTS => error
        name = node.name.empty? ? node.outputs.first : node.name
        raise FormatError, "#{error.message.scrub[/.{0,300}/]} (in the #{node.op.scrub} node #{name.inspect})", cause: nil
      end

      def run(node, inputs)
        attributes = node.attributes.transform_values { |value| value.is_a?(Reference) ? @attributes[value.name] : value }.compact
        function = @import.function(node.op)
        results = @import.on_behalf_of(node) do
          if function
            next Scope.new(@import, attributes: function.defaults.merge(attributes), depth: @depth + 1).build(function, bind(function, inputs))
          end

          keywords = attributes.transform_keys { |name| Importer.keyword(name) }
          Float16.compute(node.op, inputs) { |operands| Importer.run(node.op, operands, keywords, node, self) }
        end
        missing = node.outputs.each_index.find { |position| node.outputs[position] && !results[position] }
        missing ? raise(Unsupported, "output #{missing}") : results
      end

      # Where inference loses the rank, take the file's word for it, and check that in the run.
      def ranked(value, port)
        rank = port&.shape&.size
        (rank && value.is_a?(Value) && value.dims.nil?) ? value.with_checked_rank(rank) : value
      end
    end
  end
end
