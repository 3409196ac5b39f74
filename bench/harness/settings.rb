# frozen_string_literal: true

require_relative "row"

module Bench
  # Counts from the environment.
  module Settings
    private

    def setting(name, default)
      value = Integer(ENV.fetch(name, default.to_s), 10, exception: false)
      value&.positive? ? value : raise(Error, "#{name} must be a positive Integer, not #{ENV[name].inspect}.")
    end
  end
end
