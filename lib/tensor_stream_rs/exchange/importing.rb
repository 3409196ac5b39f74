# frozen_string_literal: true

# Loads what builds a model's nodes, with the rules for ONNX's ops.
TensorStreamRs::Exchange.require_files(
  "import/building", "import/expressions", "import/*", "shared/*", "caches/*", "onnx/values/*", "onnx/ops/*"
)
