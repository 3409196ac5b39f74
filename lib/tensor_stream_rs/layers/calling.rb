# frozen_string_literal: true

module TensorStreamRs
  module Layers
    # The calls of layers that are under way in this fiber.
    # @api private
    module Calling
      Frame = Struct.new(:layer, :training)

      class << self
        # The module that stands in front of a subclass's `call`, and gives it `training:` only if it takes that.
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

        def enter(layer, training)
          frames.push(Frame.new(layer, training))
          result = yield
          layer.called(result) unless frames[-2]&.layer.equal?(layer)
          result
        ensure
          frames.pop
        end

        # The `call` that a class defines or inherits, behind the wrappers.
        def own_call(subclass)
          method = subclass.instance_method(:call) #: untyped
          method = method.super_method while method.source_location&.first == __FILE__
          method
        end

        def takes_training?(subclass) = own_call(subclass).parameters.any? { |kind, name| name == :training && kind.start_with?("key") }

        def training = frames.last&.training || false

        # Its path in the outermost layer that is being called, if it is inside that.
        def place(layer) = frames.first&.then { |root| Tree.paths(root.layer)[layer] }&.then { |path| path unless path.empty? }

        def path(layer)
          root = frames.first&.layer || layer
          stem = root.name || root.class.name&.split("::")&.last&.gsub(/(?<=[a-z])(?=[A-Z])/, "_")&.downcase || "layer"
          return stem if root.equal?(layer)

          inside = place(layer) or raise TensorStream::ValueError,
            "#{root.class} calls a #{layer.class} that it does not keep, so those weights would be lost; keep it in an instance variable"
          "#{stem}/#{inside}"
        end

        private

        def frames = Thread.current[:tensor_stream_rs_layers] ||= []
      end
    end
  end
end
