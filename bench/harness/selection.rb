# frozen_string_literal: true

require_relative "rows"

module Bench
  # Turns arguments such as "mlp", "matmul" and "cnn:batch=37:scale=2" into rows.
  module Selection
    GROUPS = {"all" => Row, "peers" => Workload, "training" => Training, "kernels" => Computation, "own" => Measurement}.freeze

    class << self
      def rows(arguments) = (arguments.empty? ? ["all"] : arguments).flat_map { |argument| chosen_by(argument) }

      private

      def chosen_by(argument)
        name, *settings = argument.split(":")
        definitions = named(name)
        sizes = settings.to_h { |setting| size(setting, definitions.map(&:sizes).reduce(:merge)) }
        definitions.map { |definition| definition.instantiate(sizes.slice(*definition.sizes.keys)) }
      end

      def named(name)
        all = Row::DEFINITIONS
        return [all[name]] if all.key?(name)

        found = all.values.select { |row| GROUPS.key?(name) ? row.row_class <= GROUPS[name] : row.name.start_with?("#{name}_") }
        found.any? ? found : raise(Error, "No row is called #{name.inspect}. Choose from #{(GROUPS.keys + all.keys).join(", ")}.")
      end

      def size(setting, defaults)
        key, text = setting.split("=", 2)
        default = defaults.fetch(key.to_s.to_sym) do
          raise Error, "There is no size #{key.inspect} here. The sizes are: #{defaults.keys.join(", ")}."
        end
        value = default.is_a?(Float) ? Float(text, exception: false) : Integer(text, 10, exception: false)
        usable = value&.positive? || (key == "axis" && value == 0)
        raise Error, "#{key} must be a positive #{default.class}, not #{text.inspect}." unless usable

        [key.to_sym, value]
      end
    end
  end
end
