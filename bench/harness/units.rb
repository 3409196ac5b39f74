# frozen_string_literal: true

module Bench
  # Figures as text, to three digits.
  module Units
    def digits(number)
      rounded = Float(format("%.2e", number))
      format("%.#{rounded.zero? ? 0 : [2 - Math.log10(rounded.abs).floor, 0].max}f", rounded)
    end

    def seconds(time)
      unit, size = {"s" => 1, "ms" => 1e-3, "µs" => 1e-6}.find { |_, size| time.abs >= size } || ["ns", 1e-9]
      "#{digits(time / size)} #{unit}"
    end

    def count(number) = number.to_s

    def bytes(count) = "#{digits(count / 1e6)} MB"
  end
end
