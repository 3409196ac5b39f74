# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The net's nodes in the default graph, for inputs of certain types and shapes, like a trace of a `tf.function`.
    class Trace
      attr_reader :placeholders, :outputs

      # One of several outputs, by its key or its position.
      def self.output(outputs, key)
        found = Training.lookup(outputs, key) if outputs.is_a?(Hash)
        found = outputs[key] if outputs.is_a?(Array) && key.is_a?(Integer)
        return found if found

        given = outputs.is_a?(Hash) ? outputs.keys.map(&:inspect).join(", ") : "no Hash of outputs"
        Training.refuse("there is a loss for #{key.inspect}, but the net gives #{given}")
      end

      # @param shapes [Array<Array<Integer, nil>>] of the rows of each column
      def initialize(net, columns, shapes, training:)
        @columns = columns
        @shapes = shapes
        @placeholders = columns.each_with_index.map do |column, index|
          name = column.to_s.scrub.gsub(/\W+/, "_").chomp("_")
          TF.placeholder(column.dtype, [nil, *shapes[index]], name)
        end
        @outputs = without_stray_variables(net) { apply(net, side(:x), training) }
        parts = Training.parts_of(outputs)
        return if parts.any? && parts.all?(TensorStream::Tensor)

        Training.refuse("the net must give tensors, not #{outputs.inspect[0, 60]}")
      end

      def takes?(table)
        return false unless table.columns == @columns

        table.shapes.each_with_index.all? { |given, index| fits?(given, @shapes.fetch(index)) }
      end

      # @param side [Symbol, nil] feeds only the columns of that side
      def feeds(table, side: nil)
        feeds = {}.compare_by_identity
        @placeholders.each_index do |index|
          next if side && @columns[index].side != side

          feeds[@placeholders[index]] = table.typed_tensor(index)
        end
        feeds
      end

      # @return [TensorStream::Tensor, Hash, nil] the placeholders of one argument; a Hash takes Strings and Symbols
      #   alike
      def side(name)
        by_key = {}
        @columns.each_with_index do |column, index|
          by_key[column.key] = placeholders.fetch(index) if column.side == name
        end
        return by_key[nil] if by_key.empty? || by_key.key?(nil)

        by_key.default_proc = ->(all, key) { Training.lookup(all, key) || missing(name, key, all) }
        by_key
      end

      # @return [Array<Array>] the placeholders of each input that came with `:lengths`, and of those lengths
      def ragged_inputs
        inputs = side(:x)
        @columns.each_with_index.filter_map do |column, index|
          next unless column.side == :lengths

          [column.key.nil? ? inputs : inputs[column.key], placeholders.fetch(index)]
        end
      end

      private

      def missing(name, key, given)
        reader = (name == :x) ? "the net" : "a loss or a metric"
        keys = given.keys.map(&:inspect).join(", ")
        Training.refuse("#{name} has no #{key.inspect}, which #{reader} reads; it has #{keys}")
      end

      def fits?(given, traced)
        given.size == traced.size && traced.zip(given).all? { |length, actual| length.nil? || length == actual }
      end

      def apply(net, inputs, training)
        keywords = net.keywords
        return net.call(inputs, training:) unless keywords

        net.call(**keyword_arguments(keywords, inputs), training:)
      rescue ::KeyError => error
        raise unless error.receiver.equal?(inputs)

        missing(:x, error.key, inputs)
      end

      def keyword_arguments(keywords, inputs)
        taken = keywords.keys.join(", ")
        Training.refuse("the net takes #{taken}, so x must be a Hash") unless inputs.is_a?(Hash)

        unknown = inputs.keys.find { |key| !keywords.key?(key.to_s.to_sym) }
        Training.refuse("x has #{unknown.inspect}, but the net takes #{taken}") if unknown

        passed = keywords.select { |key, required| required || Training.lookup(inputs, key) }
        passed.keys.to_h { |key| [key, inputs[key]] }
      end

      # A variable that is not one of the net's weights would be neither trained nor saved.
      def without_stray_variables(net)
        before = TF.global_variables.size
        result = yield
        stray = TF.global_variables.drop(before).map(&:name) - net.variables.map(&:name)
        return result if stray.empty?

        Training.refuse("the net uses the variable #{stray.first}, which is not among its weights; " \
          "make it with weight, or keep its layer in an instance variable")
      end
    end
  end
end
