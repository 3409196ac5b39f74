# frozen_string_literal: true

require_relative "options"
require_relative "sampler"
require_relative "sequence"

module TensorStreamRs
  # What {Model#generate} is made of. It is loaded on first use.
  # @api private
  module Generation
    # A model, seen as a decoder: which of its inputs take what, and what each token fetches. It never changes, so
    # threads share it. What one call has generated so far is its {Sequence}.
    class Decoder
      # The inputs that change with each token, and the names that each goes by. Where a model has its encoder in the
      # same file, the plain names are the encoder's.
      ROLES = {
        ids: "input_ids",
        mask: "attention_mask",
        positions: "position_ids",
        cache_positions: "cache_position",
        use_cache: "use_cache_branch"
      }.freeze
      WITH_ENCODER_ROLES = ROLES.merge(ids: "decoder_input_ids", mask: "decoder_attention_mask").freeze

      # A cache's input, the node whose value it is next fed, and its value before the prompt.
      Cache = Struct.new(:past, :present, :empty)

      # @return [Hash{Symbol => TensorStream::Tensor}] the placeholder for each of {ROLES} that the model has
      attr_reader :roles

      # @return [TensorStream::Tensor] the logits of the last position, as a float32 vector
      attr_reader :last_logits

      # @return [Array<Cache>] those that gain a position with each token
      attr_reader :growing

      # @param results [Exchange::Results]
      # @param outputs [Array<Hash>] as {Model#outputs}
      def initialize(results, outputs)
        @results = results
        @roles = find_roles
        logits = find_logits(outputs)
        @vocabulary = [logits[:shape]&.last, results["logits"].shape.shape&.last].grep(Integer).first
        @last_logits = results.derive("logits") { |all| all.slice(1, -1).reshape([-1]).cast(:float32) }
        @growing = results.caches.growing.values.map { |pair| growing_cache(pair) }
        @fixed = results.caches.fixed.values.map { |pair| fixed_cache(pair) }
        @sampler = Sampler.new
      end

      # @param given [Hash{TensorStream::Tensor => Object}] the feeds that stay the same
      # @return [Array<Integer>] the new ids
      def generate(session, prompt, stop, given, options)
        unread = checked_ids(prompt, "the prompt")
        refuse "the prompt is empty; it needs at least one id" if unread.empty?
        stop_ids = checked_ids(stop.is_a?(Integer) ? [stop] : stop || [], "stop")
        sequence = start(session, given)

        generated = []
        while generated.size < options.max_tokens
          id = @sampler.pick(sequence.read(unread), options)
          generated << id
          yield id if block_given?
          break if stop_ids.include?(id)

          unread = [id]
        end
        generated
      ensure
        sequence&.close
      end

      private

      def find_roles
        inputs = @results.inputs
        names = inputs.key?(WITH_ENCODER_ROLES[:ids]) ? WITH_ENCODER_ROLES : ROLES
        roles = names.transform_values { |name| inputs[name] }.compact
        return roles if roles.key?(:ids)

        refuse "the model is no decoder: it has no input named input_ids, only #{inputs.keys.join(", ")}"
      end

      def find_logits(outputs)
        logits = outputs.find { |output| output[:name] == "logits" }
        unless logits
          names = outputs.map { |output| output[:name] }
          refuse "the model is no decoder: it has no output named logits, only #{names.first(5).join(", ")}"
        end
        return logits if logits[:shape].nil? || logits[:shape].size == 3

        refuse "the model is no decoder: its logits are #{logits[:shape]}, not [batch, positions, vocabulary]"
      end

      def growing_cache(pair)
        present = @results.position_major(pair.present.name)
        refuse "the model is no decoder: its #{pair.present.name} does not have four axes" unless present

        Cache.new(@results.inputs.fetch(pair.past.name), present, Exchange::Inputs.past(pair.past, empty_past(pair)))
      end

      def fixed_cache(pair)
        Cache.new(@results.inputs.fetch(pair.past.name), @results[pair.present.name], empty_past(pair))
      end

      # onnxruntime-genai does not declare the width of a cache, so that is the one that its nodes compute.
      def empty_past(pair)
        declared = [pair.past, pair.present].map { |port| Inference::Dims.from(port.shape) }
        shapes = [*declared, @results.dims(pair.present.name)].compact
        heads, width = [1, 3].map { |axis| shapes.filter_map { |shape| shape[axis] }.first }
        refuse "the model does not tell the heads and the width of #{pair.past.name}" unless heads && width

        Tensor.new(shape: [1, heads, 0, width], dtype: pair.past.type)
      end

      def checked_ids(ids, role)
        is_tensor = ids.is_a?(Tensor) || NumoArrays.array?(ids)
        refuse "#{role} must be a vector of ids, but has the shape #{ids.shape}" if is_tensor && ids.shape.size != 1

        list = is_tensor ? ids.to_a : ids
        refuse "#{role} must be an Array of ids, not #{Errors.kind_of(list)}" unless list.is_a?(Array)

        list.each do |id|
          refuse "#{role} must be a flat list of Integers, but it holds #{Errors.kind_of(id)}" unless id.is_a?(Integer)
          next if (0...@vocabulary).cover?(id)

          refuse "#{role} has the id #{id}, which is outside the model's vocabulary of #{@vocabulary || "ids"}"
        end
        list.dup
      end

      def start(session, given)
        own = roles.values + growing.map(&:past)
        clashing = own & given.keys
        refuse "generate feeds #{names_of(clashing)} itself, so inputs: may not" if clashing.any?

        # Only a merged decoder computes its encoder's caches from empty ones.
        fixed = roles.key?(:use_cache) ? @fixed.reject { |cache| given.key?(cache.past) } : []
        missing = @results.inputs.values - own - given.keys - fixed.map(&:past)
        refuse "the model also takes #{names_of(missing)}, which inputs: must give" if missing.any?

        # An Array would otherwise be converted again for each token.
        feeds = given.to_h { |input, value| [input, checked_feed(input, value)] }
        Sequence.new(self, session, feeds, fixed)
      end

      def checked_feed(input, value)
        dtype = input.data_type
        tensor = (value.is_a?(Tensor) && value.dtype == dtype) ? value : Tensor.new(value, dtype:)
        return tensor if Inference::Dims.agree?(input.shape.shape, tensor.shape)

        refuse "the input #{names_of([input])} must have shape #{input.shape.shape}, not #{tensor.shape}"
      end

      def names_of(placeholders)
        names = @results.inputs.invert.values_at(*placeholders)
        (names.size > 4) ? "#{names.first(3).join(", ")} and #{names.size - 3} more" : names.join(", ")
      end

      def refuse(problem)
        raise TensorStream::ValueError, problem
      end
    end
  end
end
