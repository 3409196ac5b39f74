# frozen_string_literal: true

module TensorStreamRs
  # `Session#run` calls an evaluator once for each fetch, places every node of the graph, mishandles nested fetches,
  # and feeds only placeholders. Give all the fetches to one runner instead.
  # @api private
  module Running
    OPTIONS = %i[feed_dict log_intermediates as].freeze

    # @param fetches [Array] tensors, in any nesting of Arrays and Hashes
    # @option options [Hash] :feed_dict values for any tensors, by tensor or by name
    # @option options [Symbol] :as `:tensor` or `:numo`, in place of nested Arrays
    # @option options [Boolean] :log_intermediates keep every node's value in `last_session_context`
    def run(*fetches, **options)
      values = (fetches[0] && fetches.all?(TensorStream::Tensor)) ? run_flat(fetches, options) : run_nested(fetches, options)
      (values.size == 1) ? values[0] : values
    end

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

    def run_nested(fetches, options)
      options = fetches.pop if options.empty? && fetches.size > 1 && options_hash?(fetches.last)
      fetches = [options.except(*OPTIONS)] if fetches.empty? && !options_hash?(options.except(*OPTIONS))
      Fetches.rebuild(fetches, run_flat(Fetches.flatten(fetches), options))
    end

    def placement = @placement ||= Placement.for(@evaluator_classes)

    def runner
      @runner || begin
        fresh = placement.uses_engine? ? NativeRunner.new(self, placement, @evaluator_options[:profile_enabled]) : RubyRunner.new(self, @evaluator_options.merge(thread_pool: @thread_pool))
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

    TensorStream::Session.prepend(self)
  end
end
