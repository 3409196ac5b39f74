# frozen_string_literal: true

module TensorStreamRs
  # Loads what builds a model's nodes. Compiling all of it would take longer than importing a small model, so what only
  # some models need is loaded on first use.
  module Exchange
    # What several families of rules need.
    module Shared
    end

    autoload_files self, "import/*", "caches/*"
    autoload_files Shared, "shared/*"
    autoload_files Onnx, "onnx/values/*", "onnx/ops/*"

    # {Source} may be autoloading these on another thread, and requiring their files would deadlock with that.
    %i[Reader Tensors Families].each { |name| Onnx.const_get(name, false) }

    # Nearly every model needs these, and {Source} can load them while it reads the file.
    require_files "import/{import,importer,survey,scope,value,layout,transposed,folding,float16,results}"
    require_files "import/{variant,variants}", "caches/cache_ports", "onnx/ops/{arithmetic,products,shapes}"
  end
end
