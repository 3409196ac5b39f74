# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # A graph finds only nodes by name: not variables, nor names in TensorFlow's form. It also takes quadratic time to
    # make names unique.
    module GraphNames
      # The node or the variable of that name, which may end in TensorFlow's ":0".
      def tensor_named(name)
        full_name = name.to_s
        bare_name = full_name.delete_suffix(":0")
        node_or_variable(full_name) || node_or_variable(bare_name) || @requested_names&.[](bare_name)
      end

      def get_tensor_by_name(name) = tensor_named(name) || super

      def get_operation_by_name(name) = get_tensor_by_name(name)

      # Some functions change the `name:` that they are given, or give it to an inner node. This lets {#tensor_named}
      # find their result by it all the same.
      def note_requested_name(name, result)
        full_name = Naming.join(get_name_scope, name)
        return if result.name == full_name

        requested = (@requested_names ||= {})
        requested[full_name] ||= result
      end

      def nodes=(nodes)
        @last_suffixes = nil
        super
      end

      protected

      # Resumes the search for a free name such as "add_7" where the last one ended, and not from 1.
      def uniqunify(name)
        last_suffixes = (@last_suffixes ||= {})
        suffix = last_suffixes.fetch(name, 1)
        suffix += 1 while node_added?(candidate = "#{name}_#{suffix}")
        last_suffixes[name] = suffix
        candidate.freeze
      end

      private

      def node_or_variable(name) = get_node(name) || variable_names[name]

      def forget_names
        @last_suffixes = nil
        @requested_names = nil
      end
    end
  end
end
