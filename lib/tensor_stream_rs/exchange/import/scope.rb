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
      NO_KEYWORDS = {}.freeze

      # @return [Hash] for each name, a {Value}, an Array of them for a sequence, or an {Unsupported}
      attr_reader :values

      # @param outer [Scope, nil] the scope whose names a branch or a loop's body may use
      # @param attributes [Hash] those of the enclosing function's call
      # @param within [Symbol, nil] `:branch` or `:loop`, if its nodes may not run exactly once
      def initialize(import, outer: nil, attributes: {}, depth: 0, within: nil)
        raise LimitError, "its functions and subgraphs are nested more than #{MAX_DEPTH} deep" if depth > MAX_DEPTH

        @import = import
        @outer = outer
        @attributes = attributes
        @depth = depth
        @within = within
        @values = {}
      end

      # @param inputs [Hash{String => Value}]
      # @return [Array] the outputs
      def build(body, inputs)
        body.weights.each do |name, weight|
          @values[name] = weight.is_a?(Unsupported) ? weight : @import.weight(weight)
        end
        @values.merge!(inputs)
        nodes_to_build(body, inputs).each do |node|
          results = results_of(node)
          node.each_output { |name, position| @values[name] = with_rank(results[position], name, body) }
        end
        body.outputs.map { |port| self[port.name] }
      end

      # Builds a branch or a loop's body, for a rule. If that is blocked, the rule is abandoned.
      # @param certain [Boolean] whether it runs exactly when this scope does
      def inner(body, inputs, certain: false)
        within = certain ? @within : :branch
        within = :loop if LoopFrame.current(TensorStream::Graph.get_default_graph)
        scope = Scope.new(@import, outer: self, attributes: @attributes, depth: @depth + 1, within:)
        results = scope.build(body, bind(body, inputs))
        throw :blocked if results.any?(Unsupported)

        results
      end

      # For a rule whose result's rank depends on the feeds, or that must assume a rank. A trace cannot look into a
      # branch, so it must first settle whether that is taken.
      def note_varying_rank
        raise Undetermined, "a rank that depends on the inputs" if @import.trace && @within == :branch

        @import.note_varying_rank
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

      # Not those that compute the default of an input that is given.
      def nodes_to_build(body, inputs)
        nodes = body.sorted_nodes
        return nodes if body.inputs.none?(&:computed_default)

        nodes.reject { |node| inputs.key?(node.outputs.first.to_s) }
      end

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

        catch(:blocked) { run_settled(node, inputs) } || blocked(node)
      rescue Undetermined => error
        # The node that holds this branch settles its condition, and tries again.
        raise if @import.trace && @within == :branch

        @import.note_undetermined("#{node.op} with #{error.message}")
        blocked(node)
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

      # @return [Trace, nil] the import's, if it can run this scope's nodes by themselves
      def trace
        @import.trace unless @within
      end

      def run_settled(node, inputs)
        run(node, inputs)
      rescue Undetermined
        tracing = trace or raise
        tracing.settle(inputs) { |known| run(node, known) }
      end

      def run(node, inputs)
        results = named_after(node) do
          function = @import.function(node.op)
          function ? call_function(function, node, inputs) : apply_rule(node, inputs)
        end
        node.each_output { |_name, position| raise Unsupported, "output #{position}" unless results[position] }
        results
      end

      def named_after(node, &)
        name = node.name.empty? ? node.op : node.name
        TensorStream::Graph.get_default_graph.within_name(name.scrub.delete_prefix("/"), &)
      end

      # A function sees only its own inputs.
      def call_function(function, node, inputs)
        attributes = function.defaults.merge(attributes_of(node))
        scope = Scope.new(@import, attributes:, depth: @depth + 1, within: @within)
        scope.build(function, bind(function, inputs))
      end

      def apply_rule(node, inputs)
        inputs = with_implied_rank(node, inputs)
        first = inputs.first
        if first.is_a?(Onnx::Encoded) && first.commutes_with?(node.op)
          return apply_rule(node, [first.stored, *inputs.drop(1)]).map { |result| first.with_stored(result) }
        end

        keywords = keywords_of(node)
        tracker = cache_tracker
        return run_rule(node, inputs, keywords) unless tracker

        tracker.follow(node, inputs, keywords) { run_rule(node, inputs, keywords) }
      end

      def with_implied_rank(node, inputs)
        first = inputs.first
        rank = ImpliedRanks.of(node, inputs) if first.is_a?(Value) && first.dims.nil?
        rank ? [first.with_checked_rank(rank), *inputs.drop(1)] : inputs
      end

      def run_rule(node, inputs, keywords)
        Float16.compute(node.op, inputs) { |operands| Importer.run(node.op, operands, keywords, node, self) }
      end

      def keywords_of(node)
        return NO_KEYWORDS if node.attributes.empty?

        attributes_of(node).transform_keys { |name| Importer.keyword(name) }
      end

      # A reference to an attribute that the function's call does not give is left out.
      def attributes_of(node)
        resolved = node.attributes.transform_values { |value| value.is_a?(Reference) ? @attributes[value.name] : value }
        resolved.compact
      end

      # Where inference loses a rank, this takes a trace's word for it or else the file's, and the run checks that.
      def with_rank(value, name, body)
        return value unless value.is_a?(Value) && value.dims.nil?

        tracing = trace
        return tracing.with_rank(value) if tracing

        rank = body.ranks[name]
        (rank && !rank_of_an_example?(name, body)) ? value.with_checked_rank(rank) : value
      end

      # An exporter declares an output with the rank that it had for one example. If no node reads it, none is needed.
      def rank_of_an_example?(name, body)
        return false unless @import.ranks_vary? && @depth.zero? && body.outputs.any? { |port| port.name == name }

        body.nodes.none? { |node| node.names_read.include?(name) }
      end
    end
  end
end
