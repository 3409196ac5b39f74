# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # TensorStream's image codecs.
    # @api private
    module Images
      Inference.define :decode_png, :decode_jpg, :decode_image do |op|
        height, width = Inference::Dims.from(op.options[:new_shape]) if op.operation == :decode_png
        [height, width, Inference::Dims.from(op.options[:channels])&.first&.nonzero?]
      end
      Inference.define(:encode_png, type: :string) { [] }
      Gradients.unsupported :decode_image, :decode_jpg, :decode_png, :encode_png
    end
  end
end
