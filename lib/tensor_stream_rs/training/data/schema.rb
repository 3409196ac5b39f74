# frozen_string_literal: true

module TensorStreamRs
  module Training
    # What a trainer knows of its data: the inputs' {Signature}, and the names of the classes. Its first fit fixes both.
    class Schema
      # @param classes [Array, Hash, nil] the labels in the order of the net's scores, or such a list for each output
      def initialize(net, classes)
        @net = net
        @classes = {}
        by_output = classes.is_a?(Hash) ? classes : {nil => classes}
        by_output.compact.each { |key, labels| @classes[key.to_s] = checked(labels) }
        @signature = nil
        # Signatures for data that is seen before the first fit, by its columns and ranks.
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

          found = labels.reshape(-1).to_a.uniq.sort
          @classes = {column.key.to_s => found}.merge(@classes)
        end
      end

      # Forgets what it learns in the block unless that calls {#confirm}, so that a fit which is refused fixes nothing.
      def tentatively
        confirm
        yield
      ensure
        @signature = @confirmed_signature
        @classes = @confirmed_classes
      end

      def confirm
        @confirmed_signature = @signature
        @confirmed_classes = @classes
      end

      # The table as the graph takes it: its inputs in the signature's order and types, and its labels as numbers.
      def conform(table)
        inputs = table.side(:x)
        others = table.to_h.except(*inputs.keys).to_h do |column, tensor|
          (column.side == :y) ? numbered(column, tensor) : [column, tensor]
        end
        signature = @signature || provisional(table.inputs)
        Table.of(signature.conform(inputs, optional_keys).merge(others))
      end

      def dump
        lists = @classes.map { |key, labels| {key:, labels:, symbols: labels.all?(Symbol)} }
        {inputs: signature&.dump, classes: lists}
      end

      # Takes a checkpoint's, for what is still open.
      # @return [Signature]
      def adopt(record)
        @classes = @classes.merge(parse_classes(record.fetch(:classes))) do |_key, ours, theirs|
          next ours if ours.map(&:to_s) == theirs.map(&:to_s)

          Training.refuse("the checkpoint's classes are #{theirs.inspect[0, 200]}, " \
            "but this trainer's are #{ours.inspect[0, 200]}")
        end
        @signature ||= Signature.parse(record.fetch(:inputs))
      end

      private

      def checked(labels)
        are_names = labels.is_a?(Array) && (labels.all?(String) || labels.all?(Symbol))
        return labels.dup.freeze if are_names && labels.size > 1 && labels.uniq == labels

        Training.refuse("classes must list two or more different Strings or Symbols, not #{labels.inspect[0, 80]}")
      end

      def parse_classes(lists)
        lists.to_h do |list|
          labels = list[:symbols] ? list[:labels].map(&:to_sym) : list[:labels]
          [list[:key], labels]
        end
      end

      # The keywords of the net's `call` that have defaults.
      def optional_keys
        keywords = @net.keywords || {}
        keywords.reject { |_, required| required }.keys.map(&:name)
      end

      def provisional(inputs)
        @provisional[[inputs.columns, inputs.shapes.map(&:size)]] ||= Signature.infer(@net, inputs)
      end

      # Replaces the names of classes with their numbers.
      def numbered(column, labels)
        return [column.as(InputTypes.widened(column.dtype)), labels] unless labels.dtype == :string

        names = class_names(column)
        # Compared as bytes, so that their encodings do not matter.
        numbers = names.each_with_index.to_h { |name, number| [name.to_s.b, number] }
        flat = labels.reshape(-1).to_a.map do |label|
          numbers.fetch(label.b) do
            Training.refuse("#{column} has the label #{label.inspect}, but the classes are #{names.inspect[0, 200]}")
          end
        end
        [column.as(:int32), Tensor.new(flat, dtype: :int32, shape: labels.shape)]
      end

      def class_names(column)
        @classes.fetch(column.key.to_s) do
          Training.refuse("#{column} holds strings, but no fit on whole data has told the classes; " \
            "give the Trainer classes:")
        end
      end
    end
  end
end
