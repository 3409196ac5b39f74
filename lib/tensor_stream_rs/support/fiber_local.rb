# frozen_string_literal: true

module TensorStreamRs
  # Settings that hold for one fiber, while a block runs.
  # @api private
  module FiberLocal
    def self.with(key, value)
      outer = Thread.current[key]
      Thread.current[key] = value
      yield
    ensure
      Thread.current[key] = outer
    end
  end
end
