# frozen_string_literal: true

module TensorStreamRs
  module GraphFiles
    # `YamlLoader` fails on Ruby 3.1, loses variables' shapes and initial values, and wires a graph to the wrong
    # nodes when some of its names are taken.
    module YamlReading
      def load_from_string(buffer) = YamlImport.new(@graph).load(buffer)

      TensorStream::YamlLoader.prepend(self)
    end

    # Writing a graph as YAML raises on a nil input, a nested group and most kinds of option, and names a grouped
    # variable in a way that cannot be read back.
    module YamlWriting
      def to_h = Records.write(NativeConstant.spelled_out(self) || self)

      TensorStream::Operation.prepend(self)
    end
  end
end
