# frozen_string_literal: true

module TensorStreamRs
  module InformersAdapter
    # A {Model} with those methods of the onnxruntime gem's InferenceSession that informers calls.
    class Session
      # A fiber-local variable, since informers' own code lies between a pipeline and its session.
      POOLING = :tensor_stream_rs_informers_pooling

      # Within the block the caller needs only one row for each text, so a run may leave out padding.
      # @param pooling [String] how a run reduces the tokens' states: "mean", "cls" or "none"
      def self.without_padding(pooling: "none", &block)
        FiberLocal.with(POOLING, pooling, &block)
      end

      # The other options tune ONNX Runtime, and change no result.
      def initialize(path, providers: [], **_options)
        (providers - ["CPUExecutionProvider"]).each { |provider| warn "#{provider} is not available; using the CPU" }
        @model = with_their_errors { Model.load(path) }
        @pooling = Pooling.new
        @padding_matters = {}
      end

      def inputs = @model.inputs

      def outputs = @model.outputs

      # Whether that output, or else the first, has a state for each token, and a mask tells which of those count.
      def can_pool?(output_name)
        states = shape_of(outputs, output_name&.to_s || outputs.first[:name])
        states&.size == 3 && !shape_of(inputs, "attention_mask").nil?
      end

      # @param output_names [Array<String, Symbol>, nil] nil for all
      # @return [Array] a value for each, in nested Arrays
      def run(output_names, feeds)
        names = output_names&.map(&:to_s) || outputs.map { |output| output[:name] }
        named_feeds = feeds.transform_keys(&:to_s)
        pooling = Thread.current[POOLING]

        with_their_errors do
          regrouped = run_in_groups(names, named_feeds, pooling) if pooling && can_regroup?(names, pooling)
          regrouped || run_once(names, named_feeds, pooling)
        end
      end

      private

      # informers downloads a model's external data when it gets this error with the message of ENOENT.
      def with_their_errors
        yield
      rescue TensorStream::TensorStreamError, TensorStream::Evaluator::EvaluatorExcecutionException, SystemCallError => error
        raise ::OnnxRuntime::Error, error.message
      end

      def run_once(names, feeds, pooling)
        results = @model.predict(empty_caches(feeds).merge(feeds), output_names: names, as: :tensor)
        names.map do |name|
          tensor = results.fetch(name)
          if name.start_with?("present")
            tensor # informers only feeds a cache back.
          elsif pooling && pooling != "none" && tensor.rank == 3
            @pooling.call(pooling, tensor, feeds.fetch("attention_mask"))
          else
            tensor.to_a
          end
        end
      end

      # informers feeds no caches for a decoder's first token.
      def empty_caches(feeds)
        missing = inputs.select { |input| input[:name].start_with?("past_key_values") && !feeds.key?(input[:name]) }
        missing.to_h do |input|
          inner_lengths = input[:shape].drop(1).map { |length| length.is_a?(Integer) ? length : 0 }
          [input[:name], Tensor.new(shape: [feeds.fetch("input_ids").size, *inner_lengths], dtype: input[:type])]
        end
      end

      # Whether the model masks padding, takes any number of texts and tokens, and gives one row for each text.
      def can_regroup?(names, pooling)
        return false unless shape_of(inputs, "attention_mask")&.none?(Integer)

        ranks = (pooling == "none") ? [2] : [2, 3]
        shapes = names.map { |name| shape_of(outputs, name) }
        shapes.all? { |shape| shape && ranks.include?(shape.size) }
      end

      def shape_of(ports, name) = ports.find { |port| port[:name] == name }&.fetch(:shape)

      # nil if padding turns out to be part of the answer, as when an output has a number for each token.
      def run_in_groups(names, feeds, pooling)
        groups = LengthGroups.of(feeds)
        return if padding_matters?(names, feeds, pooling, groups.last)

        results = names.map { [] }
        groups.each do |group|
          trimmed = feeds.transform_values { |batch| group.take_from(batch) }
          results.zip(run_once(names, trimmed, pooling)) { |result, values| group.put(values, into: result) }
        end
        results if results.all? { |rows| rows.map(&:size).uniq.one? }
      end

      # The first batch that has padding to spare decides.
      def padding_matters?(names, feeds, pooling, shortest)
        return false unless shortest && shortest.tokens < feeds.fetch("attention_mask").first.size

        @padding_matters.fetch([names, pooling]) do |key|
          @padding_matters[key] = PaddingTrial.matters?(feeds, shortest) { |trial| run_once(names, trial, pooling) }
        end
      end
    end
  end
end
