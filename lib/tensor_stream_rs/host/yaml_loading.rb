# frozen_string_literal: true

module TensorStreamRs
  module Host
    # TensorStream passes positional arguments to `YAML.safe_load`, which Ruby 3.1 refuses.
    # This module takes the name YAML inside the callers only.
    module YamlLoading
      def self.safe_load(text, classes, symbols = [], aliases = false)
        YAML.safe_load(text, permitted_classes: classes, permitted_symbols: symbols, aliases: aliases)
      end

      TensorStream::VariableOps.const_set(:YAML, self)
    end
  end
end
