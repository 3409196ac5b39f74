# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `group` takes only one Array, and an empty one ignores control dependencies.
    module Groups
      def group(*inputs, name: nil)
        listed = (inputs in [Array]) ? inputs.first : inputs
        waits = get_default_graph.get_dependency_scope
        super((waits && listed.none?) ? [waits] : listed, name:)
      end
    end

    # `case` takes only a Hash, with its options among the pairs.
    module Cases
      def case(pairs = nil, **options)
        listed = pairs.is_a?(Array) ? pairs.each_with_object({}.compare_by_identity) { |(test, branch), all| all[test] ||= branch } : pairs
        super((listed || {}).merge(options.compact))
      end
    end
  end
end
