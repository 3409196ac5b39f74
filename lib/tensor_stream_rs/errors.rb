# frozen_string_literal: true

module TensorStreamRs
  # A rank, a size, an allocation or a loop went beyond its limit.
  class LimitError < TensorStream::TensorStreamError; end

  # A file is cut short, inconsistent, or of a kind that is not supported.
  class FormatError < TensorStream::TensorStreamError; end

  # A fault in this gem. The process and the session are still usable; please report it.
  class InternalError < TensorStream::TensorStreamError; end
end
