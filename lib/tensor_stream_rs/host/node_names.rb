# frozen_string_literal: true

module TensorStreamRs
  module Host
    # The search for a free name such as "add_7" starts from 1 every time. Resume where the last one ended.
    module NodeNames
      def reset
        @last_suffixes = nil
        super
      end

      def nodes=(nodes)
        @last_suffixes = nil
        super
      end

      protected

      def uniqunify(name)
        suffixes = (@last_suffixes ||= {})
        suffix = suffixes.fetch(name, 1)
        suffix += 1 while node_added?(free = "#{name}_#{suffix}")
        suffixes[name] = suffix
        free
      end

      TensorStream::Graph.prepend(self)
    end
  end
end
