# frozen_string_literal: true

require_relative "../export"
require_relative "../session/fetches"
require_relative "../session/native_runner"
require_relative "../session/placement"
require_relative "../session/ruby_runner"

module TensorStreamRs
  module Host
    # `Session#run` calls an evaluator once for each fetch, places every node of the graph, mishandles nested fetches,
    # and feeds only placeholders. Hand all the fetches to one runner instead.
    module Running
      OPTIONS = %i[feed_dict log_intermediates as].freeze
      FORMS = [nil, :tensor, :numo].freeze

      # @param fetches [Array] tensors, in any nesting of Arrays and Hashes
      # @option options [Hash] :feed_dict values for any tensors, by tensor or by name
      # @option options [Symbol] :as `:tensor` or `:numo`, in place of nested Arrays
      # @option options [Boolean] :log_intermediates keep every node's value in `last_session_context`
      def run(*fetches, **options)
        unless fetches.last.is_a?(TensorStream::Tensor)
          options = fetches.pop if options.empty? && fetches.size > 1 && options_hash?(fetches.last)
          fetches = [options.except(*OPTIONS)] if fetches.empty? && !options_hash?(options.except(*OPTIONS))
        end
        raise TensorStream::ValueError, "as: must be :tensor or :numo, not #{options[:as].inspect}" unless FORMS.include?(options[:as])
        raise TensorStream::ValueError, "feed_dict must be a Hash, not #{options[:feed_dict].class}" unless options[:feed_dict] in Hash | nil

        flat = fetches.all?(TensorStream::Tensor) ? fetches : Fetches.flatten(fetches)
        log_placement(flat) if @log_device_placement
        values = flat.empty? ? [] : runner.run(flat, options)
        values = Fetches.rebuild(fetches, values) unless flat.equal?(fetches)
        (fetches.size == 1) ? values.first : values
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
        Export.outdate_all
        super
      end

      def close
        runner.release
        super
      end

      private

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
end
