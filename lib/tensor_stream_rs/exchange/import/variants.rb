# frozen_string_literal: true

module TensorStreamRs
  module Exchange
    # The imports of one loaded model. Nearly every model needs only the *general* one, which is made while loading.
    # A run imports it again if it replaces an input's default, or if it needs a {Trace} and fits no earlier one.
    class Variants
      MAX_VARIANTS = 16
      MAX_REMEMBERED_SHAPES = 1024

      # @return [Variant] which knows nothing of the feeds
      attr_reader :general

      def initialize(definition)
        @general = Variant.new(definition)
        body = definition.body
        @optional = (body.inputs - body.required_inputs).to_set(&:name)
        @definition = (definition if @general.needs_trace? || @optional.any?)
        @variants = []
        @by_shapes = {}
        @lock = Mutex.new
      end

      # As {Variant#run}.
      def run(names, feeds, as:)
        definition = @definition
        return general.run(names, feeds, as:) unless definition

        overridden = feeds.keys.select { |name| @optional.include?(name) }.sort
        return general.run(names, feeds, as:) if overridden.empty? && !general.needs_trace?

        shapes = feeds.transform_values { |value| Inputs.shape_of(value) }
        variant = @by_shapes[shapes] || choose(definition, feeds, overridden, shapes)
        begin
          variant.run(names, feeds, as:)
        rescue *Variant::RUN_ERRORS
          # A guard may depend on the feeds' values, and not only on their shapes.
          raise if variant.fits?(feeds)

          choose(definition, feeds, overridden, shapes).run(names, feeds, as:)
        end
      end

      private

      def choose(definition, feeds, overridden, shapes)
        @lock.synchronize do
          fitting = @variants.find { |variant| variant.overridden == overridden && variant.fits?(feeds) }
          chosen = fitting || keep(traced(definition, feeds, overridden))
          @by_shapes.shift if @by_shapes.size >= MAX_REMEMBERED_SHAPES
          @by_shapes[shapes] = chosen
        end
      end

      def traced(definition, feeds, overridden)
        Variant.new(definition, overridden:, trace: Trace.new(feeds))
      rescue Trace::Failure => failure
        raise failure.cause || failure, cause: nil
      end

      def keep(variant)
        @variants.unshift(variant)
        dropped = @variants.pop if @variants.size > MAX_VARIANTS
        @by_shapes.delete_if { |_, kept| kept.equal?(dropped) }
        variant
      end
    end
  end
end
