# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The names of an exported model's values, which must differ across all of its subgraphs.
    class Names
      # @param reserved [Array<String>] the model's inputs and outputs
      def initialize(reserved)
        @last_suffixes = reserved.to_h { |name| [name, 0] }
      end

      # @return [String] `wanted`, with a numeric suffix if it is taken
      def claim(wanted)
        name = wanted
        while @last_suffixes.key?(name)
          @last_suffixes[wanted] += 1
          name = "#{wanted}_#{@last_suffixes[wanted]}"
        end
        @last_suffixes[name] = 0
        name
      end
    end
  end
end
