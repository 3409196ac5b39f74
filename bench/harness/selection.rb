# frozen_string_literal: true

require_relative "rows"

module Bench
  # Turns arguments such as "mlp", "matmul", "gpt:wider" and "cnn:batch=37:scale=2" into rows.
  module Selection
    GROUPS = {
      "all" => Row, "peers" => Workload, "real" => RealModel, "training" => Training, "kernels" => Computation,
      "narrow" => ModelFile, "own" => Measurement
    }.freeze

    class << self
      def rows(arguments) = (arguments.empty? ? ["all"] : arguments).flat_map { |argument| chosen_by(argument) }

      private

      def chosen_by(argument)
        name, *settings = argument.split(":")
        definitions = named(name)
        assignments, variants = settings.partition { |setting| setting.include?("=") }
        sizes = assignments.to_h { |setting| size(setting, definitions.map(&:sizes).reduce(:merge)) }
        check_variants(variants, definitions)
        definitions.flat_map do |definition|
          changes(definition, variants).map { |changed| definition.instantiate(changed.merge(sizes.slice(*definition.sizes.keys))) }
        end
      end

      def check_variants(variants, definitions)
        known = definitions.flat_map { |definition| other_sizes(definition).keys }.uniq
        unknown = (variants - known - (known.any? ? ["others"] : [])).first or return
        choice = known.any? ? "Choose from #{known.join(", ")} and others, or set" : "Set"
        raise Error, "No sizes are called #{unknown.inspect} here. #{choice} a size with name=value."
      end

      def changes(definition, variants)
        return [{}] if variants.empty?

        variants.include?("others") ? other_sizes(definition).values : other_sizes(definition).slice(*variants).values
      end

      def other_sizes(definition) = definition.options.fetch(:other_sizes, {}).transform_keys(&:to_s)

      # "training" is only the small models, so that it stays quick. Only "narrow" insists on a folder of models.
      def in_group?(row, group)
        return false if group == "training" && row.row_class <= RealModel
        return false if group != "narrow" && row.row_class <= ModelFile && !ModelFile.folder

        row.row_class <= GROUPS[group]
      end

      def named(name)
        all = Row::DEFINITIONS
        return [all[name]] if all.key?(name)

        found = all.values.select { |row| GROUPS.key?(name) ? in_group?(row, name) : row.name.start_with?("#{name}_") }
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
