# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `YamlLoader` fails on Ruby 3.1, loses variables' shapes and initial values, and wires a graph to the wrong nodes
    # when some of its names are taken.
    module YamlReading
      def load_from_string(buffer)
        GraphFiles::YamlImport.new(@graph).load(buffer)
      end
    end

    # Writing a graph as YAML raises on a nil input, a nested group and most kinds of option, and names a grouped
    # variable in a way that cannot be read back. The writer gets each node's record from its `to_h`.
    module YamlWriting
      def to_h
        GraphFiles::Records.write(NativeConstant.with_nested_arrays(self))
      end
    end

    # The freezer keeps gradients and optimizers, whose slots triple a file. It also searches the graph again for every
    # assignment, which is quadratic, and overwrites its file in place.
    module Freezer
      def convert(session, checkpoint_folder, output_file)
        GraphFiles::Freezing.convert(session, checkpoint_folder, output_file)
      end
    end
  end
end
