# frozen_string_literal: true

module TensorStreamRs
  module Patches
    # What this gem keeps with a graph, and the methods of `TensorStream::Graph` that maintain it.
    module GraphState
      # TensorFlow's programs read these before anything is added to them.
      STANDARD_COLLECTIONS = %w[update_ops losses regularization_losses local_variables].freeze

      # The store of its variables' values. A reset empties it, through the evaluators.
      attr_accessor :native_variables

      # What has been found of each run's collectives; nil if it has none.
      attr_reader :lockstep_verdicts

      # @return [Symbol] its own numerics, or else the process's
      def numerics = @numerics || TensorStreamRs.numerics

      # @param name [Symbol, String, nil] `:ruby` or `:tensorflow`; nil follows {TensorStreamRs.numerics} again
      def numerics=(name)
        @numerics = name.nil? ? nil : TensorStreamRs.numerics_named(:numerics, name)
      end

      def native_settings = TensorStreamRs.native_settings.fetch(@numerics)

      # Changes whenever a node that was exported, to the engine or to a checkpoint, does. Those copies are then out of date.
      def revision = @revision || 0

      def revise = @revision = (@revision || 0) + 1

      # Its copies in the engine, by placement. They are collected with the graph.
      def bridges = (@bridges ||= {}.compare_by_identity)

      def readers = (@readers ||= Readers.new(self))

      # The names of the variables whose shapes some op holds as a constant.
      def folded_shapes = (@folded_shapes ||= Set.new)

      def variable_scopes = (@variable_scopes ||= Naming::Scopes.new(self))

      def variable_names = (@variable_names ||= Naming::VariableNames.new(self))

      # @return [String] `name`, or a variant of it that no other loop of this graph has
      def claim_frame(name)
        frames = (@frames ||= {})
        free = name
        free = "#{name}_#{frames[name] += 1}" while frames.key?(free)
        frames[free] = 0
        free
      end

      # Some functions change the name that they are given, or give it to an inner node.
      def note_requested_name(name, result)
        full = Naming.join(get_name_scope, name)
        (@requested_names ||= {})[full] ||= result unless result.name == full
      end

      # The node or the variable of that name, which may end in TensorFlow's ":0".
      def tensor_named(name)
        bare = name.to_s.delete_suffix(":0")
        get_node(name.to_s) || variable_names[name.to_s] || get_node(bare) || variable_names[bare] || @requested_names&.[](bare)
      end

      def get_tensor_by_name(name) = tensor_named(name) || super

      def get_operation_by_name(name) = get_tensor_by_name(name)

      def reset
        @bridges = @readers = @folded_shapes = @variable_scopes = @variable_names = @frames = @last_suffixes = @numerics = @requested_names = @lockstep_verdicts = nil
        super
        Native.release_idle_memory
      end

      def random_seed=(seed)
        bridges.clear unless seed == random_seed
        super
      end

      def nodes=(nodes)
        @last_suffixes = nil
        super
      end

      def add_node(node, name = nil)
        @lockstep_verdicts ||= {} if node.is_a?(TensorStream::Operation) && node.operation == :collective_wait
        enter_loop(node) if @frames && node.is_a?(TensorStream::Operation)
        # Groups and stitches skip shape inference, and a group claims to be a vector.
        Inference.refresh(node) if node.is_a?(TensorStream::ControlFlow) || node.is_a?(TensorStream::DynamicStitch)
        super
      end

      # A variable's shape stays out of its op's options, where it would change saved graphs.
      def add_variable!(variable, options = {})
        super.tap { |node| Inference.declare(node, variable.shape) }
      end

      # TensorStream ignores the scope.
      def get_collection(name, options = {})
        scope = options.is_a?(Hash) ? options[:scope] : options
        items = super || ([] if scope || STANDARD_COLLECTIONS.include?(name.to_s))
        scope ? variable_names.within(scope, items) : items
      end

      # TensorStream's version leaves its graph as the default when the block raises or breaks out.
      def as_default
        TensorStream::Graph.get_default_graph # So that there is one to go back to.
        FiberLocal.with(:tensor_stream_current_graph, self) { yield self if block_given? }
        self
      end

      # An inner block keeps the dependencies of the blocks around it. As in TensorFlow, only nil drops them.
      def control_dependencies(inputs = [], &)
        super(inputs && [get_dependency_scope, inputs].flatten.compact, &)
      end

      protected

      # Resumes the search for a free name such as "add_7" where the last one ended; starting from 1 is quadratic.
      def uniqunify(name)
        suffixes = (@last_suffixes ||= {})
        suffix = suffixes.fetch(name, 1)
        suffix += 1 while node_added?(free = "#{name}_#{suffix}")
        suffixes[name] = suffix
        free
      end

      private

      # Marks a node with the loop that is being built, and refuses inputs from inside a finished one.
      def enter_loop(node)
        return if node.options[:frame] || Traits[node.operation].outside_loops

        LoopFrame.check(self, node.inputs) unless node.operation == :while_loop
        frame = LoopFrame.current(self)
        # The Hash may be the caller's own.
        node.instance_variable_set(:@options, node.options.merge(frame: frame.name)) if frame
      end

      # TensorStream turns the whole call stack into text for every node. See {CallSite}.
      def caller_locations = nil

      def format_source(_trace) = nil
    end
  end
end
