# frozen_string_literal: true

# A panic of the engine arrives as an InternalError. That is a TensorStreamError, so it would pass for a refusal.
# Every example therefore fails if one was made while it ran, on any thread, and whoever rescued it.
module Panics
  module Recording
    def initialize(...)
      super
      Panics.record(self)
    end
  end

  @recorded = []

  def self.record(error)
    @recorded << error
  end

  # Forgets the panics so far. An example that causes one on purpose calls this.
  def self.take
    @recorded.shift(@recorded.size)
  end

  def self.raise_if_any
    first = take.first
    raise "The engine panicked, which is never a refusal: #{first.message}", cause: first if first
  end
end

TensorStreamRs::InternalError.prepend(Panics::Recording)

RSpec.configure do |config|
  config.append_after { Panics.raise_if_any }
end
