# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `group` takes only one Array, and an empty one ignores control dependencies.
    module Groups
      def group(*inputs, name: nil)
        members = (inputs in [Array]) ? inputs.first : inputs
        dependencies = get_default_graph.get_dependency_scope
        members = [dependencies] if dependencies && members.none?
        super(members, name:)
      end
    end

    # `case` takes only a Hash from predicates to branches, with its options among them. TensorFlow's takes a list of
    # pairs, and keywords.
    module Cases
      def case(pairs = nil, **options)
        branches = pairs.is_a?(Array) ? Cases.by_predicate(pairs) : pairs
        super((branches || {}).merge(options.compact))
      end

      # If a predicate comes twice, its first branch counts.
      def self.by_predicate(pairs)
        branches = {}.compare_by_identity
        pairs.each { |predicate, branch| branches[predicate] ||= branch }
        branches
      end
    end
  end
end
