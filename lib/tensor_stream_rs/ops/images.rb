# frozen_string_literal: true

module TensorStreamRs
  module Ops
    # The rules of TensorStream's image codecs.
    # @api private
    module Images
      # The result is [height, width, channels]. Only `decode_png` can resize, and 0 channels means the file's own.
      Inference.define :decode_png, :decode_jpg, :decode_image do |op|
        height, width = Dims.from(op.options[:new_shape]) if op.operation == :decode_png
        channels = Dims.from(op.options[:channels])&.first
        [height, width, channels&.nonzero?]
      end

      Inference.define(:encode_png, type: :string) { [] }
      Gradients.unsupported :decode_image, :decode_jpg, :decode_png, :encode_png
    end
  end
end
