# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # `Session#run` calls an evaluator once for each fetch, places every node of the graph, mishandles nested fetches,
    # and feeds only placeholders. Give all the fetches to one runner instead.
    module Running
      OPTIONS = %i[feed_dict log_intermediates as].freeze

      # The graph in which it looks up fetches by name, if not the default one.
      attr_writer :graph

      # @param fetches [Array] tensors or their names, in any nesting of Arrays and Hashes; then perhaps the feeds
      # @option options [Object] :fetches the fetches, if they are not given by position
      # @option options [Hash] :feed_dict values for any tensors, by tensor or by name
      # @option options [Symbol] :as `:tensor` or `:numo`, in place of nested Arrays
      # @option options [Boolean] :log_intermediates keep every node's value in `last_session_context`
      def run(*fetches, **options)
        plain = fetches[0] && fetches.all?(TensorStream::Tensor) && options.size <= (options.key?(:feed_dict) ? 1 : 0)
        values = plain ? run_flat(fetches, options) : run_nested(fetches, options)
        (values.size == 1) ? values[0] : values
      end

      # From now on, this session's random draws depend only on `seed` and on the runs that follow, whatever seeds the ops have.
      # @param seed [Integer]
      # @return [void]
      def reseed(seed)
        raise TensorStream::ValueError, "the seed must be an Integer, not #{seed.inspect}" unless seed.is_a?(Integer)

        runner.reseed(seed % (1 << 64))
      end

      def graph = @graph || TensorStream.get_default_graph

      # @api private
      def evaluator_names = @evaluator_classes.map { |evaluator| evaluator.name.split("::").last }

      def last_session_context = runner.last_context

      def dump_ops(tensor, selector)
        @last_session_context = last_session_context || {}
        super
      ensure
        @last_session_context = nil
      end

      def assign_evaluator(tensor)
        placement.device(tensor.op) # For its clearer refusal.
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

      def run_flat(fetches, options)
        case options[:as]
        when nil, :tensor, :numo then log_placement(fetches) if @log_device_placement
        else raise TensorStream::ValueError, "as: must be :tensor or :numo, not #{options[:as].inspect}"
        end
        fetches.empty? ? [] : (@runner || runner).run(fetches, options)
      end

      def run_nested(fetches, keywords)
        keywords = fetches.pop if keywords.empty? && fetches.size > 1 && options_hash?(fetches.last)
        options = keywords.slice(*OPTIONS)
        others = keywords.except(*OPTIONS)
        fetches << others.delete(:fetches) if fetches.empty? && others.key?(:fetches)

        # Any other keywords are a Hash of fetches or of feeds, without its braces.
        if others.any?
          unknown = others.each_key.grep(Symbol).first if fetches.any?
          raise TensorStream::ValueError, "run has no keyword #{unknown}; it takes #{OPTIONS.join(", ")}" if unknown

          fetches << others
        end
        options[:feed_dict] = fetches.pop if !options[:feed_dict] && ends_with_feeds?(fetches)

        values = run_flat(Fetches.flatten(fetches, @graph), options)
        Fetches.rebuild(fetches, values)
      end

      def ends_with_feeds?(fetches) = fetches.size > 1 && fetches.last.is_a?(Hash) && Fetches.feeds?(fetches.last)

      def placement = @placement ||= Placement.for(@evaluator_classes)

      def runner
        @runner || begin
          fresh = if placement.uses_engine?
            NativeRunner.new(self, placement, @evaluator_options[:profile_enabled])
          else
            RubyRunner.new(self, @evaluator_options.merge(thread_pool: @thread_pool))
          end
          @runner ||= fresh
        end
      end

      def options_hash?(value) = value.is_a?(Hash) && (value.empty? || OPTIONS.any? { |option| value.key?(option) })

      def log_placement(fetches)
        fetches.first&.graph&.nodes&.each_value do |node|
          device = placement.device(node)
          name = TensorStream::Evaluator.evaluators.find { |_, entry| entry[:class] == device.evaluator }&.first
          $stdout.puts "#{node.name} : #{device.name} (#{name})"
        rescue TensorStream::ValueError
          $stdout.puts "#{node.name} : none"
        end
      end

      # `session` takes no graph.
      module Opening
        def session(evaluator = nil, graph: nil, **options)
          # TensorFlow names its own process "".
          super((evaluator unless evaluator.eql?("")), **options) do |session|
            session.graph = graph
            yield session if block_given?
          end
        end
      end

      # `eval` ignores `session:`, and `run` takes no feeds.
      module Evaluation
        def eval(feed_dict: nil, session: nil, **options)
          # TensorFlow's variables take the session first.
          feed_dict, session = nil, feed_dict if feed_dict.is_a?(TensorStream::Session)
          (session || TensorStream::Session.default_session).run(self, feed_dict:, **options)
        end
      end
    end
  end
end
