# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # TensorStream's graph has nowhere to keep what the engine and this gem's builders need to know about it.
    # Each field is made on first use, since a graph may be older than this gem's loading.
    module GraphState
      # The store of its variables' values. A reset empties it, through the evaluators.
      attr_accessor :native_variables

      # {Lockstep}'s cache of the runs that it has checked; nil if the graph has no collective ops.
      attr_reader :lockstep_verdicts

      # @return [Symbol] its own numerics, or else the process's
      def numerics = @numerics || TensorStreamRs.numerics

      # @param name [Symbol, String, nil] `:ruby` or `:tensorflow`; nil follows {TensorStreamRs.numerics} again
      def numerics=(name)
        @numerics = name.nil? ? nil : TensorStreamRs.numerics_named(:numerics, name)
        Changes.note
      end

      # For a graph with TensorFlow's numerics, whose runs would take subnormal numbers for zero.
      def keep_subnormals
        @keeps_subnormals = true
        Changes.note
      end

      def native_settings = TensorStreamRs.native_settings.fetch(@keeps_subnormals ? :classic : @numerics)

      # Goes up whenever a node changes after it was exported, to the engine or to a checkpoint. A copy that was made
      # at an earlier revision is out of date.
      def revision = @revision || 0

      def revise
        @revision = revision + 1
        Changes.note
      end

      # Its {Bridge} for each {Placement}. They are kept here so that they are freed with the graph.
      def bridges
        @bridges ||= {}.compare_by_identity
      end

      def readers
        @readers ||= Readers.new(self)
      end

      # The names of the variables whose shapes some op holds as a constant.
      def folded_shapes
        @folded_shapes ||= Set.new
      end

      def variable_scopes
        @variable_scopes ||= Naming::Scopes.new(self)
      end

      def variable_names
        @variable_names ||= Naming::VariableNames.new(self)
      end

      # @return [String] `name`, with a suffix if another loop of this graph has it
      def claim_frame(name)
        suffixes = (@frame_suffixes ||= {})
        candidate = name
        while suffixes.key?(candidate)
          suffixes[name] += 1
          candidate = "#{name}_#{suffixes[name]}"
        end
        suffixes[candidate] = 0
        candidate
      end

      def reset
        @bridges = nil
        @readers = nil
        @folded_shapes = nil
        @variable_scopes = nil
        @variable_names = nil
        @frame_suffixes = nil
        @numerics = nil
        @lockstep_verdicts = nil
        Changes.note
        forget_names
        super
        Native.release_idle_memory
      end

      # Exported random ops carry the old seed.
      def random_seed=(seed)
        bridges.clear unless seed == random_seed
        super
        Changes.note
      end

      def add_node(node, name = nil)
        if node.is_a?(TensorStream::Operation)
          @lockstep_verdicts ||= {} if node.operation == :collective_wait
          mark_with_loop(node) if @frame_suffixes # Only once the graph has a loop.
        end
        # Groups and stitches skip shape inference, and a group claims to be a vector.
        Inference.refresh(node) if node.is_a?(TensorStream::ControlFlow) || node.is_a?(TensorStream::DynamicStitch)
        super
      end

      # Gives the op its variable's shape. That stays out of the op's options, where it would change saved graphs.
      def add_variable!(variable, options = {})
        node = super
        Inference.declare(node, variable.shape)
        node
      end

      private

      # Marks a node with the loop that is being built, and refuses inputs from inside a finished one.
      def mark_with_loop(node)
        return if node.options[:frame] || Traits[node.operation].outside_loops

        LoopFrame.check(self, node.inputs) unless node.operation == :while_loop
        frame = LoopFrame.current(self)
        # In a copy, as the Hash may be the caller's own.
        node.instance_variable_set(:@options, node.options.merge(frame: frame.name)) if frame
      end
    end
  end
end
