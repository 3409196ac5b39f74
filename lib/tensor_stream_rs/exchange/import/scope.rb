# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # Builds the nodes of one {Body}, and knows its values by name.
    #
    # A node that needs something we lack does not end the import. Its outputs are {BLOCKED}, as is whatever reads them,
    # and the rest of the model is still surveyed.
    class Scope
      MAX_DEPTH = 64
      # What a damaged node makes a rule raise.
      FAULTS = [
        FormatError, ArgumentError, TypeError, NoMethodError, IndexError, RangeError, ZeroDivisionError,
        TensorStream::ValueError
      ].freeze
      BLOCKED = Unsupported.new.freeze

      # @return [Hash] for each name, a {Value}, an Array of them for a sequence, or an {Unsupported}
      attr_reader :values

      # @param outer [Scope, nil] the scope whose names a branch or a loop's body may use
      # @param attributes [Hash] those of the enclosing function's call
      def initialize(import, outer: nil, attributes: {}, depth: 0)
        raise LimitError, "its functions and subgraphs are nested more than #{MAX_DEPTH} deep" if depth > MAX_DEPTH

        @import = import
        @outer = outer
        @attributes = attributes
        @depth = depth
        @values = {}
      end

      # @param inputs [Hash{String => Value}]
      # @return [Array] the outputs
      def build(body, inputs)
        body.weights.each do |name, weight|
          @values[name] = weight.is_a?(Unsupported) ? weight : @import.weight(weight)
        end
        @values.merge!(inputs)
        body.sorted_nodes.each do |node|
          results = results_of(node)
          node.outputs.each_with_index do |name, position|
            @values[name] = with_declared_rank(results[position], body.ranks[name]) if name
          end
        end
        body.outputs.map { |port| self[port.name] }
      end

      # Builds a branch or a loop's body, for a rule. If that is blocked, the rule is abandoned.
      def inner(body, inputs)
        scope = Scope.new(@import, outer: self, attributes: @attributes, depth: @depth + 1)
        results = scope.build(body, bind(body, inputs))
        throw :blocked if results.any?(Unsupported)

        results
      end

      def inference_only? = @import.inference_only?

      def cache_tracker = @import.cache_tracker

      def [](name)
        @values.fetch(name) do
          outer = @outer or raise FormatError, "nothing computes #{name.inspect}"
          outer[name]
        end
      end

      private

      def bind(body, inputs)
        if inputs.size > body.inputs.size
          raise FormatError, "a subgraph takes #{body.inputs.size} inputs, not #{inputs.size}"
        end

        body.inputs.map(&:name).zip(inputs).to_h
      end

      def results_of(node)
        @import.count_node
        literal = node.literal
        return [Value.constant(literal)] if literal

        inputs = inputs_of(node)
        return blocked(node) if @import.survey.refused?(node) || inputs.any?(Unsupported)

        catch(:blocked) { run(node, inputs) } || blocked(node)
      rescue Unsupported => error
        @import.survey.note("#{node.op} with #{error.message}")
        blocked(node)
      rescue *FAULTS => error
        name = node.name.empty? ? node.outputs.first : node.name
        problem = error.message.scrub[/.{0,300}/]
        raise FormatError, "#{problem} (in the #{node.op.scrub} node #{name.inspect})", cause: nil
      end

      # Optional inputs that are left out at the end are dropped, so that the rule's defaults apply.
      def inputs_of(node)
        inputs = node.inputs.map { |name| name && self[name] }
        inputs.pop while !inputs.empty? && inputs.last.nil?
        inputs
      end

      def blocked(node) = node.outputs.map { BLOCKED }

      def run(node, inputs)
        results = named_after(node) do
          function = @import.function(node.op)
          function ? call_function(function, node, inputs) : apply_rule(node, inputs)
        end
        node.outputs.each_with_index do |name, position|
          raise Unsupported, "output #{position}" if name && !results[position]
        end
        results
      end

      def named_after(node, &)
        name = node.name.empty? ? node.op : node.name
        TensorStream::Graph.get_default_graph.name_scope(name.scrub.delete_prefix("/"), &)
      end

      # A function sees only its own inputs.
      def call_function(function, node, inputs)
        scope = Scope.new(@import, attributes: function.defaults.merge(attributes_of(node)), depth: @depth + 1)
        scope.build(function, bind(function, inputs))
      end

      def apply_rule(node, inputs)
        first = inputs.first
        if first.is_a?(Onnx::Encoded) && first.commutes_with?(node.op)
          return apply_rule(node, [first.stored, *inputs.drop(1)]).map { |result| first.with_stored(result) }
        end

        keywords = attributes_of(node).transform_keys { |name| Importer.keyword(name) }
        tracker = cache_tracker
        return run_rule(node, inputs, keywords) unless tracker

        tracker.follow(node, inputs, keywords) { run_rule(node, inputs, keywords) }
      end

      def run_rule(node, inputs, keywords)
        Float16.compute(node.op, inputs) { |operands| Importer.run(node.op, operands, keywords, node, self) }
      end

      # A reference to an attribute that the function's call does not give is left out.
      def attributes_of(node)
        return node.attributes if node.attributes.empty?

        resolved = node.attributes.transform_values { |value| value.is_a?(Reference) ? @attributes[value.name] : value }
        resolved.compact
      end

      # Where inference loses the rank, this takes the file's word for it, and the run checks that.
      def with_declared_rank(value, rank)
        return value unless rank && value.is_a?(Value) && value.dims.nil?

        value.with_checked_rank(rank)
      end
    end
  end
end
