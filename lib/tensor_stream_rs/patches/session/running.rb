# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's `Session#run` calls an evaluator once for each fetch, places every node of the graph, mishandles
    # nested fetches, and feeds only placeholders. This gives all the fetches to one runner instead: a {NativeRunner},
    # or a {RubyRunner} if the session does not list the Rust evaluator.
    module Running
      OPTIONS = %i[feed_dict log_intermediates as].freeze

      # The graph in which it looks up fetches by name, if not the default one.
      attr_writer :graph

      # @param fetches [Array] tensors or their names, in any nesting of Arrays and Hashes; then perhaps the feeds
      # @param feed_dict [Hash, nil] values for any tensors, by tensor or by name
      # @param as [Symbol, nil] `:tensor` or `:numo`, in place of nested Arrays
      # @option others [Object] :fetches the fetches, if they are not given by position
      # @option others [Boolean] :log_intermediates keep every node's value in `last_session_context`
      def run(*fetches, feed_dict: nil, as: nil, **others)
        # The usual call, of bare tensors, skips the parsing of arguments.
        values = if others.empty? && fetches.all?(TensorStream::Tensor)
          run_flat(fetches, feed_dict, as)
        else
          run_nested(fetches, {feed_dict:, as:}.compact.merge(others))
        end
        (values.size == 1) ? values[0] : values
      end

      # As {#run}, for a flat list of tensors, without the cost of parsing its arguments.
      # @api private
      # @return [Array] a value for each fetch
      def run_flat(fetches, feed_dict, as = nil, logging = nil)
        case as
        when nil, :tensor, :numo then log_placement(fetches) if @log_device_placement
        else raise TensorStream::ValueError, "as: must be :tensor or :numo, not #{as.inspect}"
        end
        return [] if fetches.empty?

        (@runner || runner).run(fetches, feed_dict, as, logging) # Reading the variable first saves a call.
      end

      # From now on, this session's random draws depend only on `seed` and on the runs that follow, whatever seeds the
      # ops have.
      # @param seed [Integer]
      # @return [void]
      def reseed(seed)
        raise TensorStream::ValueError, "the seed must be an Integer, not #{seed.inspect}" unless seed.is_a?(Integer)

        runner.reseed(seed & 0xffff_ffff_ffff_ffff) # Its low 64 bits.
      end

      def graph = @graph || TensorStream.get_default_graph

      # @api private
      def evaluator_names
        @evaluator_classes.map { |evaluator| evaluator.name.to_s.split("::").last }
      end

      def last_session_context = runner.last_context

      # TensorStream reads the instance variable, and not {#last_session_context}.
      def dump_ops(tensor, selector)
        @last_session_context = last_session_context || {}
        super
      ensure
        @last_session_context = nil
      end

      def assign_evaluator(tensor)
        placement.device(tensor.op) # If no evaluator can run it, this says why.
        super
      end

      # Also the way to make a run see an `inputs` Array or an `options` Hash that was changed in place.
      def clear_session_cache
        runner.invalidate_plans
        super
      end

      def close
        runner.release
        super
      end

      private

      def run_nested(fetches, keywords)
        keywords = fetches.pop if keywords.empty? && fetches.size > 1 && options_hash?(fetches.last)
        options = keywords.slice(*OPTIONS)
        other_keywords = keywords.except(*OPTIONS)
        fetches << other_keywords.delete(:fetches) if fetches.empty? && other_keywords.key?(:fetches)

        # Any other keywords are a Hash of fetches or of feeds, without its braces.
        if other_keywords.any?
          refuse_symbol_keys(other_keywords) if fetches.any?
          fetches << other_keywords
        end
        options[:feed_dict] = fetches.pop if !options[:feed_dict] && ends_with_feeds?(fetches)

        values = run_flat(Fetches.flatten(fetches, @graph), options[:feed_dict], options[:as], options[:log_intermediates])
        Fetches.rebuild(fetches, values)
      end

      # As in Ruby 2, the options may come as a last Hash.
      def options_hash?(value)
        value.is_a?(Hash) && (value.empty? || OPTIONS.any? { |option| value.key?(option) })
      end

      # After other fetches, a Symbol key is taken for a misspelt option.
      def refuse_symbol_keys(keywords)
        unknown = keywords.each_key.grep(Symbol).first
        raise TensorStream::ValueError, "run has no keyword #{unknown}; it takes #{OPTIONS.join(", ")}" if unknown
      end

      def ends_with_feeds?(fetches)
        fetches.size > 1 && fetches.last.is_a?(Hash) && Fetches.feeds?(fetches.last)
      end

      def placement
        @placement ||= Placement.for(@evaluator_classes)
      end

      def runner
        existing = @runner
        return existing if existing

        # If two threads get here at once, both go on with the first one's.
        fresh = new_runner
        @runner ||= fresh
      end

      def new_runner
        if placement.uses_engine?
          NativeRunner.new(self, placement, @evaluator_options[:profile_enabled])
        else
          RubyRunner.new(self, @evaluator_options.merge(thread_pool: @thread_pool))
        end
      end

      def log_placement(fetches)
        fetches.first&.graph&.nodes&.each_value do |node|
          $stdout.puts "#{node.name} : #{describe_placement(node)}"
        end
      end

      def describe_placement(node)
        device = placement.device(node)
        name, _entry = TensorStream::Evaluator.evaluators.find { |_name, entry| entry[:class] == device.evaluator }
        "#{device.name} (#{name})"
      rescue TensorStream::ValueError
        "none"
      end
    end
  end
end
