# frozen_string_literal: true

require_relative "importing"

# Loads what writes ONNX models.
TensorStreamRs::Exchange.require_files "export/emitting", "export/*", "export/ops/*"
