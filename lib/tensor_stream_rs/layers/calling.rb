# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # One call of an outermost layer, with the calls inside it that are under way. Each fiber has its own.
    # It hands `training:` down, names new weights by their layer's path, and undoes a first call that fails.
    # @api private
    class Calling
      # A call that is under way.
      Frame = Struct.new(:layer, :training)
      # Where a layer is kept: its path from the outermost layer, and the layer that holds it.
      Place = Struct.new(:path, :owner)

      class << self
        # The module that is prepended to a subclass of Layer. Its `call` tracks the subclass's `call`, and passes
        # `training:` on only if that takes it.
        def wrapper(subclass)
          Module.new do
            define_method(:call) do |*inputs, training: Calling.training, **options|
              Calling.enter(self, training) do # steep:ignore ArgumentTypeMismatch
                options[:training] = training if Calling.takes_training?(subclass)
                super(*inputs, **options) # steep:ignore
              end
            end
          end
        end

        def current = Thread.current[:tensor_stream_rs_layers]

        def training = current&.training || false

        # Runs the block as a call of `layer`, which is the outermost one if no call is under way.
        def enter(layer, training, &)
          outer = current
          return outer.enter(layer, training, &) if outer

          begin
            calling = new(layer)
            Thread.current[:tensor_stream_rs_layers] = calling
            calling.all_or_nothing { calling.enter(layer, training, &) }
          ensure
            Thread.current[:tensor_stream_rs_layers] = nil
          end
        end

        # The `call` that a class defines or inherits, behind the wrappers.
        def own_call(subclass)
          method = subclass.instance_method(:call) #: untyped
          method = method.super_method while method.source_location&.first == __FILE__
          method
        end

        def takes_training?(subclass)
          own_call(subclass).parameters.any? { |kind, name| name == :training && (kind in :key | :keyreq) }
        end
      end

      def initialize(root)
        @root = root
        @frames = []
        @places = {}.compare_by_identity
        @places[root] = Place.new("", nil)
        @first_called = []
      end

      def training = @frames.last&.training

      def enter(layer, training)
        # A `call` that calls `super` passes through its superclass's wrapper too, and has not finished by then.
        through_super = @frames.last&.layer.equal?(layer)
        @frames.push(Frame.new(layer, training))
        unless layer.called?
          @first_called << layer
          inherit_freezing(layer)
        end
        layer.rebind_variables
        result = yield
        layer.record_call(result) unless through_super
        result
      ensure
        @frames.pop
      end

      # A call that fails forgets the sizes that it learnt, since its input may be what was wrong.
      def all_or_nothing
        earlier_weights = Tree.weights(@root)
        finished = false
        result = yield
        check_still_kept(earlier_weights)
        finished = true
        result
      ensure
        @first_called.each(&:undo_first_call) unless finished
      end

      # @return [String, nil] a layer's path in the outermost one, if it is kept inside that
      def path(layer) = place(layer)&.path

      # The name for the variables of a new weight.
      def variable_name(layer, name)
        layer_path = path(layer)
        unless layer_path
          raise TensorStream::ValueError, "#{@root.class} calls a #{layer.class} that it does not keep, " \
            "so those weights would be lost; keep it in an instance variable"
        end

        [root_name, layer_path, name].reject(&:empty?).join("/")
      end

      # A part that is made after its owner was frozen is frozen too.
      def inherit_freezing(layer)
        return unless layer.trainable_setting.nil?

        owner = nearest_owner_with_setting(layer)
        layer.train_own(false) if owner && !owner.trainable?
      end

      private

      def nearest_owner_with_setting(layer)
        owner = place(layer)&.owner
        owner = @places.fetch(owner).owner while owner && owner.trainable_setting.nil?
        owner
      end

      # The outermost layer's name, or else that of its class in snake case.
      def root_name
        given = @root.name
        return given if given

        class_name = @root.class.name&.split("::")&.last
        return "layer" unless class_name

        class_name.gsub(/(?<=[a-z])(?=[A-Z])/, "_").downcase
      end

      # A layer may make its parts during its call, so a new one is looked for in its nearest caller first.
      def place(layer)
        return @places[layer] if @places.key?(layer)

        @frames.reverse_each do |frame|
          record_places_in(frame.layer) if @places.key?(frame.layer)
          break if @places.key?(layer)
        end
        @places[layer]
      end

      def record_places_in(top)
        Tree.walk(top, @places.fetch(top).path) do |layer, path, owner|
          @places[layer] ||= Place.new(path, owner)
        end
      end

      def check_still_kept(earlier_weights)
        return if earlier_weights.empty?

        kept = Tree.weights(@root).values.to_set
        lost_path, _weight = earlier_weights.find { |_path, weight| !kept.include?(weight) }
        return unless lost_path

        raise TensorStream::ValueError, "#{@root.class} replaces the layer of #{lost_path} on every call, " \
          "so its training would be lost; make it in initialize, or with ||="
      end
    end
  end
end
