# frozen_string_literal: true

require_relative "workload"

module Bench
  # Runs a published model. Every contender reads the same downloaded files.
  class PretrainedModel < Workload
    private

    # Inputs are tensors, so a file is handed over as the bytes of its path.
    def download(name, file)
      require_relative "../../examples/pretrained/hub" # Not at the top, or a timed process would load HTTP for nothing.
      Tensor.new(Pretrained::Hub.new(name).path(file).bytes, dtype: :uint8)
    rescue Pretrained::Error => error
      raise Error, error.message
    end
  end
end
