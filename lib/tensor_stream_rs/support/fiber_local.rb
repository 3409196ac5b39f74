# frozen_string_literal: true

module TensorStreamRs
  # Sets a fiber-local variable while a block runs. Despite its name, `Thread.current[key]` belongs to the fiber.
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
