# frozen_string_literal: true

module TensorStreamRs
  module Training
    # What a trainer knows of its data: the inputs' {Signature}, and the names of the classes. Its first fit fixes both.
    class Schema
      # @param classes [Array, Hash, nil] the labels in the order of the net's scores, or such a list for each output
      def initialize(net, classes)
        @net = net
        @classes = {}
        (classes.is_a?(Hash) ? classes : {nil => classes}).compact.each { |key, labels| @classes[key.to_s] = checked(labels) }
        @signature = nil
        @provisional = {}
      end

      # That of the first fit, or else of the first data that it has seen.
      def signature = @signature || @provisional.values.first

      # @return [Hash{String => Array}] by the key of the output, which is empty if there is only one
      attr_reader :classes

      # Fixes what is still open, from training data.
      # @param complete [Boolean] whether the table has all the rows, and so all the classes
      def learn(table, complete:)
        @signature ||= Signature.infer(@net, table.inputs)
        table.side(:y).each do |column, labels|
          next unless complete && labels.dtype == :string

          @classes = {column.key.to_s => labels.reshape(-1).to_a.uniq.sort}.merge(@classes)
        end
      end

      # Forgets what it learns in the block unless that calls {#confirm}, so that a fit which is refused fixes nothing.
      def tentatively
        confirm
        yield
      ensure
        @signature, @classes = @confirmed
      end

      def confirm = @confirmed = [@signature, @classes]

      # The table as the graph takes it: its inputs in the signature's order and types, and its labels as numbers.
      def conform(table)
        inputs = table.side(:x)
        others = table.to_h.except(*inputs.keys).to_h { |column, tensor| (column.side == :y) ? numbered(column, tensor) : [column, tensor] }
        Table.of((@signature || provisional(table.inputs)).conform(inputs, optional_keys).merge(others))
      end

      def dump
        lists = @classes.map { |key, labels| {key:, labels:, symbols: labels.all?(Symbol)} }
        {inputs: signature&.dump, classes: lists}
      end

      # Takes a checkpoint's, for what is still open.
      # @return [Signature]
      def adopt(record)
        saved = record.fetch(:classes).to_h { |list| [list[:key], list[:symbols] ? list[:labels].map(&:to_sym) : list[:labels]] }
        @classes = @classes.merge(saved) do |_key, ours, theirs|
          next ours if ours.map(&:to_s) == theirs.map(&:to_s)

          Training.refuse("the checkpoint's classes are #{theirs.inspect[0, 200]}, but this trainer's are #{ours.inspect[0, 200]}")
        end
        @signature ||= Signature.parse(record.fetch(:inputs))
      end

      private

      def checked(labels)
        names = labels.is_a?(Array) && labels.size > 1 && (labels.all?(String) || labels.all?(Symbol)) && labels.uniq == labels
        names ? labels.dup.freeze : Training.refuse("classes must list two or more different Strings or Symbols, not #{labels.inspect[0, 80]}")
      end

      def optional_keys = (@net.keywords || {}).reject { |_, required| required }.keys.map(&:name)

      def provisional(inputs)
        @provisional[[inputs.columns, inputs.shapes.map(&:size)]] ||= Signature.infer(@net, inputs)
      end

      def numbered(column, labels)
        return [column.as(InputTypes.widened(column.dtype)), labels] unless labels.dtype == :string

        known = @classes[column.key.to_s] or
          Training.refuse("#{column} holds strings, but no fit on whole data has told the classes; give the Trainer classes:")
        numbers = known.each_with_index.to_h { |label, number| [label.to_s.b, number] }
        flat = labels.reshape(-1).to_a.map do |label|
          numbers[label.b] || Training.refuse("#{column} has the label #{label.inspect}, but the classes are #{known.inspect[0, 200]}")
        end
        [column.as(:int32), Tensor.new(flat, dtype: :int32, shape: labels.shape)]
      end
    end
  end
end
