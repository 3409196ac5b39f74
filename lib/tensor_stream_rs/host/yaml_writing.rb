# frozen_string_literal: true

require_relative "../graph_files/records"

module TensorStreamRs
  module Host
    # Writing a graph as YAML raises on a nil input, a nested group and most kinds of option, and names a grouped
    # variable in a way that cannot be read back.
    module YamlWriting
      def to_h = GraphFiles::Records.write(self)

      TensorStream::Operation.prepend(self)
    end
  end
end
