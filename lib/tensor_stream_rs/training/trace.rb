# frozen_string_literal: true

module TensorStreamRs
  module Training
    # The net's nodes in the default graph, for inputs of some types and shapes, like a trace of a `tf.function`.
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
          TF.placeholder(column.dtype, [nil, *shapes[index]], column.to_s.scrub.gsub(/\W+/, "_").chomp("_"))
        end
        @outputs = without_stray_variables(net) { apply(net, side(:x), training) }
        parts = Training.parts_of(outputs)
        Training.refuse("the net must give tensors, not #{outputs.inspect[0, 60]}") unless parts.any? && parts.all?(TensorStream::Tensor)
      end

      def takes?(table)
        table.columns == @columns && table.shapes.zip(@shapes).all? do |given, own|
          own && given.size == own.size && own.zip(given).all? { |length, actual| length.nil? || length == actual }
        end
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

      # @return [TensorStream::Tensor, Hash, nil] the placeholders of one argument; a Hash takes Strings and Symbols alike
      def side(name)
        named = @columns.zip(placeholders).select { |column, _| column.side == name }.to_h { |column, input| [column.key, input] }
        return named[nil] if named.empty? || named.key?(nil)

        named.default_proc = ->(all, key) { Training.lookup(all, key) || missing(name, key, all) }
        named
      end

      private

      def missing(name, key, given)
        reader = (name == :x) ? "the net" : "a loss or a metric"
        Training.refuse("#{name} has no #{key.inspect}, which #{reader} reads; it has #{given.keys.map(&:inspect).join(", ")}")
      end

      def apply(net, inputs, training)
        keywords = net.keywords
        return net.call(inputs, training:) unless keywords

        net.call(**keyword_arguments(keywords, inputs), training:)
      rescue ::KeyError => error
        error.receiver.equal?(inputs) ? missing(:x, error.key, inputs) : raise
      end

      def keyword_arguments(keywords, inputs)
        Training.refuse("the net takes #{keywords.keys.join(", ")}, so x must be a Hash") unless inputs.is_a?(Hash)
        stranger = inputs.keys.find { |key| !keywords.key?(key.to_s.to_sym) }
        Training.refuse("x has #{stranger.inspect}, but the net takes #{keywords.keys.join(", ")}") if stranger

        given = keywords.select { |key, required| required || Training.lookup(inputs, key) }
        given.keys.to_h { |key| [key, inputs[key]] }
      end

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
